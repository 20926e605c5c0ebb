! Both ranks send ten bytes, then receive. With an argument, rank 1 receives first.
program exchange
  use mpi
  implicit none
  character :: bytes(10) = 'x'
  integer :: rank, status
  logical :: receives_first
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  receives_first = command_argument_count() > 0 .and. rank == 1
  if (receives_first) call MPI_Recv(bytes, 10, MPI_CHARACTER, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, status)
  call MPI_Send(bytes, 10, MPI_CHARACTER, 1 - rank, 7, MPI_COMM_WORLD, status)
  if (.not. receives_first) call MPI_Recv(bytes, 10, MPI_CHARACTER, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, status)
  call MPI_Finalize(status)
end program

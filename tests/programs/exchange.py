"""Both ranks send ten bytes, then receive. With an argument, rank 1 receives first."""
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank
receives_first = len(sys.argv) > 1 and world.rank == 1
if receives_first:
    world.Recv(bytearray(10), other, 7)
world.Send(bytes(10), other, 7)
if not receives_first:
    world.Recv(bytearray(10), other, 7)

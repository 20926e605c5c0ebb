// Both ranks send ten bytes, then receive. With an argument, rank 1 receives first.
#include <boost/mpi.hpp>

int main(int argc, char **argv)
{
    boost::mpi::environment environment(argc, argv);
    boost::mpi::communicator world;
    char bytes[10] = {};
    int other = 1 - world.rank();
    bool receives_first = argc > 1 && world.rank() == 1;
    if (receives_first)
        world.recv(other, 7, bytes, 10);
    world.send(other, 7, bytes, 10);
    if (!receives_first)
        world.recv(other, 7, bytes, 10);
}

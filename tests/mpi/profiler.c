/* A profiler replaces a function, and the library does not call the replacement itself. */
#include <mpi.h>

static int calls;

int MPI_Comm_rank(MPI_Comm comm, int *rank) {
    calls++;
    return PMPI_Comm_rank(comm, rank);
}

int main(void) {
    int rank = -1;
    MPI_Comm part;
    MPI_Init(0, 0);
    MPI_Pcontrol(1, "anything");
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part);
    MPI_Comm_rank(part, &rank);
    return MPI_Finalize() || rank < 0 || calls != 1;
}

/* A program with both interfaces. Its argument says which starts first and ends last. */
#include "check.h"
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv) {
    int is_mpi_outside = argc > 1 && !strcmp(argv[1], "mpi"), rank, ranks;
    if (!is_mpi_outside) shmem_init();
    MPI_Init(NULL, NULL);
    if (is_mpi_outside) shmem_init();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CHECK(rank == shmem_my_pe() && ranks == shmem_n_pes());

    /* A put takes each number one step round the ring, and a message from the heap takes it back. */
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks, returned;
    int *number = shmem_malloc(sizeof *number);
    shmem_int_p(number, rank, next);
    shmem_barrier_all();
    MPI_Sendrecv(number, 1, MPI_INT, previous, 0, &returned, 1, MPI_INT, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(returned == rank);

    if (is_mpi_outside) shmem_finalize();
    MPI_Finalize();
    if (!is_mpi_outside) shmem_finalize();
}

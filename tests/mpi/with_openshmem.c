/* Starts and ends both interfaces in the order that the argument spells, and uses whichever is running. */
#include "check.h"
#include <mpi.h>

static int total;

static void use_mpi(void) {
    int rank, size;
    MPI_Comm reversed;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Bcast(&rank, 1, MPI_INT, 0, reversed);
    CHECK(rank == size - 1);
    MPI_Comm_free(&reversed);
}

static void use_openshmem(void) {
    total = 0;
    int *block = shmem_calloc(1, sizeof *block);
    shmem_int_atomic_inc(&total, 0);
    shmem_int_p(block, 1, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    CHECK(*block == 1 && total == (shmem_my_pe() ? 0 : shmem_n_pes()) && shmem_ptr(&total, 0));
    shmem_free(block);
}

int main(int argc, char **argv) {
    int has_mpi = 0, has_openshmem = 0, rank;
    for (const char *step = argv[argc - 1]; *step; step++) {
        if (*step == 'M') has_mpi ^= 1, has_mpi ? MPI_Init(NULL, NULL) : MPI_Finalize();
        if (*step == 'S') has_openshmem ^= 1, has_openshmem ? shmem_init() : shmem_finalize();
        if (has_mpi) use_mpi();
        if (has_openshmem) use_openshmem();
        if (has_mpi && has_openshmem) CHECK(!MPI_Comm_rank(MPI_COMM_WORLD, &rank) && rank == shmem_my_pe());
    }
    return 0;
}

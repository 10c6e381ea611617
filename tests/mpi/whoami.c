/* Prints its rank, the job's size and its program's number. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
    int rank, ranks, *program, is_set;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &is_set);
    printf("%d of %d in program %d\n", rank, ranks, is_set ? *program : -1);
    MPI_Finalize();
}

/* With -mcmodel=medium, a large constant lies between the program's variables. */
#include "check.h"
#include <mpi.h>

enum { COUNT = 40000 };
static const int constants[COUNT] = {[0 ... COUNT - 1] = 7};
int variables[COUNT] = {1}, received[COUNT];

int main(void) {
    MPI_Init(NULL, NULL);
    shmem_init();
    int other = 1 - shmem_my_pe();
    MPI_Sendrecv(constants, COUNT, MPI_INT, other, 0, received, COUNT, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    shmem_int_get(variables, constants, COUNT, other);
    for (int i = 0; i < COUNT; i++) CHECK(received[i] == 7 && variables[i] == 7);
    shmem_finalize();
    return MPI_Finalize();
}

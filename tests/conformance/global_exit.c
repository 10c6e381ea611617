/* The last PE ends the job with the status in its argument, while the others wait for it. */
#include "common.h"

int main(int argc, char **argv) {
    CHECK(argc == 2);
    start();
    if (me == npes - 1) {
        /* With no newline, only a flush gets this out. */
        printf("leaving");
        shmem_global_exit(atoi(argv[1]));
    }
    shmem_barrier_all();
    return finish();
}

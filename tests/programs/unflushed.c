/* Every PE has unwritten output for a file named after it when PE 0 calls shmem_global_exit. */
#include "scenario.h"
#include <sys/stat.h>

static long never;
static int pes;

static const char *name_of(int pe) {
    static char name[16];
    snprintf(name, sizeof name, "%d", pe);
    return name;
}

/* The launcher gives the others only a moment once this PE has gone, and a busy machine may need longer. */
static void wait_for_the_others(void) {
    struct stat file;
    for (int pe = 1; pe < pes; pe++)
        while (stat(name_of(pe), &file) == 0 && file.st_size == 0) usleep(1000);
}

int main(void) {
    shmem_init();
    int me = shmem_my_pe();
    pes = shmem_n_pes();
    FILE *file = fopen(name_of(me), "w");
    CHECK(file && fprintf(file, "from %d\n", me) > 0);
    shmem_barrier_all();
    if (me == 0) {
        CHECK(atexit(wait_for_the_others) == 0);
        shmem_global_exit(5);
    }
    if (me % 2) shmem_barrier_all();
    shmem_long_wait_until(&never, SHMEM_CMP_NE, 0);
}

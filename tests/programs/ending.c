/* The last PE ends the job. Of the others, one computes and the rest wait for ever. Usage: ending SCENARIO NUMBER */
#include "scenario.h"
#include <signal.h>

static long never;

static void end(const char *scenario, int number) {
    SCENARIOS
    WHEN(exit) exit(number);
    WHEN(raise) raise(number);
    WHEN(global_exit) {
        /* With no newline, only a flush gets this out. */
        printf("last words");
        shmem_global_exit(number);
    }
    WHEN(global_exit_with_handler) {
        CHECK(atexit(shmem_finalize) == 0);
        printf("last words");
        shmem_global_exit(number);
    }
    WHEN(kill_launcher) CHECK(kill(atoi(getenv("LAUNCHER")), number) == 0);
    NO_OTHERS
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    /* If the launcher fails to end a PE, the test times out first, and then this clears up. */
    alarm(400);
    shmem_init();
    shmem_barrier_all();
    int after_me = shmem_n_pes() - 1 - shmem_my_pe();
    if (after_me == 0) end(argv[1], atoi(argv[2]));
    if (after_me == 1) shmem_barrier_all();
    while (after_me == 2 && !*(volatile long *)&never) {}
    shmem_long_wait_until(&never, SHMEM_CMP_NE, 0);
}

/* Things that programs do to their own process, which the library has to live with. */
#include "scenario.h"
#include <pthread.h>

static long never, value = 3;

static void *read_input(void *unused) {
    (void)unused;
    return (void *)(long)getchar();
}

static void prints_to_closed_streams(void) {
    shmem_init();
    for (int line = 0; line < 1000; line++) puts("This must not land in the job's memory.");
    fflush(stdout);
    shmem_barrier_all();
    shmem_finalize();
}

static void reuses_descriptors_then_forks(void) {
    shmem_init();
    for (int descriptor = 3; descriptor < 20; descriptor++) close(descriptor);
    for (int file = 0; file < 20; file++) CHECK(tmpfile());
    pid_t child = fork();
    if (child == 0) _exit((int)value);
    CHECK(status_of(child) == 3);
    shmem_finalize();
}

static void fails_after_start_pes(void) {
    start_pes(0);
    if (shmem_my_pe() == 1) exit(3);
    shmem_long_wait_until(&never, SHMEM_CMP_NE, 0);
}

static void errs_while_a_thread_reads(void) {
    int silent[2];
    pthread_t reader;
    shmem_init();
    CHECK(pipe(silent) == 0 && dup2(silent[0], 0) == 0 && pthread_create(&reader, NULL, read_input, NULL) == 0);
    /* Until the reader holds the stream's lock. */
    while (ftrylockfile(stdin) == 0) funlockfile(stdin), usleep(1000);
    shmem_long_p(&never, 1, -1);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const char *scenario = argv[1];
    SCENARIOS
    WHEN(prints_to_closed_streams) prints_to_closed_streams();
    WHEN(reuses_descriptors_then_forks) reuses_descriptors_then_forks();
    WHEN(fails_after_start_pes) fails_after_start_pes();
    WHEN(errs_while_a_thread_reads) errs_while_a_thread_reads();
    NO_OTHERS
    return 0;
}

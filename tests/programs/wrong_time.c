/* Makes a good call when none is allowed. Usage: wrong_time before|after|forked ROUTINE */
#include "scenario.h"

static long variable;

static void call(const char *scenario) {
    shmem_ctx_t context;
    SCENARIOS
    WHEN(shmem_my_pe) shmem_my_pe();
    WHEN(shmem_init) shmem_init();
    WHEN(shmem_long_p) shmem_long_p(&variable, 1, 0);
    WHEN(shmem_long_atomic_inc) shmem_long_atomic_inc(&variable, 0);
    WHEN(shmem_long_wait_until) shmem_long_wait_until(&variable, SHMEM_CMP_EQ, 1);
    WHEN(shmem_set_lock) shmem_set_lock(&variable);
    WHEN(shmem_malloc) shmem_malloc(8);
    WHEN(shmem_ctx_create) shmem_ctx_create(0, &context);
    WHEN(shmem_barrier_all) shmem_barrier_all();
    NO_OTHERS
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    if (strcmp(argv[1], "before") == 0) call(argv[2]);
    shmem_init();
    int is_last = shmem_my_pe() == shmem_n_pes() - 1;
    if (strcmp(argv[1], "forked") == 0 && is_last) {
        pid_t child = fork();
        if (child == 0) call(argv[2]), _exit(0);
        printf("the child's status is %d\n", status_of(child));
    }
    shmem_barrier_all();
    CHECK(variable == 0);
    shmem_finalize();
    if (strcmp(argv[1], "after") == 0 && is_last) call(argv[2]);
}

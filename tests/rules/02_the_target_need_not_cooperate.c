/* PE 0 works on the memory of PEs that make no library call until it has finished. */
#include "rule.h"

enum { LEN = 20000 };

struct target {
    long array[LEN], counter, released;
    uint64_t signal;
};

static void work_on(struct target *target, int pe) {
    static long buffer[LEN];
    shmem_long_get(buffer, target->array, LEN, pe);
    CHECK(holds(buffer, LEN, pe, 0));
    fill(buffer, LEN, 0, 1);
    shmem_long_put_signal(target->array, buffer, LEN, &target->signal, 9, SHMEM_SIGNAL_SET, pe);
    shmem_quiet();
    shmem_long_iget(buffer, target->array, 1, 2, 2, pe);
    CHECK(buffer[1] == mark(0, 1, 2));
    CHECK(shmem_long_atomic_fetch_add(&target->counter, 5, pe) == 0);
    CHECK(shmem_long_atomic_compare_swap(&target->counter, 5, 8, pe) == 5);
    shmem_quiet();
    shmem_long_p(&target->released, 1, pe);
    shmem_quiet();
}

static void try(struct target *target) {
    fill(target->array, LEN, me, 0);
    shmem_barrier_all();
    if (me == 0)
        for (int pe = 0; pe < pes; pe++) work_on(target, pe);
    while (!__atomic_load_n(&target->released, __ATOMIC_ACQUIRE)) {}
    CHECK(holds(target->array, LEN, 0, 1) && target->counter == 8 && target->signal == 9);
}

int main(void) {
    static struct target variable;
    start();
    try(&variable);
    try(shmem_calloc(1, sizeof variable));
    shmem_finalize();
}

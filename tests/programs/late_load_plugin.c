/* Uses the variables of the executable that has loaded it. */
#include "late_load.h"
#include "rules/rule.h"

static long own, buffer[LEN];

static void transfers(struct variables *host) {
    fill(buffer, LEN, me, 0);
    shmem_long_put(host->array, buffer, LEN, right);
    shmem_barrier_all();
    CHECK(holds(host->array, LEN, left, 0));
    memset(buffer, 0, sizeof buffer);
    shmem_long_get(buffer, host->array, LEN, right);
    CHECK(holds(buffer, LEN, me, 0));
    shmem_long_iget(buffer, host->array, 2, 3, 5, right);
    CHECK(buffer[8] == mark(me, 0, 12) && buffer[7] == mark(me, 0, 7));
    shmem_barrier_all();
}

static void collectives(struct variables *host) {
    fill(host->array, LEN, me, 1);
    CHECK(shmem_long_max_reduce(WORLD, host->gathered, host->array, LEN) == 0);
    CHECK(holds(host->gathered, LEN, pes - 1, 1));
    shmem_barrier_all();
    CHECK(shmem_long_fcollect(WORLD, host->gathered, host->array, LEN / pes) == 0);
    for (int pe = 0; pe < pes; pe++) CHECK(holds(host->gathered + pe * (LEN / pes), LEN / pes, pe, 1));
    shmem_barrier_all();
    CHECK(shmem_long_broadcast(WORLD, host->gathered, host->array, LEN, 0) == 0 && holds(host->gathered, LEN, 0, 1));
}

/* PE 0 makes no call while the others work on its variables. */
static void atomics(struct variables *host) {
    for (int i = 0; i < 10 && me > 0; i++) {
        shmem_set_lock(&host->lock);
        shmem_long_p(&host->counter, shmem_long_g(&host->counter, 0) + 1, 0);
        shmem_clear_lock(&host->lock);
    }
    shmem_long_atomic_inc(&host->released, 0);
    while (me == 0 && __atomic_load_n(&host->released, __ATOMIC_ACQUIRE) < pes) sched_yield();
    CHECK(host->counter == (me == 0 ? 10 * (pes - 1) : 0));
}

void run(struct variables *host, const long *constant) {
    start_threaded();
    CHECK(shmem_addr_accessible(host, right) && !shmem_addr_accessible(&own, right));
    CHECK(shmem_long_g(&host->initialised, right) == 42 && shmem_long_g(constant, right) == 7);
    transfers(host);
    collectives(host);
    atomics(host);
    shmem_finalize();
}

#include "rule.h"

static const size_t LENGTHS[] = {0, 1, 9, 600, 70000, 3 << 20};
enum { MOST = 3 << 20, ADDS = 20000 };

static void the_payload_comes_first(void) {
    static uint64_t signal;
    long *inbox = longs(MOST), *outbox = longs(MOST), round = 0;
    for (size_t i = 0; i < COUNT(LENGTHS); i++)
        for (int variant = 0; variant < 4; variant++) {
            int adds = variant & 1;
            fill(outbox, LENGTHS[i], me, ++round);
            (variant & 2 ? shmem_long_put_signal_nbi : shmem_long_put_signal)(
                inbox, outbox, LENGTHS[i], &signal, adds ? 1 : round, adds ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET,
                right);
            CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_GE, round) == (uint64_t)round);
            CHECK(holds(inbox, LENGTHS[i], left, round));
            shmem_barrier_all();
        }
}

static void no_addition_is_lost(void) {
    static uint64_t signal;
    long *slots = longs(pes), payload = 1;
    for (int i = 0; i < ADDS; i++) {
        shmem_long_put_signal(&slots[me], &payload, 1, &signal, 1, SHMEM_SIGNAL_ADD, 0);
        shmem_long_put_signal_nbi(&slots[me], &payload, 1, &signal, 2, SHMEM_SIGNAL_ADD, 0);
        shmem_signal_add(&signal, 4, 0);
    }
    shmem_barrier_all();
    CHECK(shmem_signal_fetch(&signal) == (me == 0 ? 7u * ADDS * pes : 0));
}

/* The signal flickers between two values. A second load would catch the other one, and a torn store a third. */
static void a_wait_returns_the_value_that_matched(void) {
    static uint64_t signal;
    static long done;
    if (me == 0) {
        for (int i = 0; i < ADDS; i++) CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_NE, 0) == UINT64_MAX);
        shmem_long_atomic_set(&done, 1, 1);
    }
    while (me == 1 && !shmem_long_atomic_fetch(&done, 1)) {
        shmem_signal_set(&signal, 0, 0);
        shmem_signal_set(&signal, UINT64_MAX, 0);
    }
}

int main(void) {
    start();
    the_payload_comes_first();
    no_addition_is_lost();
    if (pes > 1) a_wait_returns_the_value_that_matched();
    shmem_finalize();
}

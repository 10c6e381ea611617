#include "rule.h"

enum { MOST = 100003 };
static long data[MOST + 1], apart[MOST], work[MOST], sync[SHMEM_REDUCE_SYNC_SIZE];

static void prepare(size_t len) {
    fill(data, len + 1, me, 0);
    fill(apart, len, me, 1);
    shmem_barrier_all();
}

static int is_sum_of_first(int count, const long *result, size_t len) {
    for (size_t i = 0; i < len; i++) {
        long sum = 0;
        for (int pe = 0; pe < count; pe++) sum += mark(pe, 0, i);
        if (result[i] != sum) return 0;
    }
    return data[len] == mark(me, 0, len);
}

int main(void) {
    start();
    const size_t lengths[] = {1, 2, 63, 1025, MOST};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        size_t len = lengths[i];
        prepare(len);
        CHECK(shmem_long_sum_reduce(WORLD, data, data, len) == 0 && is_sum_of_first(pes, data, len));
        prepare(len);
        shmem_long_sum_to_all(data, data, len, 0, 0, pes, work, sync);
        CHECK(is_sum_of_first(pes, data, len));
        prepare(len);
        CHECK(shmem_long_min_reduce(WORLD, data, data, len) == 0 && holds(data, len, 0, 0));
        prepare(len);
        CHECK(shmem_long_sum_inscan(WORLD, data, data, len) == 0 && is_sum_of_first(me + 1, data, len));
        /* For the first PE these are sums of nothing, which must be written as zeros. */
        prepare(len);
        CHECK(shmem_long_sum_exscan(WORLD, data, data, len) == 0 && is_sum_of_first(me, data, len));
        prepare(len);
        CHECK(shmem_long_sum_exscan(WORLD, apart, data, len) == 0 && is_sum_of_first(me, apart, len));
    }
    shmem_finalize();
}

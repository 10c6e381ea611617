/* One PE fills its source late, and every PE spoils its own as soon as it has returned. */
#include "rule.h"

enum { MOST = 60000 };
enum kind { BROADCAST, REDUCE, SCAN, FCOLLECT, COLLECT, ALLTOALL, ALLTOALLS, SET_REDUCE, SET_COLLECT, KINDS };

static long *source, *dest, work[MOST], sync[SHMEM_SYNC_SIZE];

static void call(enum kind kind, size_t len) {
    if (kind == BROADCAST) shmem_long_broadcast(WORLD, dest, source, len, 0);
    if (kind == REDUCE) shmem_long_sum_reduce(WORLD, dest, source, len);
    if (kind == SCAN) shmem_long_sum_inscan(WORLD, dest, source, len);
    if (kind == FCOLLECT) shmem_long_fcollect(WORLD, dest, source, len);
    if (kind == COLLECT) shmem_long_collect(WORLD, dest, source, len);
    if (kind == ALLTOALL) shmem_long_alltoall(WORLD, dest, source, len);
    if (kind == ALLTOALLS) shmem_long_alltoalls(WORLD, dest, source, 2, 1, len);
    if (kind == SET_REDUCE) shmem_long_sum_to_all(dest, source, len, 0, 0, pes, work, sync);
    if (kind == SET_COLLECT) shmem_fcollect64(dest, source, len, 0, 0, pes, sync);
}

static void verify(enum kind kind, size_t len, long round) {
    for (size_t i = 0; i < len; i++) {
        long sum = 0;
        for (int pe = 0; pe < pes; pe++) {
            size_t at = pe * len + i;
            sum += mark(pe, round, i);
            if (kind == SCAN && pe == me) CHECK(dest[i] == sum);
            if (kind == FCOLLECT || kind == COLLECT || kind == SET_COLLECT) CHECK(dest[at] == mark(pe, round, i));
            if (kind == ALLTOALL) CHECK(dest[at] == mark(pe, round, me * len + i));
            if (kind == ALLTOALLS) CHECK(dest[2 * at] == mark(pe, round, me * len + i));
        }
        if (kind == BROADCAST) CHECK(dest[i] == mark(0, round, i));
        if (kind == REDUCE || kind == SET_REDUCE) CHECK(dest[i] == sum);
    }
}

int main(void) {
    start();
    source = longs(MOST * pes);
    dest = longs(2 * MOST * pes);
    const size_t lengths[] = {1, 40, MOST};
    long round = 0;
    for (enum kind kind = 0; kind < KINDS; kind++)
        for (size_t i = 0; i < 2 * COUNT(lengths); i++, round++) {
            size_t len = lengths[i / 2];
            if (me == (i % 2 ? pes - 1 : 0)) dawdle();
            fill(source, len * pes, me, round);
            call(kind, len);
            memset(source, 0xff, len * pes * sizeof *source);
            verify(kind, len, round);
            shmem_barrier_all();
        }
    shmem_finalize();
}

/* Whole arrays are compared with a model, so a write into a gap shows too. */
#include "rule.h"

enum { LEN = 512, BLOCKS = 6 };
static int source[LEN], dest[LEN], model[LEN];
static long sync[SHMEM_SYNC_SIZE];

static int element(int pe, int index) { return pe * LEN + index; }

static void prepare(void) {
    for (int i = 0; i < LEN; i++) dest[i] = model[i] = -1;
    shmem_barrier_all();
}

static int matches_model(void) {
    shmem_barrier_all();
    return memcmp(dest, model, sizeof dest) == 0;
}

static void transfers(int to, int from, int block) {
    for (int form = 0; form < (block == 1 ? 6 : 4); form++) {
        prepare();
        if (form == 0) shmem_int_ibput(dest, source, to, from, block, BLOCKS, right);
        if (form == 1) shmem_int_ibget(dest, source, to, from, block, BLOCKS, left);
        if (form == 2) shmem_ibput32(dest, source, to, from, block, BLOCKS, right);
        if (form == 3) shmem_ibget32(dest, source, to, from, block, BLOCKS, left);
        if (form == 4) shmem_int_iput(dest, source, to, from, BLOCKS, right);
        if (form == 5) shmem_iget32(dest, source, to, from, BLOCKS, left);
        for (int i = 0; i < BLOCKS; i++)
            for (int j = 0; j < block; j++) model[i * to + j] = element(left, i * from + j);
        CHECK(matches_model());
    }
}

static void all_to_all(int to, int from, int len) {
    for (int on_team = 0; on_team < 2; on_team++) {
        prepare();
        if (on_team) CHECK(shmem_int_alltoalls(WORLD, dest, source, to, from, len) == 0);
        else shmem_alltoalls32(dest, source, to, from, len, 0, 0, pes, sync);
        for (int pe = 0; pe < pes; pe++)
            for (int i = 0; i < len; i++) model[(pe * len + i) * to] = element(pe, (me * len + i) * from);
        CHECK(matches_model());
    }
}

static int share(int pe) { return (pe + 2) % 3 * 5; }

static void each_pe_collects_a_length_of_its_own(void) {
    for (int on_team = 0; on_team < 2; on_team++) {
        prepare();
        if (on_team) CHECK(shmem_int_collect(WORLD, dest, share(me) ? source : NULL, share(me)) == 0);
        else shmem_collect32(dest, source, share(me), 0, 0, pes, sync);
        for (int pe = 0, at = 0; pe < pes; pe++)
            for (int i = 0; i < share(pe); i++) model[at++] = element(pe, i);
        CHECK(matches_model());
    }
}

static void nothing_may_be_moved_between_null_pointers(void) {
    static uint64_t signal;
    shmem_putmem(NULL, NULL, 0, right);
    shmem_getmem(NULL, NULL, 0, right);
    shmem_int_put_nbi(NULL, NULL, 0, right);
    shmem_int_get_nbi(NULL, NULL, 0, right);
    shmem_int_iput(NULL, NULL, 2, 3, 0, right);
    shmem_int_iget(NULL, NULL, 2, 3, 0, right);
    shmem_int_ibput(NULL, NULL, 2, 3, 2, 0, right);
    shmem_int_ibget(NULL, NULL, 2, 3, 0, 2, right);
    shmem_pe_quiet(NULL, 0);
    shmem_putmem_signal(NULL, NULL, 0, &signal, 1, SHMEM_SIGNAL_SET, right);
    CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_NE, 0) == 1);
    CHECK(shmem_int_broadcast(WORLD, NULL, NULL, 0, 0) == 0);
    CHECK(shmem_int_collect(WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_int_fcollect(WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_int_alltoall(WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_int_alltoalls(WORLD, NULL, NULL, 2, 3, 0) == 0);
    CHECK(shmem_int_sum_reduce(WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_int_sum_inscan(WORLD, NULL, NULL, 0) == 0);
    CHECK(shmem_int_sum_exscan(WORLD, NULL, NULL, 0) == 0);
}

int main(void) {
    start();
    for (int i = 0; i < LEN; i++) source[i] = element(me, i);
    const int shapes[][3] = {{1, 1, 1}, {3, 1, 1}, {1, 4, 1}, {5, 2, 1}, {3, 3, 3}, {3, 7, 3}, {9, 4, 4}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        transfers(shapes[i][0], shapes[i][1], shapes[i][2]);
        all_to_all(shapes[i][0], shapes[i][1], shapes[i][2]);
    }
    each_pe_collects_a_length_of_its_own();
    nothing_may_be_moved_between_null_pointers();
    shmem_finalize();
}

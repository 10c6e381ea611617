/* The deprecated collectives, which name their members in each call. */
#include "folding.h"
#include "movement.h"

static int log_stride;
static void *work;
#define SET group.first, log_stride, group.size

#define DEFINE_MOVE(bits)                                                                                 \
    static int move_##bits(Movement movement, size_t count, int root) {                                   \
        void *dest = group.dest, *source = group.source;                                                  \
        if (movement == BROADCAST) shmem_broadcast##bits(dest, source, count, root, SET, group.sync);     \
        if (movement == COLLECT) shmem_collect##bits(dest, source, count, SET, group.sync);               \
        if (movement == FCOLLECT) shmem_fcollect##bits(dest, source, count, SET, group.sync);             \
        if (movement == ALLTOALL) shmem_alltoall##bits(dest, source, count, SET, group.sync);             \
        if (movement == ALLTOALLS) shmem_alltoalls##bits(dest, source, DST, SST, count, SET, group.sync); \
        return 0;                                                                                         \
    }
DEFINE_MOVE(32)
DEFINE_MOVE(64)

#define INTEGERS(X) X(short, short) SIGNED_WORDS(X)
#define REDUCE(name, routine) (shmem_##name##_##routine(dest, source, (int)count, SET, (Element *)work, group.sync), 0)
#define DEFINE_INTEGER(name, T) \
    DEFINE_CALL(name, T, BITWISE_CASES(name, to_all) ORDER_CASES(name, to_all) ARITHMETIC_CASES(name, to_all))
#define DEFINE_REAL(name, T) DEFINE_CALL(name, T, ORDER_CASES(name, to_all) ARITHMETIC_CASES(name, to_all))
#define DEFINE_COMPLEX(id, name, T, Part) DEFINE_CALL(id, T, ARITHMETIC_CASES(name, to_all))
INTEGERS(DEFINE_SCALAR)
REALS(DEFINE_SCALAR)
INTEGERS(DEFINE_INTEGER)
REALS(DEFINE_REAL)
COMPLEX_TYPES(DEFINE_COMPLEX)

#define INTEGER(name, T) {#name, &scalar_##name, 1, call_##name, AND, PROD},
#define REAL(name, T) {#name, &scalar_##name, 1, call_##name, MAX, PROD},
#define COMPLEX(id, name, T, Part) {#id, &scalar_##Part, 2, call_##id, SUM, PROD},
static const Reducer REDUCERS[] = {INTEGERS(INTEGER) REALS(REAL) COMPLEX_TYPES(COMPLEX)};

/* Barriers and syncs may use one pSync again at once. A barrier also completes puts. */
static void check_meetings(void) {
    int *mine = (int *)group.source, *received = (int *)group.dest;
    int next = group.first + (group.me + 1) % group.size * group.stride;
    for (int round = 1; round <= 2 * group.size; round++) {
        if (round % group.size == group.me) dawdle();
        *mine = round;
        shmem_sync(SET, group.sync);
        for (int i = 0; i < group.size; i++) CHECK(shmem_int_g(mine, group.first + i * group.stride) == round);
        shmem_int_put_nbi(received, &round, 1, next);
        shmem_barrier(SET, group.sync);
        CHECK(*received == round);
    }
}

static void check_set(int first, int log, int size, int on_heap, int with_long_lengths) {
    log_stride = log;
    join(first, 1 << log, size, on_heap);
    check_movements("32", 4, move_32, with_long_lengths && on_heap);
    check_movements("64", 8, move_64, with_long_lengths && !on_heap);
    for (size_t i = 0; i < LENGTH(REDUCERS); i++) {
        check_folds(&REDUCERS[i], with_long_lengths && REDUCERS[i].call == call_int);
    }
    shmem_barrier_all();
    if (group.me >= 0) check_meetings();
    shmem_barrier_all();
    CHECK(sync_is_restored());
}

int main(void) {
    static long static_sync[SHMEM_SYNC_SIZE];
    start();
    long *heap_sync = (long *)shmem_malloc(sizeof static_sync);
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++) static_sync[i] = heap_sync[i] = SHMEM_SYNC_VALUE;
    work = shmem_malloc(NOISE_BYTES);

    group.sync = static_sync;
    check_set(0, 0, npes, 0, 1);
    /* The even PEs and the odd ones at once, with the same pSync. */
    check_set(me % 2, 1, (npes - me % 2 + 1) / 2, 1, 1);
    group.sync = heap_sync;
    /* All but the first PE, and then every fourth up to the last, while the rest stand by. */
    if (npes > 1) check_set(1, 0, npes - 1, 1, 0);
    check_set((npes - 1) % 4, 2, (npes + 3) / 4, 0, 0);
    return finish();
}

/* Atomic memory operations. */
#include "cell.h"

/* The blocking and non-blocking forms of one fetching operation. */
#define BOTH_FETCH(name, T, routine, before, after, ...)          \
    FETCHES(T, before, after, TYPED(name, routine, __VA_ARGS__)); \
    FETCHES_LATER(T, before, after, TYPED(name, routine##_nbi, fetched, __VA_ARGS__))

#define BINARY(name, T, plain, fetching, operator)                     \
    UPDATES(T, a, (T)(a operator b), TYPED(name, plain, cell, b, pe)); \
    BOTH_FETCH(name, T, fetching, a, (T)(a operator b), cell, b, pe);  \
    BOTH_FETCH(name, T, fetching, b, (T)(b operator a), cell, a, pe)

#define DEFINE_EXTENDED(name, T)                                      \
    static void check_extended_##name(void) {                         \
        T a = NEGATIVE(T), b = POSITIVE(T);                           \
        BOTH_FETCH(name, T, atomic_fetch, a, a, cell, pe);            \
        BOTH_FETCH(name, T, atomic_fetch, b, b, (const T *)cell, pe); \
        UPDATES(T, a, b, TYPED(name, atomic_set, cell, b, pe));       \
        BOTH_FETCH(name, T, atomic_swap, a, b, cell, b, pe);          \
    }
EXTENDED_AMO_TYPES(DEFINE_EXTENDED)

#define DEFINE_STANDARD(name, T)                                                            \
    static void check_standard_##name(void) {                                               \
        T a = NEGATIVE(T), b = POSITIVE(T), ones = (T)-1;                                   \
        BOTH_FETCH(name, T, atomic_compare_swap, a, b, cell, a, b, pe);                     \
        BOTH_FETCH(name, T, atomic_compare_swap, a, a, cell, TOP_BIT_FLIPPED(T, a), b, pe); \
        BOTH_FETCH(name, T, atomic_compare_swap, a, a, cell, (T)(a ^ 1), b, pe);            \
        UPDATES(T, a, a + 1, TYPED(name, atomic_inc, cell, pe));                            \
        BOTH_FETCH(name, T, atomic_fetch_inc, a, a + 1, cell, pe);                          \
        /* The carry must reach the top of the cell and stop there. */                      \
        UPDATES(T, ones, 0, TYPED(name, atomic_inc, cell, pe));                             \
        BOTH_FETCH(name, T, atomic_fetch_inc, ones, 0, cell, pe);                           \
        BINARY(name, T, atomic_add, atomic_fetch_add, +);                                   \
    }
STANDARD_AMO_TYPES(DEFINE_STANDARD)

#define DEFINE_BITWISE(name, T)                           \
    static void check_bitwise_##name(void) {              \
        T a = NEGATIVE(T), b = POSITIVE(T);               \
        BINARY(name, T, atomic_and, atomic_fetch_and, &); \
        BINARY(name, T, atomic_or, atomic_fetch_or, |);   \
        BINARY(name, T, atomic_xor, atomic_fetch_xor, ^); \
    }
BITWISE_AMO_TYPES(DEFINE_BITWISE)

/* All PEs, the owner too, draw tickets from one counter. Each ticket must be drawn once. */
static void check_contention(void) {
    enum { DRAWS = 4000 };
    long *counter = (long *)ring.source, tickets[DRAWS];
    int *drawn = (int *)ring.dest;
    shmem_barrier_all();
    *counter = 0;
    memset(drawn, 0, sizeof(int) * DRAWS * npes);
    shmem_barrier_all();
    for (int i = 0; i < DRAWS; i += 2) {
        long guess;
        tickets[i] = tickets[i + 1] = TYPED(long, atomic_fetch_inc, counter, 0);
        do {
            guess = tickets[i + 1];
            tickets[i + 1] = TYPED(long, atomic_compare_swap, counter, guess, guess + 1, 0);
        } while (tickets[i + 1] != guess);
    }
    for (int i = 0; i < DRAWS; i++) {
        CHECK(tickets[i] >= 0 && tickets[i] < DRAWS * npes);
        TYPED(int, atomic_inc, drawn + tickets[i], 0);
    }
    complete();
    shmem_barrier_all();
    for (int i = me; i < DRAWS * npes; i += npes) CHECK(TYPED(int, atomic_fetch, drawn + i, 0) == 1);
}

static void check_everything(void) {
#define RUN_EXTENDED(name, T) check_extended_##name();
#define RUN_STANDARD(name, T) check_standard_##name();
#define RUN_BITWISE(name, T) check_bitwise_##name();
    EXTENDED_AMO_TYPES(RUN_EXTENDED)
    STANDARD_AMO_TYPES(RUN_STANDARD)
    BITWISE_AMO_TYPES(RUN_BITWISE)
    check_contention();
}

int main(void) {
    start();
    on_every_ring(check_everything);
    return finish();
}

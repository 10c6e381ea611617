#include "rule.h"

enum { LEN = 8, EQ = SHMEM_CMP_EQ };
static long words[LEN], others[LEN];
static const long ONES[LEN] = {1, 1, 1, 1, 1, 1, 1, 1};

static void an_empty_set_returns_at_once(long *array, size_t len, const int *status) {
    size_t indices[LEN];
    shmem_long_wait_until_all(array, len, status, EQ, 1);
    shmem_long_wait_until_all_vector(array, len, status, EQ, ONES);
    CHECK(shmem_long_wait_until_any(array, len, status, EQ, 1) == SIZE_MAX);
    CHECK(shmem_long_wait_until_any_vector(array, len, status, EQ, ONES) == SIZE_MAX);
    CHECK(shmem_long_wait_until_some(array, len, indices, status, EQ, 1) == 0);
    CHECK(shmem_long_wait_until_some_vector(array, len, indices, status, EQ, ONES) == 0);
    CHECK(shmem_long_test_all(array, len, status, EQ, 1) == 1);
    CHECK(shmem_long_test_all_vector(array, len, status, EQ, ONES) == 1);
    CHECK(shmem_long_test_any(array, len, status, EQ, 1) == SIZE_MAX);
    CHECK(shmem_long_test_any_vector(array, len, status, EQ, ONES) == SIZE_MAX);
    CHECK(shmem_long_test_some(array, len, indices, status, EQ, 1) == 0);
    CHECK(shmem_long_test_some_vector(array, len, indices, status, EQ, ONES) == 0);
}

/* Of the elements that are left out, one is ready and the others never will be. */
static void any_nonzero_status_excludes(void) {
    const int status[LEN] = {1, -1, 0, 256, 2, 1, 1, 1};
    size_t indices[LEN];
    words[0] = 1;
    CHECK(!shmem_long_test_all(words, LEN, status, EQ, 1));
    CHECK(shmem_long_test_any(words, LEN, status, EQ, 1) == SIZE_MAX);
    CHECK(shmem_long_test_some(words, LEN, indices, status, EQ, 1) == 0);
    shmem_barrier_all();
    if (me == 0) dawdle();
    shmem_long_atomic_set(&words[2], 1, right);
    CHECK(shmem_long_wait_until_any(words, LEN, status, EQ, 1) == 2);
    CHECK(shmem_long_wait_until_some_vector(words, LEN, indices, status, EQ, ONES) == 1 && indices[0] == 2);
    shmem_long_wait_until_all(words, LEN, status, EQ, 1);
    CHECK(shmem_long_test_all_vector(words, LEN, status, EQ, ONES));
}

/* The indices that one call reports, as bits. */
static unsigned reported(int form, long *array) {
    size_t indices[LEN], count = 1;
    if (form == 0) indices[0] = shmem_long_test_any(array, LEN, NULL, EQ, 1);
    if (form == 1) indices[0] = shmem_long_test_any_vector(array, LEN, NULL, EQ, ONES);
    if (form == 2) indices[0] = shmem_long_wait_until_any(array, LEN, NULL, EQ, 1);
    if (form == 3) indices[0] = shmem_long_wait_until_any_vector(array, LEN, NULL, EQ, ONES);
    if (form == 4) count = shmem_long_test_some(array, LEN, indices, NULL, EQ, 1);
    if (form == 5) count = shmem_long_wait_until_some(array, LEN, indices, NULL, EQ, 1);
    unsigned bits = 0;
    for (size_t i = 0; i < count; i++) {
        CHECK(indices[i] < LEN);
        bits |= 1u << indices[i];
    }
    return bits;
}

/* The calls on a second array would defeat one cursor that all arrays share. */
static void every_ready_index_gets_its_turn(void) {
    const unsigned ready = 0xb3;
    for (int i = 0; i < LEN; i++) words[i] = ready >> i & 1;
    others[LEN - 1] = 1;
    for (int form = 0; form < 6; form++) {
        unsigned seen = 0;
        for (int call = 0; call < 2000; call++) {
            seen |= reported(form, words);
            CHECK(reported(form, others) == 1u << (LEN - 1));
        }
        CHECK(seen == ready);
    }
}

int main(void) {
    start();
    const int all_excluded[LEN] = {1, 1, 1, 1, 1, 1, 1, 1};
    an_empty_set_returns_at_once(words, LEN, all_excluded);
    an_empty_set_returns_at_once(words, 0, NULL);
    an_empty_set_returns_at_once(NULL, 0, NULL);
    any_nonzero_status_excludes();
    every_ready_index_gets_its_turn();
    shmem_finalize();
}

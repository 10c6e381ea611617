#include "rule.h"

static long from_left;

/* Registered first, so it runs after the library's own handler. */
static void after_the_library(void) {
    int is_initialized = 1;
    shmem_query_initialized(&is_initialized);
    CHECK(!is_initialized && from_left == left + 1);
}

int main(void) {
    CHECK(atexit(after_the_library) == 0);
    start_pes(0);
    start_pes(0);
    note_place();
    if (me == 0) dawdle();
    shmem_long_p(&from_left, me + 1, right);
}

/* The executable's variables are symmetric and keep their values. No other mapping is. */
#include "rule.h"
#include <sys/mman.h>

enum { PAGES_OF_LONGS = 5000 };

long initialised[PAGES_OF_LONGS] = {11, [2500] = 22, [PAGES_OF_LONGS - 1] = 33};
static long zeroed[PAGES_OF_LONGS], set_by_constructor, set_before_init;
static const long constants[] = {2, 3, 5, 7};
static long *relocated = &initialised[2500];
static _Thread_local long per_thread;

__attribute__((constructor)) static void construct(void) { set_by_constructor = 44; }

static void values_survive_start_up(void) {
    CHECK(relocated == &initialised[2500] && *relocated == 22);
    for (int pe = 0; pe < pes; pe++) {
        long copy[PAGES_OF_LONGS];
        shmem_long_get(copy, initialised, PAGES_OF_LONGS, pe);
        for (int i = 0; i < PAGES_OF_LONGS; i++)
            CHECK(copy[i] == (i == 0 ? 11 : i == 2500 ? 22 : i == PAGES_OF_LONGS - 1 ? 33 : 0));
        shmem_long_get(copy, zeroed, PAGES_OF_LONGS, pe);
        for (int i = 0; i < PAGES_OF_LONGS; i++) CHECK(copy[i] == 0);
        CHECK(shmem_long_g(&set_by_constructor, pe) == 44 && shmem_long_g(&set_before_init, pe) == 55);
    }
    shmem_barrier_all();
}

static void each_pe_has_its_own(long *array) {
    long source[PAGES_OF_LONGS];
    CHECK(shmem_addr_accessible(array, right));
    fill(source, PAGES_OF_LONGS, me, 0);
    shmem_long_put(array, source, PAGES_OF_LONGS, right);
    shmem_barrier_all();
    CHECK(holds(array, PAGES_OF_LONGS, left, 0));
    const long *theirs = shmem_ptr(array, right);
    CHECK(theirs && holds(theirs, PAGES_OF_LONGS, me, 0));
}

static void constants_can_be_read(void) {
    long copy[COUNT(constants)] = {0};
    shmem_long_get(copy, constants, COUNT(constants), right);
    CHECK(memcmp(copy, constants, sizeof copy) == 0 && shmem_long_g(&constants[3], left) == 7);
}

static void nothing_else_is_symmetric(void) {
    long on_stack = 0, *allocated = malloc(sizeof *allocated);
    void *mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(allocated && mapped != MAP_FAILED);
    *allocated = 0;
    /* gmtime returns a variable of the C library. */
    const void *others[] = {&on_stack, allocated, mapped, &per_thread, gmtime(&(time_t){0})};
    for (size_t i = 0; i < COUNT(others); i++)
        CHECK(!shmem_addr_accessible(others[i], right) && !shmem_ptr(others[i], right));
    free(allocated);
}

/* The stacks show whether the machine randomises addresses. The library must not have turned that off. */
static void addresses_may_differ(void) {
#ifdef __PIE__
    static long stack, variable;
    long on_stack;
    stack = (long)&on_stack;
    variable = (long)&variable;
    shmem_barrier_all();
    CHECK(shmem_long_g(&stack, right) == stack || shmem_long_g(&variable, right) != variable);
#endif
}

int main(void) {
    static long in_function[PAGES_OF_LONGS];
    set_before_init = 55;
    start();
    values_survive_start_up();
    each_pe_has_its_own(initialised);
    each_pe_has_its_own(zeroed);
    each_pe_has_its_own(in_function);
    constants_can_be_read();
    nothing_else_is_symmetric();
    addresses_may_differ();
    shmem_finalize();
    CHECK(holds(initialised, PAGES_OF_LONGS, left, 0));
}

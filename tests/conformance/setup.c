/* Starting, ending and the queries. */
#include "common.h"

static long initialised = 0x123456789, zeroed;

static int is_running(void) {
    int answer = -1;
    shmem_query_initialized(&answer);
    CHECK(answer != -1);
    return answer != 0;
}

static void check_identity(void) {
    int major = 0, minor = 0, level = -1;
    char name[SHMEM_MAX_NAME_LEN + 1];
    shmem_info_get_version(&major, &minor);
    CHECK(major == 1 && minor == 6 && major == SHMEM_MAJOR_VERSION && minor == SHMEM_MINOR_VERSION);
    memset(name, UNTOUCHED, sizeof name);
    shmem_info_get_name(name);
    CHECK(strcmp(name, SHMEM_VENDOR_STRING) == 0 && untouched(name + SHMEM_MAX_NAME_LEN, 1));
    shmem_query_thread(&level);
    CHECK(SHMEM_THREAD_SINGLE <= level && level <= SHMEM_THREAD_MULTIPLE);
    CHECK(SHMEM_THREAD_SINGLE < SHMEM_THREAD_FUNNELED && SHMEM_THREAD_FUNNELED < SHMEM_THREAD_SERIALIZED);
    CHECK(SHMEM_THREAD_SERIALIZED < SHMEM_THREAD_MULTIPLE);
}

static void check_each_number_is_taken_once(void) {
    int *takers = (int *)shmem_calloc(npes, sizeof(int));
    CHECK(0 <= me && me < npes);
    shmem_int_atomic_inc(takers + me, 0);
    shmem_barrier_all();
    for (int pe = 0; pe < npes; pe++) CHECK(shmem_int_g(takers + pe, 0) == 1);
    shmem_free(takers);
}

/* All PEs share a machine, so each must be reachable by loads and stores. */
static void check_access(long *object) {
    shmem_team_t reversed = reversed_team();
    *object = 100 + me;
    shmem_barrier_all();
    for (int pe = 0; pe < npes; pe++) {
        CHECK(shmem_pe_accessible(pe) == 1 && shmem_addr_accessible(object, pe) == 1);
        long *direct = (long *)shmem_ptr(object, pe), *by_team = (long *)shmem_team_ptr(reversed, object, pe);
        CHECK(direct && *direct == 100 + pe);
        CHECK(by_team && *by_team == 100 + npes - 1 - pe);
        CHECK(shmem_team_ptr(SHMEM_TEAM_WORLD, object, pe) == direct);
    }
    CHECK(shmem_team_ptr(SHMEM_TEAM_INVALID, object, 0) == NULL);
    shmem_barrier_all();
    *(long *)shmem_ptr(object, (me + 1) % npes) = -me;
    shmem_barrier_all();
    CHECK(*object == -((me + npes - 1) % npes));
    shmem_team_destroy(reversed);
}

static void check_what_is_not_accessible(void) {
    long on_stack = 0, *allocated = (long *)calloc(1, sizeof(long));
    CHECK(shmem_pe_accessible(-1) == 0 && shmem_pe_accessible(npes) == 0);
    CHECK(shmem_addr_accessible(&zeroed, npes) == 0);
    CHECK(shmem_addr_accessible(&on_stack, (me + 1) % npes) == 0);
    CHECK(shmem_addr_accessible(allocated, (me + 1) % npes) == 0);
    free(allocated);
}

/* Only the last finalize ends the library. The others are barriers. */
static void check_nested_start(void) {
    static int received;
    shmem_init();
    if (me == 0) dawdle();
    shmem_int_p(&received, 1, (me + 1) % npes);
    shmem_finalize();
    CHECK(is_running() && received == 1 && shmem_my_pe() == me);
}

int main(int argc, char **argv) {
    CHECK(!is_running());
    zeroed = 7;
    start();
    CHECK(is_running() && argc == 2 && npes == atoi(argv[1]));
    /* Statics keep what they held before the start. */
    CHECK(shmem_long_g(&initialised, npes - 1) == 0x123456789 && shmem_long_g(&zeroed, npes - 1) == 7);
    /* Without a profiler these change nothing, as all that follows shows. */
    shmem_pcontrol(0);
    shmem_pcontrol(3, "anything", 1.5);
    check_identity();
    check_each_number_is_taken_once();
    long *heap = (long *)shmem_malloc(sizeof(long));
    check_access(heap);
    check_access(&initialised);
    check_access(&zeroed);
    shmem_free(heap);
    check_what_is_not_accessible();
    check_nested_start();

    initialised = me;
    shmem_finalize();
    CHECK(!is_running() && initialised == me);
    shmem_init();
    CHECK(is_running() && shmem_my_pe() == me && shmem_n_pes() == npes);
    check_each_number_is_taken_once();
    check_access(&zeroed);
    return finish();
}

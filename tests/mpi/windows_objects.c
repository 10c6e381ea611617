/* What a window tells about itself, and what it refuses. */
#include "windows.h"
#include <limits.h>
#include <stdint.h>

#define ATTRIBUTE(win, key)                               \
    ({                                                    \
        void *value;                                      \
        CHECK(ASK(MPI_Win_get_attr, win, key, &value));   \
        value;                                            \
    })

static int count_deletion(MPI_Win win, int key, void *value, void *count) {
    CHECK(ATTRIBUTE(win, key) == value);
    ++*(int *)count;
    return MPI_SUCCESS;
}

static void descriptions(enum kind kind) {
    const int create = MPI_WIN_FLAVOR_CREATE, dynamic = MPI_WIN_FLAVOR_DYNAMIC;
    const int flavors[] = {create, create, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED, create, dynamic, dynamic};
    struct window window = make(kind, 10 + me);
    MPI_Win win = window.win;
    int is_dynamic = flavors[kind] == dynamic, key, deletions = 0, unit, next = (me + 1) % ranks;
    CHECK(*(int *)ATTRIBUTE(win, MPI_WIN_CREATE_FLAVOR) == flavors[kind]);
    CHECK(*(int *)ATTRIBUTE(win, MPI_WIN_MODEL) == MPI_WIN_UNIFIED && *(int *)ATTRIBUTE(win, MPI_WIN_DISP_UNIT) == 1);
    CHECK(ATTRIBUTE(win, MPI_WIN_BASE) == (is_dynamic ? MPI_BOTTOM : window.own));
    CHECK(*(MPI_Aint *)ATTRIBUTE(win, MPI_WIN_SIZE) == (is_dynamic ? 0 : 10 + me));
    OK(MPI_Win_create_keyval(MPI_WIN_DUP_FN, count_deletion, &key, &deletions));
    OK(MPI_Win_set_attr(win, key, &key));
    OK(MPI_Win_delete_attr(win, key));
    OK(MPI_Win_set_attr(win, key, &unit));
    FAILS(KEYVAL, "another kind", MPI_Comm_set_attr(WORLD, key, NULL));
    FAILS(KEYVAL, "keyval", MPI_Win_set_attr(win, MPI_WIN_BASE, NULL));
    OK(MPI_Win_free_keyval(&key));

    char name[MPI_MAX_OBJECT_NAME], *theirs;
    CHECK(ASK(MPI_Win_get_name, win, name) == 0);
    OK(MPI_Win_set_name(win, "pane  "));
    CHECK(ASK(MPI_Win_get_name, win, name) == 4 && !strcmp(name, "pane"));
    MPI_Group group;
    OK(MPI_Win_get_group(win, &group));
    CHECK(ASK(MPI_Group_size, group) == ranks && in_world(group, next) == next);
    OK(MPI_Group_free(&group));

    MPI_Aint size;
    *(char *)window.own = me + 1;
    OK(MPI_Win_fence(0, win));
    if (is_dynamic) {
        FAILS(RMA_FLAVOR, "win", MPI_Win_shared_query(win, next, &size, &unit, &theirs));
    } else {
        FAILS(RMA_FLAVOR, "win", MPI_Win_attach(win, name, 1));
        OK(MPI_Win_shared_query(win, next, &size, &unit, &theirs));
        CHECK(kind == MALLOC ? size == 0 : size == 10 + next && *theirs == next + 1);
        CHECK(kind != SHARED || next == 0 || theirs == (char *)window.own + 10 + me);
    }
    unmake(window);
    CHECK(deletions == 2);
    FAILS(WIN, "freed", MPI_Win_fence(0, win));
}

static void hints(void) {
    MPI_Info info, used;
    MPI_Win win;
    char *own, *first;
    MPI_Aint size, unit;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "alloc_shared_noncontig", "true"));
    OK(MPI_Info_set(info, "mpi_minimum_memory_alignment", "8192"));
    OK(MPI_Info_set(info, "accumulate_ordering", "sideways"));
    OK(MPI_Win_allocate_shared_c(me, 1l << 40, info, WORLD, &own, &win));
    OK(MPI_Win_shared_query_c(win, MPI_PROC_NULL, &size, &unit, &first));
    CHECK((uintptr_t)own % 8192 == 0 && size == 1 && unit == 1l << 40 && (me != 1 || first == own));
    OK(MPI_Info_set(info, "no_locks", "true"));
    OK(MPI_Win_set_info(win, info));
    OK(MPI_Win_get_info(win, &used));
    CHECK(has(used, "alloc_shared_noncontig", "true") && has(used, "no_locks", "true"));
    CHECK(has(used, "accumulate_ordering", "rar,raw,war,waw"));
    OK(MPI_Info_free(&used));
    OK(MPI_Info_free(&info));
    OK(MPI_Win_free(&win));
}

/* One rank's failure is everybody's. */
static void failed_creation(void) {
    MPI_Win win;
    void *base;
#define ONLY_LAST(class, words, call)                                                                          \
    CHECK(is_last ? is_error(call, MPI_ERR_##class, words) : is_error(call, MPI_ERR_OTHER, "could not make")); \
    CHECK(win == MPI_WIN_NULL)
    int is_last = me == ranks - 1;
    ONLY_LAST(SIZE, "size", MPI_Win_create(&win, -is_last, 1, MPI_INFO_NULL, WORLD, &win));
    ONLY_LAST(BASE, "base", MPI_Win_create(NULL, is_last, 1, MPI_INFO_NULL, WORLD, &win));
    ONLY_LAST(DISP, "disp_unit", MPI_Win_allocate(8, !is_last, MPI_INFO_NULL, WORLD, &base, &win));
    ONLY_LAST(NO_MEM, "allocate", MPI_Win_allocate(is_last ? LONG_MAX : 8, 1, MPI_INFO_NULL, WORLD, &base, &win));
    FAILS(NO_MEM, "allocate", MPI_Win_allocate_shared(LONG_MAX, 1, MPI_INFO_NULL, WORLD, &base, &win));
}

static void ignore(void *in, void *out, int *count, MPI_Datatype *type) { (void)in, (void)out, (void)count, (void)type; }

static void bad_transfers(enum kind kind) {
    struct window window = make(kind, 16);
    MPI_Win win = window.win;
    int next = (me + 1) % ranks, values[] = {1, 2, 3, 4, 5}, found[5];
    MPI_Aint start = window.starts[next];
    MPI_Datatype backwards, spread;
    MPI_Op own_op;
    OK(MPI_Op_create(ignore, 1, &own_op));
    OK(MPI_Type_vector(2, 1, -1, MPI_INT, &backwards));
    OK(MPI_Type_create_resized(MPI_INT, 0, 16, &spread));
    OK(MPI_Type_commit(&spread));
    OK(MPI_Win_fence(0, win));
    FAILS(TYPE, "committed", MPI_Put(values, 2, MPI_INT, next, start, 1, backwards, win));
    OK(MPI_Type_commit(&backwards));
    FAILS(RMA_RANGE, "target_disp", MPI_Put(values, 5, MPI_INT, next, start, 5, MPI_INT, win));
    FAILS(RMA_RANGE, "target_disp", MPI_Put(values, 2, MPI_INT, next, start, 1, backwards, win));
    FAILS(RMA_RANGE, "target_disp", MPI_Accumulate(values, 2, MPI_INT, next, start, 2, spread, MPI_SUM, win));
    FAILS(RMA_RANGE, "target_disp", MPI_Get(found, 1, MPI_INT, next, LONG_MAX, 1, MPI_INT, win));
    FAILS(RMA_RANGE, "target_disp", MPI_Fetch_and_op(values, found, MPI_INT, next, start + 13, MPI_SUM, win));
    FAILS(RMA_RANGE, "target_disp", MPI_Compare_and_swap(values, values, found, MPI_INT, next, start + 16, win));
    if (!start) FAILS(DISP, "target_disp", MPI_Put(values, 1, MPI_INT, next, -4, 1, MPI_INT, win));
    FAILS(RANK, "target_rank", MPI_Put(values, 1, MPI_INT, ranks, start, 1, MPI_INT, win));
    FAILS(COUNT, "origin_addr", MPI_Put(values, -1, MPI_INT, next, start, -1, MPI_INT, win));
    FAILS(BUFFER, "origin_addr", MPI_Put(NULL, 1, MPI_INT, next, start, 1, MPI_INT, win));
    FAILS(BUFFER, "result_addr", MPI_Fetch_and_op(values, NULL, MPI_INT, next, start, MPI_SUM, win));
    FAILS(BUFFER, "compare_addr", MPI_Compare_and_swap(values, NULL, found, MPI_INT, next, start, win));
    FAILS(TYPE, "target_datatype", MPI_Put(values, 1, MPI_INT, next, start, 1, MPI_DATATYPE_NULL, win));
    FAILS(TRUNCATE, "origin_addr", MPI_Put(values, 2, MPI_INT, next, start, 1, MPI_INT, win));
    FAILS(TRUNCATE, "origin_addr", MPI_Get(found, 1, MPI_INT, next, start, 2, MPI_INT, win));
    FAILS(TYPE, "origin_datatype", MPI_Accumulate(values, 1, MPI_FLOAT, next, start, 1, MPI_INT, MPI_SUM, win));
    FAILS(TYPE, "derived", MPI_Fetch_and_op(values, found, spread, next, start, MPI_SUM, win));
    FAILS(TYPE, "integer", MPI_Compare_and_swap(values, values, found, MPI_FLOAT, next, start, win));
    FAILS(OP, "predefined", MPI_Accumulate(values, 1, MPI_INT, next, start, 1, MPI_INT, own_op, win));
    FAILS(OP, "MPI_NO_OP", MPI_Accumulate(values, 1, MPI_INT, next, start, 1, MPI_INT, MPI_NO_OP, win));
    FAILS(OP, "MPI_FLOAT", MPI_Accumulate(values, 1, MPI_FLOAT, next, start, 1, MPI_FLOAT, MPI_BAND, win));
    OK(MPI_Put(values, 5, MPI_INT, MPI_PROC_NULL, -1, 5, MPI_INT, win));
    OK(MPI_Win_fence(0, win));
    CHECK(!memcmp(window.own, (char[16]){0}, 16));
    if (start) {
        FAILS(RMA_ATTACH, "overlaps", MPI_Win_attach(win, (char *)window.own + 15, 4));
        FAILS(BASE, "base", MPI_Win_detach(win, values));
        OK(MPI_Win_attach(win, NULL, 0));
        OK(MPI_Win_detach(win, NULL));
    }
    OK(MPI_Type_free(&backwards));
    OK(MPI_Type_free(&spread));
    OK(MPI_Op_free(&own_op));
    unmake(window);
}

static void bad_synchronization(void) {
    struct window window = make(ALLOCATE, 4);
    MPI_Win win = window.win, alone;
    MPI_Group self = group_of(me), other = group_of((me + 1) % ranks);
    int next = (me + 1) % ranks, flag;
#define PUT(rank) MPI_Put(&next, 1, MPI_INT, rank, 0, 1, MPI_INT, win)
    FAILS(RMA_SYNC, "no epoch", PUT(me));
    FAILS(RMA_SYNC, "not locked", MPI_Win_unlock(me, win));
    FAILS(RMA_SYNC, "MPI_Win_lock_all", MPI_Win_unlock_all(win));
    FAILS(RMA_SYNC, "MPI_Win_lock", MPI_Win_flush_all(win));
    FAILS(RMA_SYNC, "MPI_Win_start", MPI_Win_complete(win));
    FAILS(RMA_SYNC, "MPI_Win_post", MPI_Win_wait(win));
    FAILS(RMA_SYNC, "MPI_Win_post", MPI_Win_test(win, &flag));
    FAILS(LOCKTYPE, "lock_type", MPI_Win_lock(0, me, 0, win));
    FAILS(RANK, "rank", MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, win));
    FAILS(ASSERT, "assert", MPI_Win_lock_all(MPI_MODE_NOPUT, win));
    if (me == 0) FAILS(ASSERT, "assert", MPI_Win_fence(MPI_MODE_NOSUCCEED | 1, win));
    if (me != 0) OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    FAILS(RMA_SYNC, "no epoch", PUT(me));

    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, me, 0, win));
    FAILS(RMA_SYNC, "no epoch", PUT(next));
    FAILS(RMA_SYNC, "not locked", MPI_Win_flush(next, win));
    FAILS(RMA_SYNC, "already", MPI_Win_lock(MPI_LOCK_SHARED, me, 0, win));
    FAILS(RMA_SYNC, "MPI_Win_unlock", MPI_Win_lock_all(0, win));
    FAILS(RMA_SYNC, "MPI_Win_unlock", MPI_Win_fence(0, win));
    FAILS(RMA_SYNC, "MPI_Win_unlock", MPI_Win_free(&win));
    OK(MPI_Win_unlock(me, win));

    OK(MPI_Win_post(self, 0, win));
    FAILS(RMA_SYNC, "MPI_Win_wait", MPI_Win_post(self, 0, win));
    OK(MPI_Win_start(self, 0, win));
    FAILS(RMA_SYNC, "no epoch", PUT(next));
    FAILS(RMA_SYNC, "MPI_Win_complete", MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win));
    CHECK(!ASK(MPI_Win_test, win));
    OK(MPI_Win_complete(win));
    CHECK(ASK(MPI_Win_test, win));
    unmake(window);

    OK(MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_SELF, &alone));
    OK(MPI_Win_set_errhandler(alone, MPI_ERRORS_RETURN));
    FAILS(GROUP, "group", MPI_Win_post(other, 0, alone));
    OK(MPI_Win_free(&alone));
    OK(MPI_Group_free(&self));
    OK(MPI_Group_free(&other));
}

static void test(void) {
    for (enum kind kind = 0; kind < KINDS; kind++) {
        descriptions(kind);
        bad_transfers(kind);
    }
    hints();
    failed_creation();
    bad_synchronization();
}

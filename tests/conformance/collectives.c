/* Barriers, and the collectives that move data, on teams. */
#include "movement.h"

#define DEFINE_MOVE(function, ROUTINE, name, T)                                                 \
    static int function(Movement movement, size_t count, int root) {                            \
        T *dest = (T *)group.dest;                                                              \
        const T *source = (const T *)group.source;                                              \
        switch (movement) {                                                                     \
        case BROADCAST: return ROUTINE(name, broadcast, group.team, dest, source, count, root); \
        case COLLECT: return ROUTINE(name, collect, group.team, dest, source, count);           \
        case FCOLLECT: return ROUTINE(name, fcollect, group.team, dest, source, count);         \
        case ALLTOALL: return ROUTINE(name, alltoall, group.team, dest, source, count);         \
        default: return ROUTINE(name, alltoalls, group.team, dest, source, DST, SST, count);    \
        }                                                                                       \
    }
#define DEFINE_TYPED(name, T) DEFINE_MOVE(move_##name, CALL, name, T)
#define BY_BYTES(name, routine, ...) shmem_##routine##mem(__VA_ARGS__)
RMA_TYPES(DEFINE_TYPED)
DEFINE_MOVE(move_mem, BY_BYTES, mem, void)

static void sync_team(void) {
#ifdef GENERIC
    CHECK(shmem_sync(group.team) == 0);
#else
    CHECK(shmem_team_sync(group.team) == 0);
#endif
}

/* Nobody leaves before the last member has come, and that member's plain stores are then visible. */
static void check_meeting(void (*meet)(void)) {
    int *arrived = (int *)group.dest;
    for (int round = 1; round <= 2 * group.size; round++) {
        if (round % group.size == group.me) dawdle();
        *arrived = round;
        meet();
        for (int i = 0; i < group.size; i++) CHECK(shmem_int_g(arrived, group.first + i * group.stride) == round);
        meet();
    }
}

/* No barrier lies between these calls, so a fast member is in the next while a slow one is in the last. */
static void check_back_to_back(void) {
    enum { ROUNDS = 100 };
    long *source = (long *)group.source, (*dest)[3][MOST_PES] = (long (*)[3][MOST_PES])group.dest;
    sync_team();
    for (long round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < group.size; i++) source[i] = round * 10000 + group.me * 100 + i;
        CHECK(CALL(long, broadcast, group.team, dest[round][0], source, 1, (int)(round % group.size)) == 0);
        CHECK(CALL(long, collect, group.team, dest[round][1], source, 1) == 0);
        CHECK(CALL(long, alltoall, group.team, dest[round][2], source, 1) == 0);
    }
    for (long round = 0; round < ROUNDS; round++) {
        CHECK(dest[round][0][0] == round * 10000 + round % group.size * 100);
        for (int i = 0; i < group.size; i++) {
            CHECK(dest[round][1][i] == round * 10000 + i * 100);
            CHECK(dest[round][2][i] == round * 10000 + i * 100 + group.me);
        }
    }
}

/* A team's broadcast may be given the same object as source and destination. */
static void check_broadcast_in_place(size_t bytes) {
    int root = group.size / 2;
    CASE("broadcast of %zu in place, %s", bytes, group.label);
    clear_with_guards(group.dest, bytes);
    memcpy(group.dest, noise(group.me), bytes);
    sync_team();
    EXPECT(shmem_broadcastmem(group.team, group.dest, group.dest, bytes, root) == 0);
    EXPECT(memcmp(group.dest, noise(root), bytes) == 0 && guards_hold(group.dest, bytes));
}

static void check_null_buffers(void) {
    CHECK(shmem_broadcastmem(group.team, NULL, NULL, 0, 0) == 0);
    CHECK(shmem_collectmem(group.team, NULL, NULL, 0) == 0);
    CHECK(shmem_fcollectmem(group.team, NULL, NULL, 0) == 0);
    CHECK(shmem_alltoallmem(group.team, NULL, NULL, 0) == 0);
    CHECK(shmem_alltoallsmem(group.team, NULL, NULL, 1, 1, 0) == 0);
}

static void check_everything(void) {
#define RUN(name, T) check_movements(#name, sizeof(T), move_##name, 0);
    RMA_TYPES(RUN)
    check_movements("mem", 1, move_mem, 1);
    if (group.team == SHMEM_TEAM_WORLD) {
        check_meeting(shmem_barrier_all);
        check_meeting(shmem_sync_all);
    }
    if (group.me < 0) return;
    check_meeting(sync_team);
    check_back_to_back();
    for (size_t i = 0; i < LENGTH(SHORT_LENGTHS); i++) check_broadcast_in_place(SHORT_LENGTHS[i]);
    for (size_t i = 0; i < LENGTH(LONG_LENGTHS); i++) check_broadcast_in_place(LONG_LENGTHS[i]);
    check_null_buffers();
}

int main(void) {
    start();
    on_every_team(check_everything);
    return finish();
}

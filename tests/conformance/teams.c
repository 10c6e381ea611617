/* Making, querying and destroying teams. */
#include "common.h"

enum { MOST_PES = 12 };

/* The model of a team: its members' numbers in the world. */
typedef struct {
    int size, pes[MOST_PES];
} Members;

static int position(Members members, int pe) {
    for (int i = 0; i < members.size; i++) {
        if (members.pes[i] == pe) return i;
    }
    return -1;
}

static Members subset(Members parent, int first, int stride, int size) {
    Members members = {size, {0}};
    for (int i = 0; i < size; i++) members.pes[i] = parent.pes[first + i * stride];
    return members;
}

static void check_team(shmem_team_t team, Members members) {
    static int mine, gathered[MOST_PES];
    if (position(members, me) < 0) {
        EXPECT(team == SHMEM_TEAM_INVALID);
        return;
    }
    EXPECT(shmem_team_my_pe(team) == position(members, me) && shmem_team_n_pes(team) == members.size);
    for (int i = 0; i < members.size; i++) EXPECT(shmem_team_translate_pe(team, i, SHMEM_TEAM_WORLD) == members.pes[i]);
    for (int pe = 0; pe < npes; pe++) {
        EXPECT(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, team) == position(members, pe));
    }
    mine = me;
    memset(gathered, UNTOUCHED, sizeof gathered);
    EXPECT(shmem_team_sync(team) == 0 && shmem_int_fcollect(team, gathered, &mine, 1) == 0);
    EXPECT(memcmp(gathered, members.pes, members.size * sizeof(int)) == 0);
}

/* Every triplet that fits, in the parent's numbering. */
static void check_strided_splits(shmem_team_t parent, Members members) {
    for (int first = 0; first < members.size; first++) {
        for (int stride = -3; stride <= 3; stride++) {
            for (int size = 1, last = first; 0 <= last && last < members.size; size++, last += stride) {
                shmem_team_t team = SHMEM_TEAM_WORLD;
                CASE("%d from %d by %d in a team of %d", size, first, stride, members.size);
                EXPECT(shmem_team_split_strided(parent, first, stride, size, NULL, 0, &team) == 0);
                check_team(team, subset(members, first, stride, size));
                shmem_team_destroy(team);
                if (stride == 0) break;
            }
        }
    }
}

static int contexts_of(shmem_team_t team) {
    shmem_team_config_t config = {-1};
    CHECK(shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0);
    return config.num_contexts;
}

static void check_grids(shmem_team_t parent, Members members) {
    const shmem_team_config_t two = {2}, three = {3};
    const long mask = SHMEM_TEAM_NUM_CONTEXTS;
    for (int range = 1; range <= members.size + 2; range++) {
        int width = range < members.size ? range : members.size;
        int x = position(members, me) % width, row_start = position(members, me) - x, rest = members.size - row_start;
        shmem_team_t row, column;
        CASE("rows of %d in a team of %d", range, members.size);
        EXPECT(shmem_team_split_2d(parent, range, &two, mask, &row, &three, mask, &column) == 0);
        check_team(row, subset(members, row_start, 1, rest < width ? rest : width));
        check_team(column, subset(members, x, width, (members.size - x + width - 1) / width));
        EXPECT(contexts_of(row) == 2 && contexts_of(column) == 3);
        /* They cross at this PE only. */
        for (int i = 0; i < shmem_team_n_pes(row); i++) {
            EXPECT(shmem_team_translate_pe(row, i, column) == (i == x ? row_start / width : -1));
        }
        shmem_team_destroy(row);
        shmem_team_destroy(column);
    }
}

static void check_masks(void) {
    shmem_team_config_t config = {5};
    for (int masked = 0; masked < 2; masked++) {
        shmem_team_t team;
        long mask = masked ? SHMEM_TEAM_NUM_CONTEXTS : 0;
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, &config, mask, &team) == 0);
        CHECK(contexts_of(team) == (masked ? 5 : 0));
        CHECK(shmem_team_get_config(team, 0, &config) == 0 && config.num_contexts == 5);
        shmem_team_destroy(team);
    }
}

static void check_invalid_teams(void) {
    shmem_team_t none = SHMEM_TEAM_INVALID, world = SHMEM_TEAM_WORLD, team = world, other = world;
    shmem_team_config_t config;
    CHECK(shmem_team_my_pe(none) == -1 && shmem_team_n_pes(none) == -1);
    CHECK(shmem_team_translate_pe(none, 0, world) == -1 && shmem_team_translate_pe(world, 0, none) == -1);
    CHECK(shmem_team_get_config(none, SHMEM_TEAM_NUM_CONTEXTS, &config) != 0);
    CHECK(shmem_team_split_strided(none, 0, 1, 1, NULL, 0, &team) != 0 && team == none);
    team = world;
    CHECK(shmem_team_split_2d(none, 1, NULL, 0, &team, NULL, 0, &other) != 0 && team == none && other == none);
    team = world;
    CHECK(shmem_team_split_strided(world, 0, 1, npes + 1, NULL, 0, &team) != 0 && team == none);
    shmem_team_destroy(none);
}

int main(void) {
    start();
    Members world = {npes, {0}};
    CHECK(npes <= MOST_PES);
    for (int pe = 0; pe < npes; pe++) world.pes[pe] = pe;
    check_team(SHMEM_TEAM_WORLD, world);
    /* All PEs share a machine. */
    check_team(SHMEM_TEAM_SHARED, world);
    check_strided_splits(SHMEM_TEAM_WORLD, world);
    check_grids(SHMEM_TEAM_WORLD, world);

    shmem_team_t parent;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -2, (npes + 1) / 2, NULL, 0, &parent) == 0);
    if (parent != SHMEM_TEAM_INVALID) {
        check_strided_splits(parent, subset(world, npes - 1, -2, (npes + 1) / 2));
        check_grids(parent, subset(world, npes - 1, -2, (npes + 1) / 2));
    }
    shmem_team_destroy(parent);
    check_masks();
    check_invalid_teams();
    return finish();
}

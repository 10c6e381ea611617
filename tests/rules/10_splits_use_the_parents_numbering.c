/* Teams are compared with plain lists of their members' numbers in the world. */
#include "rule.h"

enum { MOST_PES = 16 };

struct list {
    int size, pes[MOST_PES];
};

static struct list pick(struct list parent, int first, int stride, int size) {
    struct list picked = {.size = size};
    for (int i = 0; i < size; i++) picked.pes[i] = parent.pes[first + i * stride];
    return picked;
}

static int place_in(struct list list, int pe) {
    for (int i = 0; i < list.size; i++)
        if (list.pes[i] == pe) return i;
    return -1;
}

static void compare(shmem_team_t team, struct list list) {
    static int mine, gathered[MOST_PES];
    CHECK(shmem_team_my_pe(team) == place_in(list, me));
    CHECK((team == SHMEM_TEAM_INVALID) == (place_in(list, me) < 0));
    if (team == SHMEM_TEAM_INVALID) return;
    CHECK(shmem_team_n_pes(team) == list.size);
    for (int i = 0; i < list.size; i++) CHECK(shmem_team_translate_pe(team, i, WORLD) == list.pes[i]);
    for (int pe = 0; pe < pes; pe++) CHECK(shmem_team_translate_pe(WORLD, pe, team) == place_in(list, pe));
    mine = me;
    shmem_team_sync(team);
    CHECK(shmem_int_fcollect(team, gathered, &mine, 1) == 0);
    CHECK(memcmp(gathered, list.pes, list.size * sizeof mine) == 0);
}

static void strided_splits(shmem_team_t parent, struct list list) {
    for (int first = 0; first < list.size; first++)
        for (int stride = -2; stride <= 3; stride++) {
            int size = stride == 0 ? 1 : 1 + (stride < 0 ? first : list.size - 1 - first) / abs(stride);
            shmem_team_t team = split(parent, first, stride, size);
            compare(team, pick(list, first, stride, size));
            shmem_team_destroy(team);
        }
}

static void grids(shmem_team_t parent, struct list list) {
    for (int xrange = 1; xrange <= list.size + 2; xrange++) {
        shmem_team_t row, column;
        CHECK(shmem_team_split_2d(parent, xrange, NULL, 0, &row, NULL, 0, &column) == 0);
        int width = xrange < list.size ? xrange : list.size, place = place_in(list, me);
        int x = place % width, rest = list.size - (place - x);
        compare(row, pick(list, place - x, 1, rest < width ? rest : width));
        compare(column, pick(list, x, width, (list.size - x + width - 1) / width));
        shmem_team_destroy(row);
        shmem_team_destroy(column);
    }
}

static void refused(shmem_team_t parent, int first, int stride, int size) {
    shmem_team_t team = WORLD;
    CHECK(shmem_team_split_strided(parent, first, stride, size, NULL, 0, &team) != 0 && team == SHMEM_TEAM_INVALID);
}

int main(void) {
    start();
    CHECK(pes <= MOST_PES);
    struct list world = {.size = pes};
    for (int pe = 0; pe < pes; pe++) world.pes[pe] = pe;

    const int parents[][3] = {{0, 1, pes}, {pes - 1, -1, pes}, {pes > 1, 2, pes > 1 ? pes / 2 : 1}};
    for (size_t i = 0; i < COUNT(parents); i++) {
        shmem_team_t parent = split(WORLD, parents[i][0], parents[i][1], parents[i][2]);
        struct list list = pick(world, parents[i][0], parents[i][1], parents[i][2]);
        compare(parent, list);
        if (parent != SHMEM_TEAM_INVALID) {
            strided_splits(parent, list);
            grids(parent, list);
            refused(parent, 0, 1, list.size + 1);
        }
        shmem_team_destroy(parent);
    }

    refused(WORLD, 0, 0, 2);
    refused(WORLD, 0, -1, 2);
    refused(SHMEM_TEAM_INVALID, 0, 1, 1);
    shmem_team_t row = WORLD, column = WORLD;
    CHECK(shmem_team_split_2d(SHMEM_TEAM_INVALID, 1, NULL, 0, &row, NULL, 0, &column) != 0);
    CHECK(row == SHMEM_TEAM_INVALID && column == SHMEM_TEAM_INVALID);
    shmem_finalize();
}

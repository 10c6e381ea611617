/* Groups, on five ranks. */
#include "objects.h"

/* Checks a group against its members' digits, and frees it. */
static int is(MPI_Group group, const char *members) {
    int size = ASK(MPI_Group_size, group), is_same = size == (int)strlen(members);
    const char *mine = strchr(members, '0' + me);
    for (int rank = 0; is_same && rank < size; rank++) is_same = in_world(group, rank) == members[rank] - '0';
    CHECK(ASK(MPI_Group_rank, group) == (mine ? mine - members : MPI_UNDEFINED));
    CHECK((group == MPI_GROUP_EMPTY) == (size == 0));
    OK(MPI_Group_free(&group));
    return is_same && group == MPI_GROUP_NULL;
}

#define MADE(function, ...)               \
    ({                                    \
        MPI_Group made;                   \
        OK(function(__VA_ARGS__, &made)); \
        made;                             \
    })

static void test(void) {
    MPI_Group world = MADE(MPI_Comm_group, MPI_COMM_WORLD), group;
    MPI_Group a = MADE(MPI_Group_incl, world, 3, (int[]){4, 0, 2}), b = MADE(MPI_Group_excl, world, 2, (int[]){3, 0});
    CHECK(is(MADE(MPI_Group_union, a, b), "4021"));
    CHECK(is(MADE(MPI_Group_intersection, a, b), "42"));
    CHECK(is(MADE(MPI_Group_difference, a, b), "0"));
    CHECK(is(MADE(MPI_Group_difference, a, world), ""));
    CHECK(is(MADE(MPI_Group_incl, world, 0, NULL), ""));
    CHECK(is(MADE(MPI_Group_range_incl, world, 2, (int[][3]){{4, 1, -2}, {0, 1, 1}}), "4201"));
    CHECK(is(MADE(MPI_Group_range_excl, world, 1, (int[][3]){{1, 4, 2}}), "024"));

    CHECK(ASK(MPI_Group_compare, a, MADE(MPI_Group_union, a, MPI_GROUP_EMPTY)) == MPI_IDENT);
    CHECK(ASK(MPI_Group_compare, a, MADE(MPI_Group_intersection, world, a)) == MPI_SIMILAR);
    CHECK(ASK(MPI_Group_compare, a, b) == MPI_UNEQUAL);
    int translated[3];
    OK(MPI_Group_translate_ranks(a, 3, (int[]){0, 1, MPI_PROC_NULL}, b, translated));
    CHECK(translated[0] == 2 && translated[1] == MPI_UNDEFINED && translated[2] == MPI_PROC_NULL);
    CHECK(MPI_Group_fromint(MPI_Group_toint(a)) == a);

    FAILS(RANK, "MPI_Group_incl: ranks holds 5", MPI_Group_incl(world, 1, (int[]){5}, &group));
    FAILS(RANK, "holds 1 twice", MPI_Group_excl(world, 2, (int[]){1, 1}, &group));
    FAILS(RANK, "ranges holds 5", MPI_Group_range_incl(world, 1, (int[][3]){{0, 2000000000, 1}}, &group));
    FAILS(ARG, "stride of 0", MPI_Group_range_incl(world, 1, (int[][3]){{0, 1, 0}}, &group));
    FAILS(ARG, "n is -1", MPI_Group_incl(world, -1, translated, &group));
    FAILS(ARG, "ranks is a null pointer", MPI_Group_incl(world, 1, NULL, &group));
    FAILS(ARG, "newgroup is a null pointer", MPI_Group_union(a, b, NULL));
    FAILS(GROUP, "group2 is MPI_GROUP_NULL", MPI_Group_union(a, MPI_GROUP_NULL, &group));
    FAILS(GROUP, "is not a group", MPI_Group_size((MPI_Group)MPI_COMM_WORLD, translated));
    CHECK(is(a, "402") && is(b, "124"));
    /* The new one takes a freed one's place. */
    group = MADE(MPI_Comm_group, MPI_COMM_SELF);
    FAILS(GROUP, "has been freed", MPI_Group_size(b, translated));
}

/* Making communicators and intercommunicators, on any number of ranks. */
#include "objects.h"

/* Every rank that the communicator addresses is who its group says, and gets only that communicator's messages. */
static void exercise(MPI_Comm comm) {
    MPI_Group addressed;
    int is_inter = ASK(MPI_Comm_test_inter, comm), heard[64];
    OK((is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &addressed));
    int size = ASK(MPI_Group_size, addressed);
    for (int rank = 0; rank < size; rank++) OK(MPI_Send(&me, 1, MPI_INT, rank, 0, comm));
    OK(MPI_Allgather(&me, 1, MPI_INT, heard, 1, MPI_INT, comm));
    for (int rank = 0; rank < size; rank++) {
        CHECK(heard[rank] == in_world(addressed, rank));
        int is_astray = 0;
        OK(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &is_astray, MPI_STATUS_IGNORE));
        OK(MPI_Recv(heard, 1, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE));
        CHECK(*heard == in_world(addressed, rank) && !is_astray);
    }
    OK(MPI_Group_free(&addressed));
}

/* Checks and frees a new communicator. A size of zero stands for none. */
static void expect(MPI_Comm comm, int rank, int size) {
    CHECK((comm == MPI_COMM_NULL) == (size == 0));
    if (size == 0) return;
    CHECK(ASK(MPI_Comm_rank, comm) == rank && ASK(MPI_Comm_size, comm) == size);
    exercise(comm);
    OK(MPI_Comm_free(&comm));
}

static void duplicates(MPI_Comm comm) {
    MPI_Comm copies[4];
    MPI_Request requests[3];
    for (int index = 0; index < 3; index++) OK(MPI_Comm_idup(comm, &copies[index], &requests[index]));
    OK(MPI_Comm_dup(comm, &copies[3]));
    for (int index = 0; index < 3; index++) OK(MPI_Wait(&requests[(index + me) % 3], MPI_STATUS_IGNORE));
    for (int index = 0; index < 4; index++) {
        CHECK(ASK(MPI_Comm_compare, comm, copies[index]) == MPI_CONGRUENT);
        expect(copies[index], ASK(MPI_Comm_rank, comm), ASK(MPI_Comm_size, comm));
    }
}

static void parts(void) {
    MPI_Comm comm;
    MPI_Group world, evens;
    int half = (ranks + 1 - me % 2) / 2;
    OK(MPI_Comm_split(MPI_COMM_WORLD, me % 2, -me, &comm));
    expect(comm, half - 1 - me / 2, half);
    OK(MPI_Comm_split(MPI_COMM_WORLD, me ? 7 : MPI_UNDEFINED, 0, &comm));
    expect(comm, me - 1, me ? ranks - 1 : 0);
    OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -me, MPI_INFO_NULL, &comm));
    CHECK(ASK(MPI_Comm_compare, comm, MPI_COMM_WORLD) == (ranks > 1 ? MPI_SIMILAR : MPI_CONGRUENT));
    expect(comm, ranks - 1 - me, ranks);

    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    OK(MPI_Group_range_incl(world, 1, (int[][3]){{0, ranks - 1, 2}}, &evens));
    OK(MPI_Comm_create(MPI_COMM_WORLD, evens, &comm));
    expect(comm, me / 2, me % 2 ? 0 : half);
    if (me % 2 == 0) {
        OK(MPI_Comm_create_group(MPI_COMM_WORLD, evens, 5, &comm));
        expect(comm, me / 2, half);
        OK(MPI_Comm_create_from_group(evens, "evens", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
        expect(comm, me / 2, half);
    } else {
        FAILS(GROUP, "not in group", MPI_Comm_create_from_group(evens, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    }
    if (ranks > 1) FAILS(GROUP, "not in comm", MPI_Comm_create(MPI_COMM_SELF, world, &comm));
}

static void intercommunicators(void) {
    MPI_Comm side, inter, comm;
    int half = (ranks + 1 - me % 2) / 2, others = ranks - half;
    OK(MPI_Comm_split(MPI_COMM_WORLD, me % 2, 0, &side));
    OK(MPI_Intercomm_create(side, 0, me < 2 ? MPI_COMM_WORLD : MPI_COMM_NULL, 1 - me % 2, 9, &inter));
    CHECK(ASK(MPI_Comm_remote_size, inter) == others && ASK(MPI_Comm_compare, inter, side) == MPI_UNEQUAL);
    duplicates(inter);
    MPI_Group own, remote;
    OK(MPI_Comm_group(inter, &own));
    OK(MPI_Comm_remote_group(inter, &remote));
    OK(MPI_Intercomm_create_from_groups(own, half - 1, remote, others - 1, "sides", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                                        &comm));
    CHECK(ASK(MPI_Comm_compare, comm, inter) == MPI_CONGRUENT);
    expect(comm, me / 2, half);
    /* Pairs, with none for a last even rank. */
    OK(MPI_Comm_split(inter, me / 2, 0, &comm));
    expect(comm, 0, (me | 1) < ranks);
    OK(MPI_Intercomm_merge(inter, me % 2 == 0, &comm));
    expect(comm, me / 2 + (me % 2 ? 0 : others), ranks);
    OK(MPI_Intercomm_merge(inter, 1, &comm));
    expect(comm, me / 2 + (me % 2 ? others : 0), ranks);

    FAILS(COMM, "is an intercommunicator", MPI_Intercomm_create(inter, 0, MPI_COMM_WORLD, 0, 0, &comm));
    FAILS(RANK, "local_leader is 64", MPI_Intercomm_create(side, 64, MPI_COMM_WORLD, 0, 0, &comm));
    int code = MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, ranks, 0, &comm);
    CHECK(me < 2 ? is_error(code, MPI_ERR_RANK, "remote_leader") : is_error(code, MPI_ERR_OTHER, "leader"));
    expect(inter, me / 2, half);
}

static void names_and_hints(void) {
    char name[MPI_MAX_OBJECT_NAME], longer[2 * MPI_MAX_OBJECT_NAME] = "";
    MPI_Comm comm, copy;
    MPI_Info info;
    CHECK(ASK(MPI_Comm_get_name, MPI_COMM_SELF, name) == 13 && strcmp(name, "MPI_COMM_SELF") == 0);
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "mpi_assert_no_any_tag", "true"));
    OK(MPI_Info_set(info, "unknown", "true"));
    OK(MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm));
    OK(MPI_Comm_set_name(comm, memset(longer, 'x', sizeof longer - 1)));
    OK(MPI_Comm_dup(comm, &copy));
    CHECK(ASK(MPI_Comm_get_name, comm, name) == MPI_MAX_OBJECT_NAME - 1 && ASK(MPI_Comm_get_name, copy, name) == 0);
    OK(MPI_Comm_get_info(comm, &info));
    CHECK(has(info, "mpi_assert_no_any_tag", "true") && !has(info, "unknown", "true"));
    OK(MPI_Comm_get_info(copy, &info));
    CHECK(has(info, "mpi_assert_no_any_tag", "false") && MPI_Comm_fromint(MPI_Comm_toint(copy)) == copy);
}

static void very_many(void) {
    static MPI_Comm comms[40000];
    for (int index = 0; index < 40000; index++) OK(MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]));
    for (int index = 0; index < 40000; index++) {
        if (index % 100 == 0) exercise(comms[index]);
    }
    for (int index = 0; index < 40000; index++) OK(MPI_Comm_free(&comms[index]));
}

static void test(void) {
    MPI_Comm comm = MPI_COMM_WORLD;
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    FAILS(COMM, "predefined", MPI_Comm_free(&comm));
    FAILS(COMM, "not an intercommunicator", MPI_Intercomm_merge(comm, 0, &comm));
    FAILS(ARG, "color is -5", MPI_Comm_split(comm, -5, 0, &comm));
    FAILS(ARG, "split_type (99)", MPI_Comm_split_type(comm, 99, 0, MPI_INFO_NULL, &comm));
    FAILS(TAG, "tag is -7", MPI_Comm_create_group(comm, MPI_GROUP_EMPTY, -7, &comm));
    duplicates(MPI_COMM_WORLD);
    parts();
    if (ranks > 1) intercommunicators();
    names_and_hints();
    very_many();
}

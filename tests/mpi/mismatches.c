/* Ranks that disagree on a length, or alias their buffers, get errors, and the communicator goes on working. */
#include "objects.h"

enum { MOST = 16, ROOM = 100 };
static int from[MOST * ROOM], to[MOST * ROOM];
static const MPI_Comm all = MPI_COMM_WORLD;
static int is_blocking;

/* Makes a collective call in the form under test. */
#define CALL(blocking, immediate, ...)                                      \
    ({                                                                      \
        MPI_Request request;                                                \
        is_blocking ? blocking(__VA_ARGS__, all)                            \
                    : immediate(__VA_ARGS__, all, &request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE); \
    })

/* What a rank with `room` must get if it is sent `count`. */
static int class_for(int count, int room) {
    return count > room ? MPI_ERR_TRUNCATE : count < room ? MPI_ERR_NOT_SAME : MPI_SUCCESS;
}

static void disagree(int at_root, int elsewhere) {
    int count = me == 0 ? at_root : elsewhere;
    int class = ASK(MPI_Error_class, CALL(MPI_Bcast, MPI_Ibcast, to, count, MPI_INT, 0));
    /* A rank further down the tree only learns that it has not got the data. */
    if (me < 2) CHECK(class == class_for(at_root, count));
    else CHECK(class != MPI_SUCCESS || count == 0);

    class = ASK(MPI_Error_class, CALL(MPI_Gather, MPI_Igather, from, count, MPI_INT, to, count, MPI_INT, 0));
    CHECK(class == (me == 0 ? class_for(elsewhere, at_root) : MPI_SUCCESS));
    class = ASK(MPI_Error_class, CALL(MPI_Scatter, MPI_Iscatter, from, count, MPI_INT, to, count, MPI_INT, 0));
    CHECK(class == class_for(at_root, count));
    if (is_blocking) return;
    CHECK(CALL(MPI_Allgather, MPI_Iallgather, from, count, MPI_INT, to, count, MPI_INT) != MPI_SUCCESS);
    CHECK(CALL(MPI_Alltoall, MPI_Ialltoall, from, count, MPI_INT, to, count, MPI_INT) != MPI_SUCCESS);
}

static void varied_blocks(void) {
    int rooms[MOST], places[MOST];
    for (int rank = 0; rank < ranks; rank++) rooms[rank] = 2, places[rank] = 2 * rank;
    from[0] = me;
    OK(CALL(MPI_Gatherv, MPI_Igatherv, from, 1, MPI_INT, to, rooms, places, MPI_INT, 0));
    CHECK(me > 0 || to[2 * (ranks - 1)] == ranks - 1);
    FAILS(BUFFER, "are the same", CALL(MPI_Alltoallv, MPI_Ialltoallv, to, rooms, places, MPI_INT, to, rooms, places, MPI_INT));
    rooms[1] = 0;
    int code = CALL(MPI_Gatherv, MPI_Igatherv, from, 1, MPI_INT, to, rooms, places, MPI_INT, 0);
    CHECK(ASK(MPI_Error_class, code) == (me == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
}

static void test(void) {
    static const int counts[] = {0, 1, ROOM};
    for (is_blocking = 0; is_blocking < 2; is_blocking++) {
        for (int i = 0; i < 9; i++)
            if (i / 3 != i % 3) disagree(counts[i / 3], counts[i % 3]);
        varied_blocks();
        FAILS(TRUNCATE, "8 bytes", CALL(MPI_Allgather, MPI_Iallgather, from, 2, MPI_INT, to, 1, MPI_INT));
        FAILS(TRUNCATE, "8 bytes", CALL(MPI_Alltoall, MPI_Ialltoall, from, 2, MPI_INT, to, 1, MPI_INT));
        FAILS(BUFFER, "are the same", CALL(MPI_Allgather, MPI_Iallgather, to + me, 1, MPI_INT, to, 1, MPI_INT));
        FAILS(BUFFER, "are the same", CALL(MPI_Exscan, MPI_Iexscan, to, to, 1, MPI_INT, MPI_SUM));
        to[0] = me;
        OK(CALL(MPI_Bcast, MPI_Ibcast, to, 1, MPI_INT, 1));
        CHECK(to[0] == 1);
    }
}

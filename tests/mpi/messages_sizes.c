/* Lengths, alignments and layouts. */
#include "messages.h"

enum { GUARD = 4096 };

/* Rank 0 sends and rank 1 sends back, each from and to odd places with guards around. */
static void bounce(char *space, int length, uint64_t *state) {
    int offsets[2];
    for (int side = 0; side < 2; side++) offsets[side] = draw(state, 3) ? draw(state, 128) : 0;
    char *buffer = space + GUARD + offsets[rank];
    for (int sender = 0; sender < 2; sender++) {
        MPI_Status status;
        blank(buffer - GUARD, length + 2 * GUARD);
        if (rank == sender) {
            fill(buffer, length, length + sender);
            MPI_Send(buffer, length, MPI_BYTE, !rank, 1, WORLD);
        } else {
            MPI_Recv(buffer, length + draw(&(uint64_t){*state}, 2) * GUARD, MPI_BYTE, !rank, 1, WORLD, &status);
            CHECK(describes(&status, !rank, 1, length) && holds(buffer, length, length + sender));
        }
        CHECK(is_blank(buffer - GUARD, GUARD) && is_blank(buffer + length, GUARD));
    }
}

SCENARIO(every_length_around_a_threshold_arrives_at_any_alignment, 2) {
    enum { TOP = 4 << 20 };
    char *space = acquire(TOP + 4 * GUARD);
    uint64_t state = 0;
    for (int length = 0; length < 1100; length++) bounce(space, length, &state);
    /* Thresholds are powers of two, or those less a header. */
    for (int power = 2048; power <= 64 << 10; power *= 2)
        for (int length = power - 130; length <= power + 2; length++) bounce(space, length, &state);
    for (int power = 128 << 10; power <= TOP; power *= 2)
        for (int length = power - 1; length <= power + 1; length++) bounce(space, length, &state);
    release(space);
}

/* The engine tries its methods in turn before it settles on one. */
SCENARIO(a_long_run_of_one_length_stays_intact, 2) {
    char *space = acquire(LONGEST + 4 * GUARD);
    uint64_t state = 0;
    EACH_CLASS(length) for (int round = 0; round < (length < LONGEST ? 300 : 40); round++)
        bounce(space, length, &state);
    release(space);
}

static void receive_truncated(int length, int room, bool is_posted) {
    MPI_Request request;
    MPI_Status status;
    char *buffer = acquire(length + GUARD);
    blank(buffer, length + GUARD);
    if (is_posted) MPI_Irecv(buffer, room, MPI_BYTE, 0, 1, WORLD, &request);
    meet();
    if (!is_posted) MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
    int code = is_posted ? MPI_Wait(&request, &status) : MPI_Recv(buffer, room, MPI_BYTE, 0, 1, WORLD, &status);
    CHECK(class_of(code) == MPI_ERR_TRUNCATE && status.MPI_SOURCE == 0 && status.MPI_TAG == 1);
    receive_filled(length, 0, 2);
    CHECK(is_blank(buffer + room, length + GUARD - room));
    release(buffer);
}

SCENARIO(a_truncated_receive_stays_in_its_buffer_and_the_next_works, 2) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EACH_CLASS(length) for (int is_posted = 0; is_posted < 2; is_posted++) {
        int rooms[] = {0, 1, 100, 20000, length / 2, length - 1};
        for (int choice = 0; choice < LENGTH(rooms); choice++) {
            if (rooms[choice] < 0 || rooms[choice] >= length) continue;
            if (rank == 1) receive_truncated(length, rooms[choice], is_posted);
            else meet(), send_filled(length, 1, 1), send_filled(length, 1, 2);
        }
    }
}

SCENARIO(scattered_data_goes_to_and_from_plain_data, 2) {
    static const int BLOCKS[] = {1, 8, 13, 5000};
    EACH_CLASS(most) for (int choice = 0; choice < LENGTH(BLOCKS); choice++) for (int sides = 1; sides < 4; sides++) {
        int block = BLOCKS[choice], count = most / block, length = count * block;
        int stride = sides >> rank & 1 ? block + 1 + rank : block;
        MPI_Datatype type;
        MPI_Type_vector(count, block, stride, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        char *plain = filled(length, sides), *expected = acquire(count * stride), *buffer = acquire(count * stride);
        blank(expected, count * stride), blank(buffer, count * stride);
        for (int at = 0; at < count; at++) memcpy(expected + at * stride, plain + at * block, block);
        MPI_Request request;
        if (rank == 0) MPI_Isend(expected, 1, type, 1, 1, WORLD, &request);
        else MPI_Irecv(buffer, 1, type, 0, 1, WORLD, &request);
        MPI_Type_free(&type);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(rank == 0 || !memcmp(buffer, expected, count * stride));
        release(plain), release(expected), release(buffer);
    }
}

SPECIAL(a_message_passes_4_gib) {
    /* Most of the sender's pages stay untouched, which saves their memory. The step is odd to show any shift. */
    const MPI_Count length = (1LL << 32) + (3 << 20) + 5, step = (1 << 22) + 4099;
    enum { MARK = 64 };
    static const char ZEROS[1 << 23];
    char *buffer = acquire(length + GUARD);
    if (rank == 0) {
        for (MPI_Count at = length - MARK; at >= 0; at -= step) fill(buffer + at, MARK, at / step);
        MPI_Send_c(buffer, length, MPI_BYTE, 1, 1, WORLD);
    } else {
        MPI_Status status;
        MPI_Count count;
        blank(buffer, length + GUARD);
        MPI_Recv_c(buffer, length + GUARD, MPI_BYTE, 0, 1, WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &count);
        CHECK(count == length && is_blank(buffer + length, GUARD));
        for (MPI_Count at = length - MARK; at >= 0; at -= step) {
            MPI_Count gap = at < step ? at : step - MARK;
            CHECK(holds(buffer + at, MARK, at / step) && !memcmp(buffer + at - gap, ZEROS, gap));
        }
    }
    release(buffer);
}

/* Which message goes to which receive, compared with plain lists. */
#include "messages.h"

enum { MESSAGES = 200, TAGS = 5 };

/* What one rank sends to rank 0. Every rank can work it out. */
typedef struct {
    int tag[MESSAGES], length[MESSAGES];
    bool is_taken[MESSAGES];
} Script;

static Script script_of(int sender) {
    Script script = {0};
    uint64_t state = sender;
    for (int number = 0; number < MESSAGES; number++) {
        script.tag[number] = draw(&state, TAGS);
        script.length[number] = draw_length(&state);
    }
    return script;
}

static int seed_of(int sender, int number) { return sender * MESSAGES + number; }

/* Starts every send of this rank's script, calls `between`, and waits for them. */
static void play(void (*between)(void)) {
    Script script = script_of(rank);
    MPI_Request requests[MESSAGES];
    MPI_Status statuses[MESSAGES];
    char *buffers[MESSAGES];
    for (int number = 0; number < MESSAGES; number++) {
        buffers[number] = filled(script.length[number], seed_of(rank, number));
        (number % 7 ? MPI_Isend : MPI_Issend)(buffers[number], script.length[number], MPI_BYTE, 0, script.tag[number],
                                              WORLD, &requests[number]);
    }
    if (between) between();
    MPI_Waitall(MESSAGES, requests, statuses);
    for (int number = 0; number < MESSAGES; number++) release(buffers[number]);
}

/* Checks that a message is its sender's earliest that `tag` admits, and crosses it off. */
static void cross_off(Script *script, int tag, const MPI_Status *status, const char *buffer) {
    int number = 0, sender = status->MPI_SOURCE;
    while (script->is_taken[number] || (tag != MPI_ANY_TAG && tag != script->tag[number])) CHECK(++number < MESSAGES);
    CHECK(describes(status, sender, script->tag[number], script->length[number]));
    CHECK(holds(buffer, script->length[number], seed_of(sender, number)));
    script->is_taken[number] = true;
}

SCENARIO(short_messages_never_overtake_long_ones, 2) {
    for (int is_late = 0; is_late < 2; is_late++) {
        if (rank == 1) {
            play(is_late ? meet : NULL);
            continue;
        }
        Script script = script_of(1);
        char *buffer = acquire(LONGEST);
        if (is_late) meet();
        for (int number = 0; number < MESSAGES; number++) {
            MPI_Status status;
            MPI_Recv(buffer, LONGEST, MPI_BYTE, 1, MPI_ANY_TAG, WORLD, &status);
            cross_off(&script, MPI_ANY_TAG, &status, buffer);
        }
        release(buffer);
    }
}

typedef void Receiver(char *buffer, int source, int tag, MPI_Status *status);

/* Rank 0 asks for the others' messages in a random order, with random wildcards. */
static void pick_at_random(Receiver *receive) {
    if (rank > 0) return play(NULL);
    Script scripts[ranks];
    for (int sender = 1; sender < ranks; sender++) scripts[sender] = script_of(sender);
    char *buffer = acquire(LONGEST);
    uint64_t state = 0;
    for (int left = (ranks - 1) * MESSAGES; left > 0; left--) {
        int sender, number;
        do sender = 1 + draw(&state, ranks - 1), number = draw(&state, MESSAGES);
        while (scripts[sender].is_taken[number]);
        int source = draw(&state, 2) ? sender : MPI_ANY_SOURCE;
        int tag = draw(&state, 3) ? scripts[sender].tag[number] : MPI_ANY_TAG;
        MPI_Status status;
        receive(buffer, source, tag, &status);
        CHECK(status.MPI_SOURCE > 0 && status.MPI_SOURCE < ranks);
        CHECK(source == MPI_ANY_SOURCE || source == status.MPI_SOURCE);
        cross_off(&scripts[status.MPI_SOURCE], tag, &status, buffer);
    }
    int is_there;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &is_there, MPI_STATUS_IGNORE);
    CHECK(!is_there);
    release(buffer);
}

static void plainly(char *buffer, int source, int tag, MPI_Status *status) {
    MPI_Recv(buffer, LONGEST, MPI_BYTE, source, tag, WORLD, status);
}

static void after_a_probe(char *buffer, int source, int tag, MPI_Status *status) {
    int length, is_there = false;
    MPI_Status received;
    if (tag % 2) MPI_Probe(source, tag, WORLD, status);
    else while (!is_there) MPI_Iprobe(source, tag, WORLD, &is_there, status);
    MPI_Get_count(status, MPI_BYTE, &length);
    MPI_Recv(buffer, length, MPI_BYTE, status->MPI_SOURCE, status->MPI_TAG, WORLD, &received);
    CHECK(describes(&received, status->MPI_SOURCE, status->MPI_TAG, length));
}

static void after_a_matched_probe(char *buffer, int source, int tag, MPI_Status *status) {
    int length, is_there = false;
    MPI_Status received;
    MPI_Message message;
    MPI_Request request;
    if (tag % 2) MPI_Mprobe(source, tag, WORLD, &message, status);
    else while (!is_there) MPI_Improbe(source, tag, WORLD, &is_there, &message, status);
    MPI_Get_count(status, MPI_BYTE, &length);
    if (length % 2) MPI_Mrecv(buffer, length, MPI_BYTE, &message, &received);
    else MPI_Imrecv(buffer, length, MPI_BYTE, &message, &request), MPI_Wait(&request, &received);
    CHECK(message == MPI_MESSAGE_NULL && describes(&received, status->MPI_SOURCE, status->MPI_TAG, length));
}

SCENARIO(a_receive_takes_the_earliest_message_that_fits, 4) { pick_at_random(plainly); }

SCENARIO(a_probe_shows_the_earliest_message_that_fits, 3) { pick_at_random(after_a_probe); }

SCENARIO(a_matched_probe_takes_the_earliest_message_that_fits, 3) { pick_at_random(after_a_matched_probe); }

SCENARIO(a_message_goes_to_the_earliest_receive_that_fits, 2) {
    /* Both ranks work out which receive each message must get. The other receives are cancelled. */
    int tags[MESSAGES], sent_tags[MESSAGES], lengths[MESSAGES] = {0}, takers[MESSAGES], sent = 0;
    uint64_t state = 0;
    for (int post = 0; post < MESSAGES; post++) {
        tags[post] = draw(&state, 4) ? draw(&state, TAGS) : MPI_ANY_TAG;
        sent_tags[post] = -1;
    }
    for (int attempt = 0; attempt < MESSAGES * 3 / 4; attempt++) {
        int tag = draw(&state, TAGS), post = 0;
        while (post < MESSAGES && (sent_tags[post] >= 0 || (tags[post] != MPI_ANY_TAG && tags[post] != tag))) post++;
        if (post < MESSAGES) sent_tags[post] = tag, lengths[post] = draw_length(&state), takers[sent++] = post;
    }
    if (rank == 1) {
        MPI_Barrier(WORLD);
        for (int number = 0; number < sent; number++)
            send_filled(lengths[takers[number]], 0, sent_tags[takers[number]]);
        return;
    }
    MPI_Request requests[MESSAGES];
    char *buffers[MESSAGES];
    for (int post = 0; post < MESSAGES; post++) {
        buffers[post] = acquire(lengths[post]);
        int source = draw(&state, 2) ? 1 : MPI_ANY_SOURCE;
        MPI_Irecv(buffers[post], lengths[post], MPI_BYTE, source, tags[post], WORLD, &requests[post]);
    }
    MPI_Barrier(WORLD);
    for (int post = 0; post < MESSAGES; post++) {
        MPI_Status status;
        int tag = sent_tags[post];
        if (tag < 0) MPI_Cancel(&requests[post]);
        MPI_Wait(&requests[post], &status);
        CHECK(tag < 0 || (describes(&status, 1, tag, lengths[post]) && holds(buffers[post], lengths[post], tag)));
        release(buffers[post]);
    }
}

SCENARIO(a_matched_message_is_hidden_from_other_receives, 2) {
    EACH_CLASS(length) {
        char *buffer = filled(length, rank ? 8 : 9);
        if (rank == 0) {
            MPI_Request request;
            MPI_Isend(buffer, length, MPI_BYTE, 1, 1, WORLD, &request);
            send_filled(length / 2, 1, 1);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            MPI_Message message;
            MPI_Mprobe(0, 1, WORLD, &message, MPI_STATUS_IGNORE);
            receive_filled(length / 2, 0, 1);
            MPI_Mrecv(buffer, length, MPI_BYTE, &message, MPI_STATUS_IGNORE);
            CHECK(holds(buffer, length, 9));
        }
        release(buffer);
    }
}

SCENARIO(communicators_keep_their_messages_apart, 2) {
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    EACH_CLASS(length) {
        MPI_Request request;
        char *out = filled(length, 9), *in = acquire(length);
        MPI_Isend(out, length, MPI_BYTE, !rank, 1, other, &request);
        if (rank == 0) send_filled(length, 1, 1);
        else receive_filled(length, 0, 1);
        MPI_Recv(in, length, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, other, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(holds(in, length, 9));
        release(in), release(out);
    }
    MPI_Comm_free(&other);
}

static bool is_cancelled(MPI_Request *request) {
    int cancelled;
    MPI_Status status;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

SCENARIO(a_cancelled_receive_takes_nothing_and_a_matched_one_everything, 2) {
    EACH_CLASS(length) {
        if (rank == 0) {
            meet();
            send_filled(length, 1, 1), send_filled(length, 1, 2);
            continue;
        }
        MPI_Request request;
        char *buffer = acquire(length);
        blank(buffer, length);
        MPI_Irecv(buffer, length, MPI_BYTE, length % 2 ? 0 : MPI_ANY_SOURCE, 1, WORLD, &request);
        CHECK(is_cancelled(&request));
        meet();
        receive_filled(length, 0, 1);
        CHECK(is_blank(buffer, length));

        MPI_Probe(0, 2, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(buffer, length, MPI_BYTE, 0, 2, WORLD, &request);
        if (is_cancelled(&request)) receive_filled(length, 0, 2);
        else CHECK(holds(buffer, length, 2));
        release(buffer);
    }
}

SCENARIO(a_send_is_either_cancelled_or_delivered, 2) {
    EACH_CLASS(length) for (int way = 0; way < 4; way++) {
        bool is_synchronous = way % 2, is_racing = way / 2;
        int is_there, sender_cancelled;
        MPI_Request request = MPI_REQUEST_NULL;
        char *buffer = filled(length, rank ? 0 : 1);
        if (rank == 0) {
            (is_synchronous ? MPI_Issend : MPI_Isend)(buffer, length, MPI_BYTE, 1, 1, WORLD, &request);
            sender_cancelled = is_cancelled(&request);
            CHECK(sender_cancelled || is_racing || !is_synchronous);
            blank(buffer, length);
            MPI_Send(&sender_cancelled, 1, MPI_INT, 1, 2, WORLD);
        } else {
            if (is_racing) MPI_Irecv(buffer, length, MPI_BYTE, 0, 1, WORLD, &request);
            MPI_Recv(&sender_cancelled, 1, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE);
            if (!is_racing) MPI_Irecv(buffer, length, MPI_BYTE, 0, 1, WORLD, &request);
            if (sender_cancelled) CHECK(is_cancelled(&request));
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            CHECK(holds(buffer, length, !sender_cancelled));
            MPI_Iprobe(0, 1, WORLD, &is_there, MPI_STATUS_IGNORE);
            CHECK(!is_there);
        }
        meet();
        release(buffer);
    }
}

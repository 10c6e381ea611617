/* Sessions, alone and beside the world. */
#define OWN_MAIN
#include "objects.h"
#include "programs/scenario.h"
#include <pthread.h>
#include <signal.h>

enum { LONG = 1 << 20, THREADS = 4 };
static char data[LONG];

typedef struct {
    MPI_Session session;
    MPI_Comm comm;
    int rank, size;
} Library;

static Library begin(const char *set, const char *tag) {
    Library library;
    MPI_Group group;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &library.session));
    OK(MPI_Group_from_session_pset(library.session, set, &group));
    OK(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &library.comm));
    OK(MPI_Group_free(&group));
    library.rank = ASK(MPI_Comm_rank, library.comm);
    library.size = ASK(MPI_Comm_size, library.comm);
    return library;
}

static void use(Library library) {
    int sum, *shared, next = (library.rank + 1) % library.size;
    OK(MPI_Allreduce(&library.rank, &sum, 1, MPI_INT, MPI_SUM, library.comm));
    CHECK(sum == library.size * (library.size - 1) / 2);
    OK(MPI_Alloc_mem(LONG, MPI_INFO_NULL, &shared));
    shared[0] = next;
    OK(MPI_Sendrecv_replace(shared, LONG, MPI_BYTE, next, 0, MPI_ANY_SOURCE, 0, library.comm, MPI_STATUS_IGNORE));
    CHECK(shared[0] == library.rank);
    OK(MPI_Free_mem(shared));
}

static void end(Library library) {
    OK(MPI_Comm_free(&library.comm));
    OK(MPI_Session_finalize(&library.session));
    CHECK(library.session == MPI_SESSION_NULL);
}

static void round_of(const char *set, const char *tag) {
    Library library = begin(set, tag);
    use(library);
    end(library);
}

static void *rounds(void *tag) {
    for (int round = 0; round < 10; round++) round_of(round % 2 ? "mpi://SELF" : "mpi://WORLD", tag);
    return NULL;
}

static int heard;
static void hear(MPI_Session *session, int *code, ...) {
    CHECK(*session == MPI_SESSION_NULL);
    heard = *code;
}

static void ask_and_misuse(void) {
    Library library = begin("mpi://world", "questions");
    MPI_Session other, stale;
    MPI_Errhandler handler;
    MPI_Group group;
    MPI_Info info;
    char name[MPI_MAX_PSET_NAME_LEN], size[16];
    int room = 0, flag;
    CHECK(!MPI_Initialized(&flag) && !flag);
    CHECK(ASK(MPI_Session_get_num_psets, library.session, MPI_INFO_NULL) == 2);
    OK(MPI_Session_get_nth_pset(library.session, MPI_INFO_NULL, 0, &room, NULL));
    OK(MPI_Session_get_nth_pset(library.session, MPI_INFO_NULL, 0, &room, name));
    CHECK(room == sizeof "mpi://WORLD" && !strcmp(name, "mpi://WORLD"));
    OK(MPI_Session_get_pset_info(library.session, name, &info));
    sprintf(size, "%d", library.size);
    CHECK(has(info, "mpi_size", size));
    room = 8;
    OK(MPI_Session_get_nth_pset(library.session, MPI_INFO_NULL, 1, &room, name));
    CHECK(room == sizeof "mpi://SELF" && !strcmp(name, "mpi://S"));
    FAILS(ARG, "n is 2", MPI_Session_get_nth_pset(library.session, MPI_INFO_NULL, 2, &room, name));
    FAILS(ARG, "pset_name", MPI_Session_get_nth_pset(library.session, MPI_INFO_NULL, 0, &room, NULL));
    FAILS(ARG, "pset_name", MPI_Group_from_session_pset(library.session, name, &group));

    OK(MPI_Session_create_errhandler(hear, &handler));
    OK(MPI_Info_set(info, "thread_level", "many"));
    FAILS(INFO_VALUE, "thread_level", MPI_Session_init(info, handler, &other));
    CHECK(other == MPI_SESSION_NULL && ASK(MPI_Error_class, heard) == MPI_ERR_INFO_VALUE);
    OK(MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED"));
    OK(MPI_Session_init(info, handler, &other));
    OK(MPI_Session_get_info(other, &info));
    CHECK(has(info, "thread_level", "MPI_THREAD_FUNNELED"));
    stale = other;
    OK(MPI_Session_finalize(&other));

    /* Errors with no session go to the world's handler. */
    OK(MPI_Init(NULL, NULL));
    OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    FAILS(SESSION, "has been freed", MPI_Session_finalize(&stale));
    FAILS(SESSION, "MPI_SESSION_NULL", MPI_Session_get_info(other, &info));
    end(library);
    OK(MPI_Finalize());
}

static void buffer_sends(void) {
    static char room[LONG + MPI_BSEND_OVERHEAD];
    Library library = begin("mpi://SELF", "one"), other = begin("mpi://SELF", "two");
    MPI_Comm part;
    MPI_Request flush;
    void *address;
    int flag;
    OK(MPI_Comm_split(library.comm, 0, 0, &part));
    OK(MPI_Session_attach_buffer(library.session, room, sizeof room));
    FAILS(BUFFER, "no buffer", MPI_Bsend(data, 1, MPI_BYTE, 0, 0, other.comm));
    OK(MPI_Bsend(data, LONG, MPI_BYTE, 0, 0, library.comm));
    FAILS(BUFFER, "do not fit", MPI_Bsend(data, LONG, MPI_BYTE, 0, 0, part));
    OK(MPI_Session_iflush_buffer(library.session, &flush));
    CHECK(!MPI_Test(&flush, &flag, MPI_STATUS_IGNORE) && !flag);
    OK(MPI_Recv(data, LONG, MPI_BYTE, 0, 0, library.comm, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&flush, MPI_STATUS_IGNORE));
    OK(MPI_Session_flush_buffer(library.session));
    CHECK(ASK(MPI_Session_detach_buffer, library.session, &address) == sizeof room && address == room);
    OK(MPI_Comm_free(&part));
    end(other);
    end(library);
}

/* The receiver has ended one session, and is slow to begin the next. */
static void send_between_sessions(void) {
    Library library = begin("mpi://WORLD", "first");
    MPI_Request request;
    end(library);
    usleep(library.rank == 1 ? 600000 : 200000);
    library = begin("mpi://WORLD", "second");
    if (library.rank == 0) {
        memset(data, 7, LONG);
        OK(MPI_Isend(data, LONG, MPI_BYTE, 1, 0, library.comm, &request));
        OK(MPI_Request_free(&request));
    } else {
        OK(MPI_Recv(data, LONG, MPI_BYTE, 0, 0, library.comm, MPI_STATUS_IGNORE));
        CHECK(data[0] == 7 && !memcmp(data, data + 1, LONG - 1));
    }
    end(library);
}

static void stall(int signal) { (void)signal, sleep(1); }

/* Rank 2 loses its CPU within the call, while rank 1 goes on and exits. */
static void free_a_window_slowly(void) {
    Library library = begin("mpi://WORLD", "slow");
    MPI_Win win;
    void *base;
    OK(MPI_Win_allocate(8, 1, MPI_INFO_NULL, library.comm, &base, &win));
    signal(SIGALRM, stall);
    if (library.rank == 2) ualarm(100000, 0);
    if (library.rank != 2) usleep(300000);
    OK(MPI_Win_free(&win));
    end(library);
}

/* Rank 1 exits without freeing a window over its stack. */
static void outlive_a_target(void) {
    Library library = begin("mpi://WORLD", "outlived");
    MPI_Win win;
    int cell = 0, got, code = MPI_SUCCESS;
    OK(MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, library.comm, &win));
    OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    OK(MPI_Win_lock_all(MPI_MODE_NOCHECK, win));
    while (library.rank == 0 && code == MPI_SUCCESS) code = MPI_Get(&got, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
    if (library.rank == 0) FAILS(OTHER, "has exited", code);
    OK(MPI_Win_unlock_all(win));
    end(library);
}

int main(int argc, char **argv) {
    const char *scenario = argc > 1 ? argv[1] : NULL;
    SCENARIOS
    WHEN(questions) ask_and_misuse();
    WHEN(buffers) buffer_sends();
    WHEN(between_sessions) send_between_sessions();
    WHEN(slow_free) free_a_window_slowly();
    WHEN(outlived) outlive_a_target();
    WHEN(around_the_world) {
        round_of("mpi://WORLD", "before");
        Library library = begin("mpi://WORLD", "across");
        OK(MPI_Init(NULL, NULL));
        CHECK(ASK(MPI_Comm_compare, library.comm, MPI_COMM_WORLD) == MPI_CONGRUENT);
        round_of("mpi://WORLD", "during");
        OK(MPI_Finalize());
        use(library);
        end(library);
        round_of("mpi://WORLD", "after");
    }
    WHEN(uneven) {
        OK(MPI_Init(NULL, NULL));
        me = ASK(MPI_Comm_rank, MPI_COMM_WORLD);
        Library library = me % 2 ? begin("mpi://SELF", "odd") : (Library){0};
        OK(MPI_Finalize());
        if (me % 2) end(library);
        for (int round = 0; round < me; round++) round_of("mpi://SELF", "alone");
        round_of("mpi://WORLD", "together");
    }
    WHEN(threads) {
        char *tags[THREADS] = {"a", "b", "c", "d"};
        pthread_t threads[THREADS];
        for (int index = 0; index < THREADS; index++) CHECK(!pthread_create(&threads[index], NULL, rounds, tags[index]));
        for (int index = 0; index < THREADS; index++) CHECK(!pthread_join(threads[index], NULL));
    }
    WHEN(freed_sends) {
        /* Rank 0's reaches a late receiver. Nobody takes those with the other tag. */
        Library library = begin("mpi://WORLD", "freed");
        MPI_Request request;
        for (int tag = library.rank > 0; tag < 2; tag++) {
            if (library.rank == 0) memset(data, 7, LONG);
            OK(MPI_Isend(data, LONG, MPI_BYTE, (library.rank + 1) % library.size, tag, library.comm, &request));
            OK(MPI_Request_free(&request));
        }
        if (library.rank == 1) {
            char *got = malloc(LONG);
            usleep(100000);
            OK(MPI_Recv(got, LONG, MPI_BYTE, 0, 0, library.comm, MPI_STATUS_IGNORE));
            CHECK(got[0] == 7 && !memcmp(got, got + 1, LONG - 1));
        }
        end(library);
    }
    WHEN(unfinalized) ranks = begin("mpi://WORLD", "left").size;
    WHEN(no_world) {
        begin("mpi://WORLD", "only");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    NO_OTHERS;
    return 0;
}

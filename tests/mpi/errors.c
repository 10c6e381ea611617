/* Error codes and error handlers. */
#include "objects.h"

static MPI_Comm heard_on;
static int heard_code;

static void listen(MPI_Comm *comm, int *code, ...) {
    heard_on = *comm;
    heard_code = *code;
}

static void handler_of_an_unfinished_duplicate(void) {
    MPI_Errhandler seen;
    MPI_Request request;
    MPI_Comm comm;
    /* The first rank starts last, so the second one's duplicate cannot be complete. */
    if (me == 0) OK(MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request));
    OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_ABORT));
    if (me == 1) OK(MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Comm_get_errhandler(comm, &seen));
    CHECK(seen == MPI_ERRORS_ABORT);
    OK(MPI_Comm_free(&comm));
}

static void handlers(void) {
    MPI_Errhandler handler, saved, seen;
    MPI_Comm comm, child;
    OK(MPI_Comm_create_errhandler(listen, &handler));
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    OK(MPI_Comm_set_errhandler(comm, saved = handler));
    OK(MPI_Errhandler_free(&handler));
    OK(MPI_Comm_split(comm, 0, 0, &child));
    OK(MPI_Comm_free(&comm));
    CHECK(MPI_Comm_size(child, NULL) == heard_code && heard_on == child);
    FAILS(ARG, "MPI_Comm_size: size is a null pointer", heard_code);
    OK(MPI_Comm_call_errhandler(child, MPI_ERR_IO));
    CHECK(heard_code == MPI_ERR_IO);

    /* An error with no communicator goes to MPI_COMM_SELF, once that has a handler. */
    FAILS(COMM, "comm is MPI_COMM_NULL", MPI_Comm_free(&comm));
    CHECK(heard_on == child);
    OK(MPI_Comm_get_errhandler(child, &seen));
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, seen));
    FAILS(COMM, "comm is MPI_COMM_NULL", MPI_Comm_free(&comm));
    CHECK(heard_on == MPI_COMM_SELF && seen == saved);

    OK(MPI_Errhandler_free(&seen));
    OK(MPI_Comm_free(&child));
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    FAILS(ERRHANDLER, "has been freed", MPI_Comm_set_errhandler(MPI_COMM_WORLD, saved));
    FAILS(ERRHANDLER, "MPI_ERRHANDLER_NULL", MPI_Comm_set_errhandler(MPI_COMM_WORLD, seen));
}

static void codes(void) {
    int class, code, *last;
    for (class = MPI_SUCCESS; class <= MPI_ERR_ABI; class++) {
        /* MPICH leaves one number out. */
        CHECK(class == 54 || is_error(class, class, " "));
    }
    /* An old code keeps its class, though not its message. */
    code = MPI_Comm_size(MPI_COMM_NULL, &class);
    for (int round = 0; round < 1000; round++) FAILS(ARG, "rank is a null", MPI_Comm_rank(MPI_COMM_WORLD, NULL));
    FAILS(COMM, "a communicator is wrong", code);
    FAILS(ARG, "errorcode (-5)", MPI_Error_class(-5, &class));

    OK(MPI_Add_error_class(&class));
    code = ASK(MPI_Add_error_code, class);
    OK(MPI_Add_error_string(code, "our own"));
    CHECK(class > MPI_ERR_LASTCODE && is_error(code, class, "our own") && is_error(class, class, ""));
    CHECK(ASK(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last) && *last == class);
    FAILS(IO, "", ASK(MPI_Add_error_code, MPI_ERR_IO));
    FAILS(ARG, "not one that the program added", MPI_Add_error_string(MPI_ERR_IO, "x"));
    FAILS(OTHER, "still has codes", MPI_Remove_error_class(class));
    FAILS(OTHER, "still has a string", MPI_Remove_error_code(code));
    OK(MPI_Remove_error_string(code));
    OK(MPI_Remove_error_code(code));
    OK(MPI_Remove_error_class(class));
    CHECK(ASK(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last) && *last == MPI_ERR_LASTCODE);
}

static void test(void) {
    handler_of_an_unfinished_duplicate();
    handlers();
    codes();
}

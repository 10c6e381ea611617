/* The tool interface, before, during and after MPI, on two ranks. */
#define OWN_MAIN
#include "objects.h"

#define REFUSES(code, call) CHECK((call) == MPI_T_ERR_##code)

static MPI_T_pvar_session session;

static MPI_T_cvar_handle control(const char *name) {
    MPI_T_cvar_handle handle;
    CHECK(ASK(MPI_T_cvar_handle_alloc, ASK(MPI_T_cvar_get_index, name), NULL, &handle) == 1);
    return handle;
}

static MPI_Count setting(MPI_T_cvar_handle handle) {
    MPI_Count value;
    OK(MPI_T_cvar_read(handle, &value));
    return value;
}

static MPI_T_pvar_handle meter(const char *name, int class) {
    MPI_T_pvar_handle handle;
    CHECK(ASK(MPI_T_pvar_handle_alloc, session, ASK(MPI_T_pvar_get_index, name, class), NULL, &handle) == 1);
    return handle;
}

static unsigned long long reading(MPI_T_pvar_handle handle) {
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static void to_myself(int messages, int len) {
    static char from[1000], to[1000];
    while (messages--) OK(MPI_Sendrecv(from, len, MPI_BYTE, 0, 0, to, len, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
}

static int completes_unmatched(int len) {
    static char from[10000], to[10000];
    MPI_Request request;
    int flag;
    OK(MPI_Isend(from, len, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request));
    OK(MPI_Test(&request, &flag, MPI_STATUS_IGNORE));
    OK(MPI_Recv(to, len, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    return flag;
}

static void catalogue(void) {
    char name[64];
    int len = sizeof name, scope, value, counts[3], found[3] = {0}, indices[2] = {-1, -1};
    MPI_Datatype type;
    MPI_T_enum choices;
    OK(MPI_T_cvar_get_info(ASK(MPI_T_cvar_get_index, "RUSHMEM_COPY"), name, &len, 0, &type, &choices, 0, 0, 0, &scope));
    CHECK(len == sizeof "RUSHMEM_COPY" && type == MPI_INT && scope == MPI_T_SCOPE_READONLY);
    OK(MPI_T_cvar_read(control(name), &value));
    REFUSES(CVAR_SET_NEVER, MPI_T_cvar_write(control(name), &value));
    len = 3;
    OK(MPI_T_enum_get_item(choices, value, &value, name, &len));
    CHECK(!strcmp(name, "ri") && len == 3);
    OK(MPI_T_enum_get_info(choices, &value, NULL, NULL));
    REFUSES(INVALID_INDEX, MPI_T_enum_get_item(choices, value, &value, name, &len));
    REFUSES(INVALID_HANDLE, MPI_T_enum_get_info(MPI_T_ENUM_NULL, &value, NULL, NULL));

    int categories;
    OK(MPI_T_category_get_num(&categories));
    for (int index = 0; index < categories; index++) {
        len = sizeof name;
        OK(MPI_T_category_get_info(index, name, &len, NULL, NULL, &counts[0], &counts[1], &counts[2]));
        CHECK(ASK(MPI_T_category_get_index, name) == index && ASK(MPI_T_category_get_num_events, index) == 0);
        for (int kind = 0; kind < 3; kind++) found[kind] += counts[kind];
    }
    CHECK(!MPI_T_cvar_get_num(&value) && value == found[0] && !MPI_T_pvar_get_num(&value) && value == found[1]);
    CHECK(found[2] == categories - 1);
    OK(MPI_T_category_get_pvars(ASK(MPI_T_category_get_index, "traffic"), 1, indices));
    CHECK(indices[0] == 0 && indices[1] == -1);
    REFUSES(INVALID_INDEX, MPI_T_category_get_cvars(categories, 1, indices));
    REFUSES(INVALID_NAME, MPI_T_pvar_get_index("ring_bytes", MPI_T_PVAR_CLASS_TIMER, &value));
    REFUSES(INVALID, MPI_T_cvar_get_num(NULL));
    CHECK(!MPI_T_event_get_num(&value) && value == 0);
    REFUSES(INVALID_INDEX, MPI_T_event_handle_alloc(0, NULL, MPI_INFO_NULL, &(MPI_T_event_registration){0}));
}

int main(void) {
    int flag;
    unsigned long long value = 40;
    REFUSES(NOT_INITIALIZED, MPI_T_cvar_get_num(&flag));
    CHECK(ASK(MPI_T_init_thread, MPI_THREAD_MULTIPLE) == MPI_THREAD_MULTIPLE);
    catalogue();
    MPI_T_cvar_handle limit = control("RUSHMEM_EAGER_LIMIT"), copies = control("RUSHMEM_KNEM_COPIES"), stale = copies;
    CHECK(setting(limit) == 2048);
    OK(MPI_T_cvar_write(limit, &(MPI_Count){5000}));
    OK(MPI_T_cvar_write(copies, &(MPI_Count){3}));
    REFUSES(INVALID, MPI_T_cvar_write(limit, &(MPI_Count){-1}));
    OK(MPI_T_cvar_write(control("RUSHMEM_STATS"), &(int){1}));
    OK(MPI_T_pvar_session_create(&session));
    MPI_T_pvar_handle count = meter("inline_messages", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle bytes = meter("ring_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    MPI_T_pvar_handle waiting = meter("unmatched_messages", MPI_T_PVAR_CLASS_LEVEL);

    OK(MPI_Init(NULL, NULL));
    CHECK(setting(limit) == 5000 && setting(copies) == 3 && completes_unmatched(5000) && !completes_unmatched(5001));
    OK(MPI_T_cvar_write(limit, &(MPI_Count){10000}));
    CHECK(completes_unmatched(5001));
    REFUSES(CVAR_SET_NEVER, MPI_T_cvar_write(copies, &(MPI_Count){4}));
    OK(MPI_T_cvar_handle_free(&copies));
    CHECK(copies == MPI_T_CVAR_HANDLE_NULL);
    REFUSES(INVALID_HANDLE, MPI_T_cvar_read(stale, &value));

    CHECK(reading(bytes) == 0);
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    to_myself(3, 8), to_myself(2, 1000);
    CHECK(reading(count) == 3 && reading(bytes) == 2000);
    OK(MPI_T_pvar_stop(session, count));
    OK(MPI_T_pvar_write(session, bytes, &value));
    to_myself(3, 8), to_myself(1, 1000);
    CHECK(reading(count) == 3 && !MPI_T_pvar_readreset(session, bytes, &value) && value == 1040 && reading(bytes) == 0);
    OK(MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF));
    OK(MPI_Probe(0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    CHECK(reading(waiting) == 1);
    OK(MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    CHECK(reading(waiting) == 0);
    REFUSES(PVAR_NO_STARTSTOP, MPI_T_pvar_stop(session, waiting));
    REFUSES(PVAR_NO_WRITE, MPI_T_pvar_reset(session, waiting));
    REFUSES(INVALID_HANDLE, MPI_T_pvar_read(session, MPI_T_PVAR_ALL_HANDLES, &value));
    REFUSES(INVALID_SESSION, MPI_T_pvar_read(MPI_T_PVAR_SESSION_NULL, count, &value));
    to_myself(1, 500);

#ifndef MPI_ABI_VERSION
    MPI_Status status = {.MPI_SOURCE = 1, .MPI_TAG = 2, .MPI_ERROR = 3}, copy;
    MPI_Fint old[2][MPI_F_STATUS_SIZE];
    MPI_F08_status modern[2];
    OK(MPI_Status_set_elements_c(&status, MPI_BYTE, 1LL << 40));
    CHECK(!MPI_Status_c2f(&status, old[0]) && !MPI_Status_f2f08(old[0], &modern[0]) && !MPI_Status_f082c(&modern[0], &copy));
    CHECK(!MPI_Status_c2f08(&copy, &modern[1]) && !MPI_Status_f082f(&modern[1], old[1]));
    memset(&copy, 0, sizeof copy);
    CHECK(!MPI_Status_f2c(old[1], &copy) && !memcmp(&copy, &status, sizeof copy));
    CHECK(old[1][MPI_F_TAG] == 2 && modern[1].MPI_ERROR == 3);
    OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    FAILS(ARG, "MPI_STATUS_IGNORE", MPI_Status_c2f(MPI_STATUS_IGNORE, old[0]));
    FAILS(ARG, "f_status", MPI_Status_f2c(NULL, &copy));
#endif

    OK(MPI_Finalize());
    CHECK(reading(bytes) == 500);
    OK(MPI_T_pvar_handle_free(session, &bytes));
    OK(MPI_T_finalize());
    REFUSES(NOT_INITIALIZED, MPI_T_finalize());
    ASK(MPI_T_init_thread, MPI_THREAD_SINGLE);
    REFUSES(INVALID_SESSION, MPI_T_pvar_session_free(&session));
    return MPI_T_finalize();
}

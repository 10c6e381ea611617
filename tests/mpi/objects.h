/* What the tests of MPI's objects share. Each defines `test`, which runs with errors returned. */
#ifndef OBJECTS_H
#define OBJECTS_H

#include "check.h"
#include <mpi.h>
#include <string.h>

static __attribute__((unused)) int me, ranks;

#define OK(call) CHECK((call) == MPI_SUCCESS)
/* The call fails with this class, and its message has these words. */
#define FAILS(class, words, call) CHECK(is_error(call, MPI_ERR_##class, words))
/* The int that a function stores through its last parameter. */
#define ASK(function, ...)                  \
    ({                                      \
        int answer = -99;                   \
        OK(function(__VA_ARGS__, &answer)); \
        answer;                             \
    })

static inline int is_error(int code, int class, const char *words) {
    char text[MPI_MAX_ERROR_STRING];
    int length = ASK(MPI_Error_string, code, text);
    if (ASK(MPI_Error_class, code) == class && length == (int)strlen(text) && strstr(text, words)) return 1;
    fprintf(stderr, "class %d: %s\n", ASK(MPI_Error_class, code), text);
    return 0;
}

static inline int has(MPI_Info info, const char *key, const char *expected) {
    char value[MPI_MAX_INFO_VAL + 1];
    int room = sizeof value;
    return ASK(MPI_Info_get_string, info, key, &room, value) && strcmp(value, expected) == 0;
}

/* The world's rank of a group's member. */
static inline int in_world(MPI_Group group, int rank) {
    MPI_Group world;
    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    rank = ASK(MPI_Group_translate_ranks, group, 1, &rank, world);
    OK(MPI_Group_free(&world));
    return rank;
}

#ifndef OWN_MAIN
static void test(void);

int main(int argc, char **argv) {
    OK(MPI_Init(&argc, &argv));
    me = ASK(MPI_Comm_rank, MPI_COMM_WORLD);
    ranks = ASK(MPI_Comm_size, MPI_COMM_WORLD);
    OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    test();
    return MPI_Finalize();
}
#endif

#endif

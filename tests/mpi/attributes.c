/* Attributes and their callbacks. */
#include "objects.h"

static char deleted[32];
static int verdict = MPI_SUCCESS;

static int copy_rest(MPI_Comm comm, int key, void *state, void *value, void *copy, int *flag) {
    char *own;
    CHECK(state == deleted && ASK(MPI_Comm_get_attr, comm, key, &own) && own == value);
    *(char **)copy = own + 1;
    *flag = 1;
    return verdict;
}

static int note_deletion(MPI_Comm comm, int key, void *value, void *state) {
    CHECK(key != MPI_KEYVAL_INVALID && ASK(MPI_Comm_size, comm) > 0);
    if (verdict == MPI_SUCCESS) strncat(state, value, 1);
    return verdict;
}

static int make_key(MPI_Comm_copy_attr_function *copy) {
    int key;
    OK(MPI_Comm_create_keyval(copy, note_deletion, &key, deleted));
    return key;
}

static int were_deleted(const char *letters) {
    int is_same = strcmp(deleted, letters) == 0;
    *deleted = 0;
    return is_same;
}

static void check_finalization(void) { CHECK(were_deleted("yxw")); }

static void test(void) {
    int rest = make_key(copy_rest), same = make_key(MPI_COMM_DUP_FN), none = make_key(MPI_COMM_NULL_COPY_FN), key;
    MPI_Comm comm, copy;
    char *value;
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    OK(MPI_Comm_set_attr(comm, same, "o"));
    OK(MPI_Attr_put(comm, same, "s"));
    OK(MPI_Comm_set_attr(comm, rest, "ab"));
    OK(MPI_Comm_set_attr(comm, none, "n"));
    CHECK(were_deleted("o"));
    OK(MPI_Comm_dup(comm, &copy));
    CHECK(!ASK(MPI_Attr_get, copy, none, &value) && ASK(MPI_Comm_get_attr, copy, rest, &value) && *value == 'b');
    OK(MPI_Comm_free(&copy));
    CHECK(were_deleted("bs"));

    verdict = MPI_ERR_OTHER;
    CHECK(MPI_Comm_dup(comm, &copy) == MPI_ERR_OTHER && copy == MPI_COMM_NULL);
    CHECK(MPI_Comm_delete_attr(comm, none) == MPI_ERR_OTHER && MPI_Comm_free(&comm) == MPI_ERR_OTHER);
    verdict = MPI_SUCCESS;

    /* A freed key lasts as long as its attributes. */
    key = rest;
    OK(MPI_Comm_free_keyval(&key));
    CHECK(key == MPI_KEYVAL_INVALID && ASK(MPI_Comm_get_attr, comm, rest, &value));
    OK(MPI_Comm_free(&comm));
    CHECK(were_deleted("nas"));
    FAILS(KEYVAL, "has been freed", MPI_Comm_set_attr(MPI_COMM_WORLD, rest, NULL));
    FAILS(KEYVAL, "MPI_KEYVAL_INVALID", MPI_Comm_free_keyval(&key));
    FAILS(KEYVAL, "not a key that the program made", MPI_Comm_delete_attr(MPI_COMM_WORLD, MPI_TAG_UB));
    OK(MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL));
    FAILS(KEYVAL, "another kind", MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL));

    OK(MPI_Comm_set_attr(MPI_COMM_WORLD, same, "w"));
    OK(MPI_Comm_set_attr(MPI_COMM_SELF, none, "x"));
    OK(MPI_Comm_set_attr(MPI_COMM_SELF, same, "y"));
    atexit(check_finalization);
}

/* Info objects, and facts about the library. */
#include "objects.h"
#include <limits.h>
#include <unistd.h>

static void keys_and_values(void) {
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_VAL + 2] = "";
    int length = 0;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "b", "old"));
    OK(MPI_Info_set(info, "a", "apple"));
    OK(MPI_Info_set(info, "b", "new"));
    OK(MPI_Info_dup(info, &copy));
    OK(MPI_Info_delete(info, "b"));
    CHECK(ASK(MPI_Info_get_nkeys, info) == 1 && has(copy, "b", "new") && !has(info, "b", "new"));
    OK(MPI_Info_get_nthkey(copy, 1, text));
    CHECK(strcmp(text, "a") == 0);
    CHECK(ASK(MPI_Info_get_string, info, "a", &length, NULL) && length == 6);
    length = 3;
    CHECK(ASK(MPI_Info_get_string, info, "a", &length, text) && length == 6 && strcmp(text, "ap") == 0);
    CHECK(ASK(MPI_Info_get, info, "a", 3, text) && strcmp(text, "app") == 0);
    CHECK(ASK(MPI_Info_get_valuelen, info, "a", &length) && length == 5);

    FAILS(INFO_NOKEY, "\"b\" is not in info", MPI_Info_delete(info, "b"));
    FAILS(ARG, "n is 1", MPI_Info_get_nthkey(info, 1, text));
    FAILS(INFO_KEY, "key is empty", MPI_Info_set(info, "", "x"));
    memset(text, 'x', sizeof text - 1);
    FAILS(INFO_KEY, "key is longer", MPI_Info_set(info, text, "x"));
    FAILS(INFO_VALUE, "value is longer", MPI_Info_set(info, "x", text));
    OK(MPI_Info_free(&info));
    FAILS(INFO, "info is MPI_INFO_NULL", MPI_Info_set(info, "x", "x"));
    info = MPI_INFO_ENV;
    FAILS(INFO, "cannot be freed", MPI_Info_free(&info));
}

static void facts(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING], host[256] = "";
    int major, *value, truth[2];
    MPI_Info info;
    CHECK(ASK(MPI_Get_version, &major) == MPI_SUBVERSION && major == MPI_VERSION);
    CHECK(ASK(MPI_Get_library_version, text) > 0 && strncmp(text, "rushmem ", 8) == 0);
    gethostname(host, sizeof host);
    CHECK(ASK(MPI_Get_processor_name, text) == (int)strlen(host) && strcmp(text, host) == 0);
    sprintf(text, "%d", ranks);
    CHECK(has(MPI_INFO_ENV, "host", host) && has(MPI_INFO_ENV, "maxprocs", text));
    CHECK(ASK(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, &value) && *value == INT_MAX);
    CHECK(ASK(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_IO, &value) && *value == MPI_ANY_SOURCE);
    CHECK(ASK(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_APPNUM, &value) && *value == 0);
    CHECK(MPI_Aint_diff(MPI_Aint_add(1L << 40, 7), 2) == (1L << 40) + 5);
    double start = MPI_Wtime();
    usleep(2000);
    CHECK(MPI_Wtime() - start >= 0.002 && MPI_Wtick() > 0);

    OK(MPI_Abi_get_info(&info));
    CHECK(has(info, "mpi_count_size", "8"));
    OK(MPI_Abi_get_fortran_info(&info));
#ifdef MPI_ABI_VERSION
    CHECK(ASK(MPI_Abi_get_version, &major) == 0 && major == 1 && has(info, "mpi_integer_size", "4"));
#else
    CHECK(ASK(MPI_Abi_get_version, &major) == -1 && major == -1 && info == MPI_INFO_NULL);
#endif
    FAILS(ABI, "fixed", MPI_Abi_set_fortran_info(info));
    CHECK(ASK(MPI_Abi_get_fortran_booleans, 4, &truth[1], &truth[0]) && truth[1] == 1 && truth[0] == 0);
}

static void test(void) {
    keys_and_values();
    facts();
}

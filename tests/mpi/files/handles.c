/* Opening, sizes, hints, file pointers, and mistakes. */
#include "files.h"

#define OPEN(name, amode) MPI_File_open(MPI_COMM_WORLD, name, amode, MPI_INFO_NULL, &file)
#define VIEW(start, etype, filetype) MPI_File_set_view(file, start, etype, filetype, "native", MPI_INFO_NULL)

static void opening(void) {
    MPI_File file;
    FAILS(NO_SUCH_FILE, "\"missing\": No such file", OPEN("missing", MPI_MODE_RDWR));
    CHECK(file == MPI_FILE_NULL);
    FAILS(BAD_FILE, "Is a directory", OPEN(".", MPI_MODE_RDONLY));
    FAILS(BAD_FILE, "filename", OPEN(me == ranks - 1 ? NULL : "never", SCRATCH));
    FAILS(AMODE, "exactly one", OPEN("never", me == ranks - 1 ? MPI_MODE_CREATE : SCRATCH));
    FAILS(AMODE, "MPI_MODE_CREATE", OPEN("never", MPI_MODE_RDONLY | MPI_MODE_CREATE));
    FAILS(AMODE, "MPI_MODE_SEQUENTIAL", OPEN("never", SCRATCH | MPI_MODE_SEQUENTIAL));
    if (ranks > 1) FAILS(NOT_SAME, "amode", OPEN("never", SCRATCH | (me ? MPI_MODE_EXCL : 0)));
    FAILS(NO_SUCH_FILE, "never", MPI_File_delete("never", MPI_INFO_NULL));
    FAILS(FILE, "MPI_FILE_NULL", MPI_File_close(&file));

    const char *names[][2] = {{"ufs:plain", "plain"}, {"NFS:a:b", "a:b"}, {"12:30", "12:30"}, {"./ufs:c", "ufs:c"}};
    for (int index = 0; index < 4; index++) {
        MPI_File first = opened(names[index][0], SCRATCH | MPI_MODE_EXCL), stale = first;
        CHECK(access(names[index][1], F_OK) == 0 && MPI_File_fromint(MPI_File_toint(first)) == first);
        CHECK(ASK(MPI_File_get_amode, first) == (SCRATCH | MPI_MODE_EXCL));
        FAILS(FILE_EXISTS, "File exists", OPEN(names[index][0], SCRATCH | MPI_MODE_EXCL));
        int here = open(".", O_RDONLY);
        CHECK(chdir("/") == 0 && MPI_File_close(&first) == MPI_SUCCESS && fchdir(here) == 0 && close(here) == 0);
        CHECK(first == MPI_FILE_NULL && access(names[index][1], F_OK) != 0);
        FAILS(FILE, "freed", MPI_File_sync(stale));
    }
}

static void hints_and_sizes(void) {
    MPI_File file;
    MPI_Info info, used;
    MPI_Group group;
    struct stat facts;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "file_perm", "0600"));
    OK(MPI_Info_set(info, "cb_buffer_size", "5000"));
    OK(MPI_File_open(MPI_COMM_WORLD, "sized", SCRATCH, info, &file));
    OK(MPI_Info_set(info, "cb_buffer_size", "lots"));
    OK(MPI_Info_set(info, "collective_buffering", "false"));
    OK(MPI_File_set_info(file, info));
    OK(MPI_File_get_info(file, &used));
    CHECK(has(used, "filename", "sized") && has(used, "cb_buffer_size", "8192"));
    CHECK(has(used, "collective_buffering", "false"));
    OK(MPI_File_get_group(file, &group));
    CHECK(ASK(MPI_Group_size, group) == ranks);

    OK(MPI_File_preallocate(file, 1 << 20));
    OK(MPI_File_preallocate(file, 0));
    CHECK(stat("sized", &facts) == 0 && (facts.st_mode & 0777) == 0600 && facts.st_size == 1 << 20);
    OK(MPI_File_set_size(file, 10));
    FAILS(ARG, "size is negative", MPI_File_set_size(file, me == ranks - 1 ? -1 : 5));
    if (ranks > 1) FAILS(NOT_SAME, "size", MPI_File_set_size(file, me));
    if (ranks > 1) FAILS(NOT_SAME, "flag", MPI_File_set_atomicity(file, me));
    CHECK(ASK_OFFSET(MPI_File_get_size, file) == 10 && !ASK(MPI_File_get_atomicity, file));

    MPI_File appending = opened("sized", MPI_MODE_WRONLY | MPI_MODE_APPEND), reading = opened("sized", MPI_MODE_RDONLY);
    CHECK(ASK_OFFSET(MPI_File_get_position, appending) == 10);
    CHECK(ASK_OFFSET(MPI_File_get_position_shared, appending) == 10);
    FAILS(ACCESS, "MPI_MODE_WRONLY", MPI_File_read_all(appending, &facts, 1, MPI_INT, IGNORE));
    FAILS(READ_ONLY, "MPI_MODE_RDONLY", MPI_File_write(reading, &facts, 1, MPI_INT, IGNORE));
    FAILS(READ_ONLY, "MPI_MODE_RDONLY", MPI_File_set_size(reading, 0));
    OK(MPI_File_close(&appending) | MPI_File_close(&reading) | MPI_File_close(&file));
}

static void views(void) {
    MPI_File file = opened("viewed", SCRATCH);
    MPI_Datatype falling, twice, empty, etype, filetype;
    MPI_Offset displacement;
    char datarep[MPI_MAX_DATAREP_STRING];
    OK(MPI_Type_vector(2, 1, -1, MPI_INT, &twice));
    OK(MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){4}, twice, &falling));
    OK(MPI_Type_vector(2, 2, 1, MPI_INT, &twice));
    OK(MPI_Type_contiguous(0, MPI_INT, &empty));
    interleave(file, MPI_INT, 2, 3, "internal");
    FAILS(TYPE, "committed", VIEW(0, MPI_INT, falling));
    OK(MPI_Type_commit(&falling) | MPI_Type_commit(&twice) | MPI_Type_commit(&empty));
    FAILS(IO, "decrease", VIEW(0, MPI_INT, me == ranks - 1 ? falling : MPI_INT));
    FAILS(IO, "overlaps", VIEW(0, MPI_INT, twice));
    FAILS(TYPE, "copies of etype", VIEW(0, MPI_INT, MPI_SHORT));
    FAILS(ARG, "disp", VIEW(-2, MPI_INT, MPI_INT));
    FAILS(ARG, "sequential", VIEW(MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT));
    FAILS(UNSUPPORTED_DATAREP, "xdr", MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "xdr", MPI_INFO_NULL));
    OK(MPI_File_get_view(file, &displacement, &etype, &filetype, datarep));
    CHECK(displacement == 8 && etype == MPI_INT && strcmp(datarep, "internal") == 0);
    OK(VIEW(0, etype, filetype) | MPI_Type_free(&filetype));
    CHECK(ASK_OFFSET(MPI_File_get_byte_offset, file, 1LL << 50) == 12LL << 50);

    int values[4] = {1, 2, 3, 4};
    FAILS(ARG, "negative", MPI_File_seek(file, -1, MPI_SEEK_CUR));
    FAILS(ARG, "whence", MPI_File_seek(file, 0, 77));
    FAILS(ARG, "offset", MPI_File_write_at(file, 1LL << 60, values, 1, MPI_INT, IGNORE));
    FAILS(TYPE, "whole etypes", MPI_File_write(file, values, 1, MPI_SHORT, IGNORE));
    FAILS(BUFFER, "buf", MPI_File_write(file, NULL, 1, MPI_INT, IGNORE));
    int code = MPI_File_write_all(file, values, me == 0 ? -1 : 0, MPI_INT, IGNORE);
    CHECK(me == 0 ? is_error(code, MPI_ERR_COUNT, "negative") : code == MPI_SUCCESS);
    FAILS(IO, "no such split", MPI_File_write_all_end(file, values, IGNORE));
    OK(MPI_File_read_all_begin(file, values, 1, MPI_INT));
    FAILS(IO, "already", MPI_File_write_all_begin(file, values, 1, MPI_INT));
    OK(MPI_File_read_all_end(file, values, IGNORE) | VIEW(0, MPI_INT, empty));
    FAILS(TYPE, "empty", MPI_File_write(file, values, 1, MPI_INT, IGNORE));
    CHECK(ASK_OFFSET(MPI_File_get_size, file) == 0);

    OK(VIEW(0, MPI_INT, MPI_INT) | MPI_File_write_all(file, values, 4, MPI_INT, IGNORE));
    MPI_File writable = file;
    file = opened("viewed", MPI_MODE_RDONLY);
    OK(VIEW(0, MPI_INT, twice) | MPI_File_read_all(file, values, 4, MPI_INT, IGNORE));
    CHECK(memcmp(values, (int[]){1, 2, 2, 3}, sizeof values) == 0);
    OK(MPI_File_close(&file) | MPI_File_close(&writable));
}

static void shared_pointers(void) {
    enum { TURNS = 200 };
    MPI_File file = opened("shared", SCRATCH);
    MPI_Request request;
    MPI_Status status;
    interleave(file, MPI_INT, 1, 2, "native");
    for (int turn = 0; turn < TURNS; turn++) {
        int record[2] = {me, turn};
        if (turn % 2) OK(MPI_File_write_shared(file, record, 2, MPI_INT, IGNORE));
        else OK(MPI_File_iwrite_shared(file, record, 2, MPI_INT, &request) || MPI_Wait(&request, IGNORE));
    }
    int own[ranks], turns[ranks], record[2];
    for (int index = 0; index < ranks; index++) own[index] = me, turns[index] = 0;
    OK(MPI_File_write_ordered(file, own, me, MPI_INT, IGNORE));
    const int records = 2 * TURNS * ranks, ordered = ranks * (ranks - 1) / 2;
    CHECK(ASK_OFFSET(MPI_File_get_position_shared, file) == records + ordered);
    CHECK(ASK_OFFSET(MPI_File_get_position, file) == 0);
    meet();
    for (int index = 0; index < TURNS * ranks; index++) {
        OK(MPI_File_read(file, record, 2, MPI_INT, IGNORE));
        CHECK(record[1] == turns[record[0]]++);
    }
    for (int rank = 0; rank < ranks; rank++) {
        OK(MPI_File_read(file, own, rank, MPI_INT, IGNORE));
        for (int index = 0; index < rank; index++) CHECK(own[index] == rank);
    }
    OK(MPI_File_seek_shared(file, -ordered, MPI_SEEK_END));
    OK(MPI_File_read_ordered_begin(file, own, me, MPI_INT) || MPI_File_read_ordered_end(file, own, &status));
    CHECK(ASK(MPI_Get_count, &status, MPI_INT) == me && (me == 0 || own[me - 1] == me));
    FAILS(ARG, "negative", MPI_File_seek_shared(file, -records - ordered - 1, MPI_SEEK_CUR));
    OK(VIEW(0, MPI_INT, MPI_INT));
    CHECK(ASK_OFFSET(MPI_File_get_position_shared, file) == 0);
    OK(MPI_File_close(&file));

    file = opened("stream", MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE);
    FAILS(UNSUPPORTED_OPERATION, "SEQUENTIAL", MPI_File_write_at(file, 0, &me, 1, MPI_INT, IGNORE));
    OK(MPI_File_write_shared(file, "abc", 3, MPI_CHAR, IGNORE));
    OK(VIEW(MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT));
    OK(MPI_File_write_ordered(file, &me, 1, MPI_INT, IGNORE));
    CHECK(peek("stream", 3 * ranks + 4 * me, record, 4) == 4 && record[0] == me);
    OK(MPI_File_close(&file));
}

/* Readers and writers of the same scattered bytes. */
static void atomic_mode(void) {
    enum { COUNT = 40 };
    MPI_File file = opened("atomic", SCRATCH);
    int values[COUNT];
    interleave(file, MPI_INT, 0, 20000, "native");
    OK(MPI_File_set_atomicity(file, 1));
    for (int turn = 0; turn < 300; turn++) {
        for (int index = 0; index < COUNT; index++) values[index] = turn * ranks + me;
        OK(MPI_File_write_at(file, 0, values, COUNT, MPI_INT, IGNORE));
        OK(MPI_File_read_at(file, 0, values, COUNT, MPI_INT, IGNORE));
        for (int index = 0; index < COUNT; index++) CHECK(values[index] == values[0]);
    }
    OK(MPI_File_close(&file));
}

static void test(void) { opening(), hints_and_sizes(), views(), shared_pointers(), atomic_mode(); }

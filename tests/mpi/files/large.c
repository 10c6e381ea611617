/* Long transfers, long views and far offsets. */
#include "files.h"
#include <sys/resource.h>

static long peak_memory(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss << 10;
}

static void memory_is_bounded(void) {
    enum { BLOCK = 50, BLOCKS = 200000, COUNT = BLOCK * BLOCKS };
    double *values = malloc(COUNT * sizeof(double));
    for (long index = 0; index < COUNT; index++) values[index] = index + me;
    MPI_Datatype block;
    OK(MPI_Type_contiguous(BLOCK, MPI_DOUBLE, &block) || MPI_Type_commit(&block));
    MPI_File file = opened("bounded", SCRATCH);
    long before = peak_memory();
    interleave(file, block, me, ranks, "external32");
    OK(MPI_File_write_all(file, values, BLOCKS, block, IGNORE));
    OK(MPI_File_read_at(file, 0, memset(values, 0, COUNT * sizeof(double)), BLOCKS, block, IGNORE));
    for (long index = 0; index < COUNT; index++) CHECK(values[index] == index + me);
    interleave(file, block, me, ranks, "native");
    OK(MPI_File_write_all(file, values, BLOCKS, block, IGNORE));
    OK(MPI_File_write_at(file, 0, values, BLOCKS, block, IGNORE));
    CHECK(peak_memory() - before < 24 << 20);
    OK(MPI_File_close(&file));
    free(values);
}

/* Spelling this view out would never end. */
static void a_view_costs_what_is_used_of_it(void) {
    MPI_Datatype row, tile;
    OK(MPI_Type_vector(1 << 20, 1, 2, MPI_CHAR, &row));
    OK(MPI_Type_create_hvector(1 << 30, 1, 1 << 22, row, &tile) || MPI_Type_commit(&tile));
    MPI_File file = opened("sparse", SCRATCH);
    char found[3];
    OK(MPI_File_set_view(file, me, MPI_CHAR, tile, "external32", MPI_INFO_NULL));
    OK(MPI_File_write_at_all(file, 1LL << 36, "ab", 2, MPI_CHAR, IGNORE));
    CHECK(peek("sparse", (1LL << 38) + me, found, 3) == 3 && found[0] == 'a' && found[2] == 'b');
    meet();
    OK(MPI_File_seek(file, 0, MPI_SEEK_END));
    CHECK(ASK_OFFSET(MPI_File_get_position, file) == (1LL << 36) + 2);
    OK(MPI_File_close(&file));
}

static void a_transfer_passes_two_gibibytes(void) {
    const MPI_Count len = (2LL << 30) + 5, step = 1 << 26;
    unsigned char *bytes = calloc(len, 1);
    for (MPI_Count at = 4; at < len; at += step) bytes[at] = 1 + at / step;
    MPI_File file;
    MPI_Status status;
    MPI_Count count;
    OK(MPI_File_open(MPI_COMM_SELF, "long", SCRATCH, MPI_INFO_NULL, &file));
    OK(MPI_File_write_c(file, bytes, len, MPI_BYTE, IGNORE));
    OK(MPI_File_read_at_all_c(file, 1, bytes, len, MPI_BYTE, &status) || MPI_Get_count_c(&status, MPI_BYTE, &count));
    CHECK(count == len - 1);
    for (MPI_Count at = 4; at < len; at += step) CHECK(bytes[at - 1] == 1 + at / step);
    OK(MPI_File_close(&file));
}

static void test(void) {
    memory_is_bounded(), a_view_costs_what_is_used_of_it();
    if (me == 0) a_transfer_passes_two_gibibytes();
}

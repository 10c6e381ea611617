/* external32, and representations of the program's own. */
#include "files.h"

#define BOTH(call)                                           \
    for (int side = 0; side < 2; side++) {                   \
        MPI_Datatype old = types[side], *new = &types[side]; \
        OK(call);                                            \
    }

/* Wraps two datatypes in the same constructor. Distances in bytes suit the first. */
static void wrap(MPI_Datatype types[2], int kind) {
    MPI_Aint lower, extent;
    OK(MPI_Type_get_extent(types[0], &lower, &extent));
    const int lengths[] = {2, 1}, places[] = {1, 4}, sizes[] = {3, 5}, grid[] = {1, 2};
    const int kinds[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}, blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
    const MPI_Aint bytes[] = {4, 3 * extent + 8};
    const MPI_Count large_lengths[] = {2, 1}, starts[] = {1, 4}, large_sizes[] = {3, 5};
    if (kind == 0) BOTH(MPI_Type_dup(old, new));
    if (kind == 1) BOTH(MPI_Type_contiguous(3, old, new));
    if (kind == 2) BOTH(MPI_Type_vector(3, 2, 4, old, new));
    if (kind == 3) BOTH(MPI_Type_create_hvector(2, 3, bytes[1], old, new));
    if (kind == 4) BOTH(MPI_Type_indexed(2, lengths, places, old, new));
    if (kind == 5) BOTH(MPI_Type_create_hindexed(2, lengths, bytes, old, new));
    if (kind == 6) BOTH(MPI_Type_create_indexed_block(2, 3, places, old, new));
    if (kind == 7) BOTH(MPI_Type_create_hindexed_block(2, 3, bytes, old, new));
    if (kind == 8) BOTH(MPI_Type_create_struct(2, lengths, bytes, (MPI_Datatype[]){old, old}, new));
    if (kind == 9) BOTH(MPI_Type_create_resized(old, lower, extent + 12, new));
    if (kind == 10) BOTH(MPI_Type_create_subarray(2, sizes, lengths, places, MPI_ORDER_C, old, new));
    if (kind == 11) BOTH(MPI_Type_create_darray(2, 1, 2, sizes, kinds, blocks, grid, MPI_ORDER_FORTRAN, old, new));
    if (kind == 12) BOTH(MPI_Type_create_hvector_c(2, 3, bytes[1], old, new));
    if (kind == 13) BOTH(MPI_Type_create_subarray_c(2, large_sizes, large_lengths, starts, MPI_ORDER_C, old, new));
}

/* A long has the size of an int in external32, so the same constructors put both in the same places. */
static void filetypes_are_scaled(void) {
    enum { KINDS = 14, COUNT = 90 };
    long longs[COUNT];
    int ints[COUNT];
    for (int index = 0; index < COUNT; index++) longs[index] = index - 7;
    MPI_File file = opened("scaled", SCRATCH);
    for (int kinds = 0; kinds < KINDS * KINDS; kinds++) {
        MPI_Datatype types[2] = {MPI_INT, MPI_LONG};
        MPI_Aint lower, extent, stored;
        wrap(types, kinds % KINDS), wrap(types, kinds / KINDS);
        OK(MPI_Type_commit(&types[0]) | MPI_Type_commit(&types[1]) | MPI_File_set_size(file, 0));
        OK(MPI_File_set_view(file, 3, MPI_LONG, types[1], "external32", MPI_INFO_NULL));
        OK(MPI_File_get_type_extent(file, types[1], &stored) | MPI_Type_get_extent(types[0], &lower, &extent));
        CHECK(stored == extent);
        OK(MPI_File_write_at_all(file, me * COUNT, longs, COUNT, MPI_LONG, IGNORE));
        OK(MPI_File_set_view(file, 3, MPI_INT, types[0], "native", MPI_INFO_NULL));
        OK(MPI_File_read_at(file, me * COUNT, ints, COUNT, MPI_INT, IGNORE));
        for (int index = 0; index < COUNT; index++) CHECK((int)__builtin_bswap32(ints[index]) == longs[index]);
    }
    OK(MPI_File_close(&file));
}

static void pairs_lose_their_padding(void) {
    struct {
        double value;
        int index;
    } pairs[2] = {{1, 2}, {-2, 3}}, found[2] = {0};
    unsigned char bytes[25], expected[24] = {0x3f, 0xf0, [11] = 2, 0xc0, [23] = 3};
    MPI_Status status;
    MPI_File file = opened("pairs", SCRATCH);
    OK(MPI_File_set_view(file, 0, MPI_DOUBLE_INT, MPI_DOUBLE_INT, "external32", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, pairs, 2, MPI_DOUBLE_INT, IGNORE));
    CHECK(peek("pairs", 0, bytes, 25) == 24 && memcmp(bytes, expected, 24) == 0);
    OK(MPI_File_set_size(file, 22));
    OK(MPI_File_read_at(file, 0, found, 2, MPI_DOUBLE_INT, &status));
    CHECK(ASK(MPI_Get_elements, &status, MPI_DOUBLE_INT) == 3);
    CHECK(found[0].value == 1 && found[0].index == 2 && found[1].value == -2 && found[1].index == 0);
    OK(MPI_File_close(&file));
}

/* "text" stores an int as eight digits in hexadecimal. Its state is the code that conversions return. */
static int text_extent(MPI_Datatype type, MPI_Aint *extent, void *state) {
    CHECK(state != NULL);
    *extent = 8;
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int to_text(void *ints, MPI_Datatype type, MPI_Count count, void *text, MPI_Offset position, void *state) {
    CHECK(type == MPI_INT);
    for (MPI_Count digit = 0; digit < 8 * count; digit++)
        ((char *)text)[digit] = "0123456789abcdef"[((int *)ints)[position + digit / 8] >> (28 - digit % 8 * 4) & 15];
    return *(int *)state;
}

static int from_text(void *ints, MPI_Datatype type, int count, void *text, MPI_Offset position, void *state) {
    CHECK(type == MPI_INT);
    for (int index = 0; index < count; index++) {
        char digits[9] = "";
        ((int *)ints)[position + index] = strtol(memcpy(digits, (char *)text + 8 * index, 8), NULL, 16);
    }
    return *(int *)state;
}

/* The ranks have different numbers of batches to convert, and still exchange their data. */
static void own_representations(void) {
    static int state;
    OK(MPI_Register_datarep_c("to text", MPI_CONVERSION_FN_NULL_C, to_text, text_extent, &state));
    OK(MPI_Register_datarep("from text", from_text, MPI_CONVERSION_FN_NULL, text_extent, &state));
    FAILS(DUP_DATAREP, "from text", MPI_Register_datarep("from text", NULL, NULL, text_extent, NULL));
    FAILS(DUP_DATAREP, "native", MPI_Register_datarep("native", NULL, NULL, text_extent, NULL));
    int count = 150000 * (me + 1), *values = malloc(count * sizeof(int));
    for (int index = 0; index < count; index++) values[index] = index * ranks + me;
    MPI_File file = opened("text", SCRATCH);
    MPI_Datatype tile;
    MPI_Status status;
    OK(MPI_Type_create_subarray(1, &ranks, (int[]){1}, &me, MPI_ORDER_C, MPI_INT, &tile) || MPI_Type_commit(&tile));
    FAILS(CONVERSION, "MPI_FLOAT", MPI_File_set_view(file, 0, MPI_FLOAT, MPI_FLOAT, "to text", MPI_INFO_NULL));
    OK(MPI_File_set_view(file, 0, MPI_INT, tile, "to text", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, values, count, MPI_INT, &status));
    CHECK(ASK(MPI_Get_count, &status, MPI_INT) == count && ASK_OFFSET(MPI_File_get_position, file) == count);
    FAILS(CONVERSION, "does not convert", MPI_File_read(file, values, 1, MPI_INT, IGNORE));
    char digits[8];
    meet();
    CHECK(peek("text", 8 * 0x1f2e, digits, 8) == 8 && memcmp(digits, "00001f2e", 8) == 0);

    OK(MPI_File_set_view(file, 0, MPI_INT, tile, "from text", MPI_INFO_NULL));
    OK(MPI_File_read_all(file, memset(values, 0, count * sizeof(int)), count, MPI_INT, IGNORE));
    for (int index = 0; index < count; index++) CHECK(values[index] == index * ranks + me);
    state = me == 0 ? 5 : 0;
    int code = MPI_File_read_at_all(file, 0, values, count, MPI_INT, IGNORE);
    CHECK(me == 0 ? is_error(code, MPI_ERR_CONVERSION, "returned 5") : code == MPI_SUCCESS);
    OK(MPI_File_close(&file));
}

static void test(void) { filetypes_are_scaled(), pairs_lose_their_padding(), own_representations(); }

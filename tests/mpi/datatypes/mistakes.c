/* Bad input gets the right class of error, and a message that names the argument. */
#include "../objects.h"

#define INTS(...) ((int[]){__VA_ARGS__})

static void constructors(void) {
    const MPI_Count most = INT64_MAX;
    MPI_Datatype new = MPI_DATATYPE_NULL;
    FAILS(COUNT, "count is negative", MPI_Type_contiguous(-1, MPI_INT, &new));
    FAILS(TYPE, "oldtype is MPI_DATATYPE_NULL", MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &new));
    FAILS(ARG, "newtype", MPI_Type_dup(MPI_INT, NULL));
    FAILS(ARG, "blocklength", MPI_Type_vector(1, -1, 1, MPI_INT, &new));
    FAILS(ARG, "array_of_blocklengths[1]", MPI_Type_indexed(2, INTS(1, -1), INTS(0, 1), MPI_INT, &new));
    FAILS(ARG, "array_of_displacements", MPI_Type_create_indexed_block(2, 1, NULL, MPI_INT, &new));
    MPI_Datatype types[] = {MPI_INT, MPI_DATATYPE_NULL};
    FAILS(TYPE, "array_of_types[1]", MPI_Type_create_struct(2, INTS(1, 1), (MPI_Aint[]){0, 4}, types, &new));

    FAILS(VALUE_TOO_LARGE, "newtype", MPI_Type_contiguous_c(most / 2, MPI_INT, &new));
    FAILS(VALUE_TOO_LARGE, "newtype", MPI_Type_vector_c(2, 1, most / 2, MPI_INT, &new));
    FAILS(VALUE_TOO_LARGE, "newtype", MPI_Type_create_hvector_c(most, 4, 0, MPI_INT, &new));
    FAILS(VALUE_TOO_LARGE, "newtype", MPI_Type_create_resized_c(MPI_INT, 1, most, &new));
    FAILS(VALUE_TOO_LARGE, "newtype", MPI_Type_create_hindexed_block_c(2, 1, (MPI_Count[]){-most, 9}, MPI_INT, &new));
    FAILS(VALUE_TOO_LARGE, "newtype", MPI_Type_create_indexed_block_c(3, most, (MPI_Count[]){0, 0, 0}, MPI_CHAR, &new));

    FAILS(DIMS, "ndims", MPI_Type_create_subarray(-1, INTS(4), INTS(2), INTS(0), MPI_ORDER_C, MPI_INT, &new));
    FAILS(ARG, "order", MPI_Type_create_subarray(1, INTS(4), INTS(2), INTS(0), 0, MPI_INT, &new));
    FAILS(ARG, "array_of_starts[0]",
          MPI_Type_create_subarray(1, INTS(4), INTS(2), INTS(3), MPI_ORDER_C, MPI_INT, &new));
#define DARRAY(rank, kind, argument, side) \
    MPI_Type_create_darray(2, rank, 1, INTS(9), INTS(kind), INTS(argument), INTS(side), MPI_ORDER_C, MPI_INT, &new)
    FAILS(RANK, "rank", DARRAY(2, MPI_DISTRIBUTE_BLOCK, 5, 2));
    FAILS(ARG, "array_of_distribs[0]", DARRAY(0, 0, 5, 2));
    FAILS(ARG, "array_of_dargs[0]", DARRAY(0, MPI_DISTRIBUTE_BLOCK, 4, 2));
    FAILS(ARG, "array_of_dargs[0]", DARRAY(0, MPI_DISTRIBUTE_CYCLIC, 0, 2));
    FAILS(ARG, "array_of_psizes", DARRAY(0, MPI_DISTRIBUTE_BLOCK, 5, 3));

    FAILS(ARG, "precision p", MPI_Type_create_f90_real(34, 1, &new));
    FAILS(ARG, "range r", MPI_Type_create_f90_integer(39, &new));
    FAILS(ARG, "size is 3", MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &new));
    FAILS(ARG, "typeclass", MPI_Type_match_size(-1, 4, &new));
    CHECK(new == MPI_DATATYPE_NULL);
}

static void handles(void) {
    MPI_Datatype type;
    int number;
    FAILS(TYPE, "predefined", MPI_Type_free(&(MPI_Datatype){MPI_INT}));
    MPI_Type_create_f90_integer(3, &type);
    FAILS(TYPE, "predefined", MPI_Type_free(&type));
    FAILS(TYPE, "named", MPI_Type_get_contents(MPI_INT, 0, 0, 0, NULL, NULL, NULL));
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    FAILS(ARG, "max_integers", MPI_Type_get_contents(type, 2, 0, 1, INTS(0, 0), NULL, &type));
    MPI_Type_contiguous_c(2, MPI_INT, &type);
    FAILS(TYPE, "_c form", MPI_Type_get_envelope(type, &number, &number, &number, &number));
    MPI_Type_free(&(MPI_Datatype){type});
    FAILS(TYPE, "freed", MPI_Type_size(type, &number));
    FAILS(TYPE, "freed", MPI_Type_free(&type));
    FAILS(COUNT, "count", MPI_Status_set_elements(&(MPI_Status){0}, MPI_INT, -1));
}

static void packing(void) {
    int numbers[4] = {0}, position = 1;
    char bytes[16] = {0};
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    FAILS(TYPE, "committed", MPI_Pack(numbers, 1, pair, bytes, 16, &position, MPI_COMM_SELF));
    FAILS(COUNT, "negative", MPI_Pack(numbers, -1, MPI_INT, bytes, 16, &position, MPI_COMM_SELF));
    FAILS(COUNT, "too large", MPI_Pack_c(numbers, INT64_MAX / 2, MPI_INT, bytes, 16, &(MPI_Count){0}, MPI_COMM_SELF));
    FAILS(BUFFER, "inbuf", MPI_Pack(NULL, 1, MPI_INT, bytes, 16, &position, MPI_COMM_SELF));
    FAILS(BUFFER, "outbuf", MPI_Pack(numbers, 1, MPI_INT, NULL, 16, &position, MPI_COMM_SELF));
    FAILS(TRUNCATE, "outsize", MPI_Pack(numbers, 4, MPI_INT, bytes, 16, &position, MPI_COMM_SELF));
    FAILS(TRUNCATE, "insize", MPI_Unpack(bytes, 16, &position, numbers, 4, MPI_INT, MPI_COMM_SELF));
    FAILS(ARG, "position", MPI_Unpack(bytes, 16, &(int){-1}, numbers, 1, MPI_INT, MPI_COMM_SELF));
    FAILS(UNSUPPORTED_DATAREP, "datarep", MPI_Pack_external_size("native", 1, MPI_INT, &(MPI_Aint){0}));
    CHECK(position == 1);
}

static void operations(void) {
    int left[2] = {0}, right[2] = {0};
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    FAILS(ARG, "user_fn", MPI_Op_create(NULL, 0, &(MPI_Op){MPI_OP_NULL}));
    FAILS(OP, "MPI_SUM", MPI_Op_free(&(MPI_Op){MPI_SUM}));
    FAILS(OP, "op is MPI_OP_NULL", MPI_Reduce_local(left, right, 1, MPI_INT, MPI_OP_NULL));
    FAILS(OP, "MPI_BAND, which is not defined for MPI_FLOAT", MPI_Reduce_local(left, right, 1, MPI_FLOAT, MPI_BAND));
    FAILS(OP, "derived", MPI_Reduce_local(left, right, 1, pair, MPI_SUM));
    FAILS(BUFFER, "inbuf", MPI_Reduce_local(MPI_IN_PLACE, right, 1, MPI_INT, MPI_SUM));
    FAILS(BUFFER, "inoutbuf", MPI_Reduce_local(right, right, 1, MPI_INT, MPI_SUM));
}

static void test(void) {
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    constructors();
    handles();
    packing();
    operations();
}

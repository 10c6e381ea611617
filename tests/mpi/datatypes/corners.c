/* What random datatypes do not reach. */
#include "common.h"

#include <float.h>
#include <limits.h>
#include <math.h>

static bool has_bounds(MPI_Datatype type, MPI_Count lower, MPI_Count extent) {
    MPI_Count found[2];
    MPI_Type_get_extent_x(type, &found[0], &found[1]);
    return found[0] == lower && found[1] == extent;
}

static void huge_datatypes_cost_nothing(void) {
    MPI_Datatype vector;
    MPI_Status status = {0};
    MPI_Count wide;
    int narrow;
    MPI_Type_vector_c(1LL << 40, 3, 5, MPI_SHORT_INT, &vector);
    MPI_Type_commit(&vector);
    MPI_Type_size(vector, &narrow), MPI_Type_size_x(vector, &wide);
    CHECK(narrow == MPI_UNDEFINED && wide == 18LL << 40 && has_bounds(vector, 0, (40LL << 40) - 16));
    MPI_Status_set_elements_x(&status, vector, (7LL << 40) + 1);
    MPI_Get_elements(&status, vector, &narrow), MPI_Get_elements_c(&status, vector, &wide);
    CHECK(narrow == MPI_UNDEFINED && wide == (7LL << 40) + 1);
}

static void deep_datatypes_need_no_stack(void) {
    enum { DEPTH = 50000 };
    static short spread[2 * DEPTH + 1], packed[DEPTH + 1];
    MPI_Datatype deep;
    MPI_Type_dup(MPI_UNSIGNED_SHORT, &deep);
    for (int level = 1; level <= DEPTH; level++) {
        MPI_Datatype types[] = {deep, MPI_SHORT};
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4 * level}, types, &deep);
        MPI_Type_free(&types[0]);
        spread[2 * level] = level;
    }
    MPI_Type_commit(&deep);
    MPI_Pack(spread, 1, deep, packed, sizeof packed, &(int){0}, MPI_COMM_SELF);
    for (int level = 0; level <= DEPTH; level++) CHECK(packed[level] == (short)level);
    MPI_Pack_external("external32", spread, 1, deep, packed, sizeof packed, &(MPI_Aint){0});
    CHECK(packed[1] == 0x100);
    MPI_Type_free(&deep);
}

static void long_doubles_are_binary128_in_external32(void) {
    long double values[] = {1, -2.5, LDBL_MAX, LDBL_TRUE_MIN, 1 + LDBL_EPSILON, -INFINITY}, back[LENGTH(values)];
    unsigned char packed[LENGTH(values)][16], expected[2][16] = {{0x3f, 0xff}, {0xc0, 0x00, 0x40}};
    MPI_Pack_external("external32", values, 3, MPI_C_LONG_DOUBLE_COMPLEX, packed, sizeof packed, &(MPI_Aint){0});
    CHECK(!memcmp(packed, expected, sizeof expected));
    MPI_Unpack_external("external32", packed, sizeof packed, &(MPI_Aint){0}, back, 6, MPI_LONG_DOUBLE);
    for (int index = 0; index < LENGTH(values); index++) CHECK(back[index] == values[index]);
}

static void predefined_datatypes_are_found(void) {
    MPI_Datatype type, again;
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK(type == MPI_COMPLEX16);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type);
    CHECK(type == MPI_DOUBLE_INT);
    MPI_Type_get_value_index(MPI_INT, MPI_DOUBLE, &type);
    CHECK(type == MPI_DATATYPE_NULL);
    MPI_Type_create_f90_integer(5, &type);
    CHECK(has_bounds(type, 0, 4));
    MPI_Type_create_f90_complex(MPI_UNDEFINED, 38, &type);
    CHECK(has_bounds(type, 0, 16));

    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type), MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again);
    int numbers[3], combiner;
    MPI_Type_get_envelope(type, &numbers[0], &numbers[1], &numbers[2], &combiner);
    CHECK(type == again && combiner == MPI_COMBINER_F90_REAL && numbers[0] == 2 && numbers[2] == 0);
    MPI_Type_get_contents(type, 2, 0, 0, numbers, NULL, NULL);
    CHECK(numbers[0] == 7 && numbers[1] == MPI_UNDEFINED);
    double sum = 2;
    MPI_Reduce_local(&(double){0.5}, &sum, 1, type, MPI_SUM);
    CHECK(sum == 2.5);
}

static int count_deletion(MPI_Datatype type, int key, void *value, void *deletions) {
    (void)key, (void)value;
    CHECK(has_bounds(type, 0, 4));
    ++*(int *)deletions;
    return MPI_SUCCESS;
}

static void a_duplicate_gets_attributes_but_no_name(void) {
    int key, deletions = 0, flag, length, *value;
    char name[2 * MPI_MAX_OBJECT_NAME] = {0};
    MPI_Datatype copy;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &key, &deletions);
    MPI_Type_set_attr(MPI_INT, key, &flag);
    MPI_Type_dup(MPI_INT, &copy);
    MPI_Type_get_attr(copy, key, &value, &flag);
    MPI_Type_get_name(copy, name, &length);
    CHECK(flag && value == &flag && length == 0);
    MPI_Type_set_name(copy, memset(name, 'x', sizeof name - 1));
    MPI_Type_get_name(copy, name, &length);
    CHECK(length == MPI_MAX_OBJECT_NAME - 1 && !name[length]);
    MPI_Type_delete_attr(MPI_INT, key);
    MPI_Type_free_keyval(&key);
    MPI_Type_free(&copy);
    CHECK(deletions == 2 && copy == MPI_DATATYPE_NULL);
}

static MPI_Count seen;

static void count_elements(void *lefts, void *rights, int *count, MPI_Datatype *type) {
    (void)lefts, (void)rights, (void)type;
    CHECK(*count > 0);
    seen += *count;
}

static void a_function_that_takes_an_int_gets_a_long_array_in_parts(void) {
    MPI_Op op;
    MPI_Datatype stacked;
    char bytes[2];
    int commutes;
    MPI_Op_create(count_elements, 5, &op);
    MPI_Op_commutative(op, &commutes);
    MPI_Type_create_resized(MPI_BYTE, 0, 0, &stacked);
    MPI_Type_commit(&stacked);
    MPI_Reduce_local_c(bytes, bytes + 1, 3LL * INT_MAX + 5, stacked, op);
    MPI_Op_free(&op);
    CHECK(seen == 3LL * INT_MAX + 5 && commutes == 1 && op == MPI_OP_NULL);
}

#ifndef MPI_ABI_VERSION
static void removed_calls_still_work(void) {
    MPI_Datatype marked, vector, indexed;
    MPI_Aint lower, upper, extent, address;
    MPI_Type_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-3, 0, 6}, (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &marked);
    MPI_Type_hvector(2, 2, 100, marked, &vector);
    MPI_Type_hindexed(1, (int[]){1}, (MPI_Aint[]){10}, vector, &indexed);
    MPI_Type_lb(indexed, &lower), MPI_Type_ub(indexed, &upper), MPI_Type_extent(indexed, &extent);
    MPI_Address(&lower, &address);
    CHECK(lower == 7 && upper == 125 && extent == 118 && address == (MPI_Aint)&lower);
}
#endif

int main(void) {
    MPI_Init(NULL, NULL);
    huge_datatypes_cost_nothing();
    deep_datatypes_need_no_stack();
    long_doubles_are_binary128_in_external32();
    predefined_datatypes_are_found();
    a_duplicate_gets_attributes_but_no_name();
    a_function_that_takes_an_int_gets_a_long_array_in_parts();
#ifndef MPI_ABI_VERSION
    removed_calls_still_work();
#endif
    MPI_Finalize();
}

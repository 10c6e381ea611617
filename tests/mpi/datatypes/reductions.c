/* Every collective reduction gives the bits of a left fold in the order of ranks. */
#include "scalars.h"

static int rank, ranks;

/* Makes a call in its blocking or its non-blocking form. */
#define CALL(blocking, immediate, ...)                                                                      \
    do {                                                                                                    \
        MPI_Request request;                                                                                \
        memset(result, 0, count * kind->extent);                                                            \
        if (is_blocking) MPI_##blocking(__VA_ARGS__, MPI_COMM_WORLD);                                       \
        else MPI_##immediate(__VA_ARGS__, MPI_COMM_WORLD, &request), MPI_Wait(&request, MPI_STATUS_IGNORE); \
    } while (0)

static void reduces(const Kind *kind, MPI_Datatype type, enum Operation operation, MPI_Op op, int count) {
    char *mine = operands(kind, rank, count), *result = calloc(count + 1, kind->extent);
    char *all = fold(kind, operation, ranks, count);
    char *through_me = fold(kind, operation, rank + 1, count), *before_me = fold(kind, operation, rank, count);
    int root = count % ranks, shares[ranks];
    for (int other = 0; other < ranks; other++) shares[other] = (other + 1) * count / ranks - other * count / ranks;

    for (int is_blocking = 0; is_blocking < 2; is_blocking++) {
        CALL(Allreduce, Iallreduce, mine, result, count, type, op);
        CHECK(agree(kind, result, all, count));
        CALL(Reduce, Ireduce, mine, result, count, type, op, root);
        CHECK(rank != root || agree(kind, result, all, count));
        CALL(Scan, Iscan, mine, result, count, type, op);
        CHECK(agree(kind, result, through_me, count));
        CALL(Exscan, Iexscan, mine, result, count, type, op);
        CHECK(rank == 0 || agree(kind, result, before_me, count));
        CALL(Reduce_scatter, Ireduce_scatter, mine, result, shares, type, op);
        CHECK(agree(kind, result, all + rank * count / ranks * kind->extent, shares[rank]));
        CALL(Reduce_scatter_block, Ireduce_scatter_block, mine, result, count / ranks, type, op);
        CHECK(agree(kind, result, all + rank * (count / ranks) * kind->extent, count / ranks));
    }
    MPI_Allreduce(MPI_IN_PLACE, mine, count, type, op, MPI_COMM_WORLD);
    CHECK(agree(kind, mine, all, count));
    free(mine), free(result), free(all), free(through_me), free(before_me);
}

/* It has gaps at its start, in its middle and at its end. */
typedef struct {
    int unused;
    uint16_t low;
    uint64_t high;
    uint8_t last;
} Record;

static void draw_record(void *to) { *(Record *)to = (Record){0, random_bits(), random_bits(), random_bits()}; }

/* Neither commutative nor associative. */
static void apply_record(enum Operation operation, const void *left, void *right) {
    (void)operation;
    Record a = *(const Record *)left, b = *(Record *)right;
    *(Record *)right = (Record){0, 3 * a.low + b.low, 5 * a.high + b.high, 7 * a.last + b.last};
}

static bool same_record(const void *one, const void *other) {
    const Record *a = one, *b = other;
    return a->unused == b->unused && a->low == b->low && a->high == b->high && a->last == b->last;
}

KIND(record, Record)

static MPI_Datatype record_type;

static void combine_records(void *lefts, void *rights, int *count, MPI_Datatype *type) {
    int size;
    MPI_Type_size(*type, &size);
    CHECK(*type == record_type && size == 11 && (uintptr_t)rights % _Alignof(Record) == 0);
    for (int index = 0; index < *count; index++) apply_record(SUM, (Record *)lefts + index, (Record *)rights + index);
}

static void add_doubles(void *lefts, void *rights, MPI_Count *count, MPI_Datatype *type) {
    CHECK(*type == MPI_DOUBLE);
    for (MPI_Count index = 0; index < *count; index++) ((double *)rights)[index] += ((double *)lefts)[index];
}

static void runs_the_programs_functions(void) {
    MPI_Datatype fields, types[] = {MPI_UINT16_T, MPI_UINT64_T, MPI_UINT8_T};
    MPI_Aint offsets[] = {offsetof(Record, low), offsetof(Record, high), offsetof(Record, last)};
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, offsets, types, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(Record), &record_type);
    MPI_Type_commit(&record_type);
    MPI_Op on_records, on_doubles;
    MPI_Op_create(combine_records, false, &on_records);
    MPI_Op_create_c(add_doubles, true, &on_doubles);
    for (int count = 0; count < 40000; count = 31 * count + 1) {
        sprintf(context, "the program's functions, count %d", count);
        reduces(&record, record_type, SUM, on_records, count);
        reduces(&f64, MPI_DOUBLE, SUM, on_doubles, count);
    }

    strcpy(context, "an operation and a datatype that are freed while in use");
    char *mine = operands(&record, rank, 9), *all = fold(&record, SUM, ranks, 9);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, mine, 9, record_type, on_records, MPI_COMM_WORLD, &request);
    MPI_Op_free(&on_records);
    MPI_Type_free(&(MPI_Datatype){record_type});
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(agree(&record, mine, all, 9));
}

/* The way that a long array takes depends only on its elements' size and gaps. */
static bool stands_for_its_size(MPI_Datatype type) {
    return type == MPI_INT8_T || type == MPI_DOUBLE || type == MPI_C_LONG_DOUBLE_COMPLEX || type == MPI_2INT ||
           type == MPI_SHORT_INT || type == MPI_DOUBLE_INT || type == MPI_LONG_DOUBLE_INT;
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (const Named *named = TYPES; named < TYPES + LENGTH(TYPES); named++) {
        for (int operation = 0; operation < LENGTH(OPS); operation++) {
            int counts[] = {1, 45, 150000 / named->kind->extent};
            bool is_long = (operation == SUM || operation == MINLOC) && stands_for_its_size(named->type);
            for (int index = 0; index < 2 + is_long && named->operations & 1 << operation; index++) {
                sprintf(context, "%s, operation %d, count %d", named->name, operation, counts[index]);
                reduces(named->kind, named->type, operation, OPS[operation], counts[index]);
            }
        }
    }
    runs_the_programs_functions();
    MPI_Finalize();
}

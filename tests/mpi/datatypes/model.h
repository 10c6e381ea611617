/* Random nested datatypes from every constructor, each with its type map spelled out. */
#include "common.h"

typedef struct {
    long at;
    int size, external_size;
} Scalar;

typedef struct {
    bool is_set;
    long lower, upper;
} Bounds;

typedef struct {
    MPI_Datatype type;
    bool is_named;
    Scalar *scalars;
    long count, size, alignment;
    /* Of the data, of the data with the padding of structures, and those set by resizing. */
    Bounds data, padded, markers;
} Model;

static inline Bounds bounds_of(const Model *model) { return model->markers.is_set ? model->markers : model->padded; }
static inline long extent_of(const Model *model) { return bounds_of(model).upper - bounds_of(model).lower; }

static inline void cover(Bounds *bounds, Bounds other, long by) {
    if (!other.is_set) return;
    other.lower += by, other.upper += by;
    *bounds = bounds->is_set ? (Bounds){true, lesser(bounds->lower, other.lower), greater(bounds->upper, other.upper)}
                             : other;
}

/* Adds `length` elements of `old` in a row. */
static inline void append(Model *model, const Model *old, long at, long length) {
    model->scalars = realloc(model->scalars, (model->count + length * old->count + 1) * sizeof(Scalar));
    for (; length > 0; length--, at += extent_of(old)) {
        for (long index = 0; index < old->count; index++) {
            model->scalars[model->count] = old->scalars[index];
            model->scalars[model->count++].at += at;
        }
        model->size += old->size;
        model->alignment = greater(model->alignment, old->alignment);
        cover(&model->data, old->data, at);
        cover(&model->padded, old->padded, at);
        cover(&model->markers, old->markers, at);
    }
}

static inline void discard(Model *model) {
    if (!model->is_named) MPI_Type_free(&model->type);
    free(model->scalars);
}

static inline Model random_named(void) {
    const struct {
        MPI_Datatype type;
        int extent, alignment;
        Scalar scalars[2];
    } all[] = {
        {MPI_CHAR, 1, 1, {{0, 1, 1}}},
        {MPI_SHORT, 2, 2, {{0, 2, 2}}},
        {MPI_INT, 4, 4, {{0, 4, 4}}},
        {MPI_WCHAR, 4, 4, {{0, 4, 2}}},
        {MPI_LONG, 8, 8, {{0, 8, 4}}},
        {MPI_DOUBLE, 8, 8, {{0, 8, 8}}},
        {MPI_SHORT_INT, 8, 4, {{0, 2, 2}, {4, 4, 4}}},
        {MPI_DOUBLE_INT, 16, 8, {{0, 8, 8}, {8, 4, 4}}},
    }, *named = &all[between(0, LENGTH(all) - 1)];
    Model model = {.type = named->type, .is_named = true, .alignment = named->alignment};
    model.scalars = memcpy(malloc(sizeof named->scalars), named->scalars, sizeof named->scalars);
    model.count = named->scalars[1].size ? 2 : 1;
    model.size = named->scalars[0].size + named->scalars[1].size;
    model.data = (Bounds){true, 0, model.scalars[model.count - 1].at + model.scalars[model.count - 1].size};
    model.padded = (Bounds){true, 0, named->extent};
    return model;
}

enum { MOST_BLOCKS = 24, MOST_ARGUMENTS = 2 * MOST_BLOCKS + 1 };

/* A constructor's arguments, as MPI_Type_get_contents_c gives them. */
typedef struct {
    int combiner;
    bool is_large;
    MPI_Count integer_count, address_count, large_count, type_count;
    int integers[MOST_ARGUMENTS];
    MPI_Aint addresses[MOST_ARGUMENTS];
    MPI_Count larges[MOST_ARGUMENTS];
    MPI_Datatype types[MOST_BLOCKS];
} Recipe;

static inline long add_integer(Recipe *recipe, long value) { return recipe->integers[recipe->integer_count++] = value; }

static inline long add_count(Recipe *recipe, long value) {
    return recipe->is_large ? recipe->larges[recipe->large_count++] = value : add_integer(recipe, value);
}

static inline long add_address(Recipe *recipe, long value) {
    if (recipe->is_large) return add_count(recipe, value);
    return recipe->addresses[recipe->address_count++] = value;
}

static inline MPI_Datatype construct(const Recipe *recipe) {
    const int *i = recipe->integers;
    const MPI_Aint *a = recipe->addresses;
    const MPI_Count *c = recipe->larges;
    MPI_Datatype old = recipe->types[0], new = MPI_DATATYPE_NULL;
#define ARGUMENTS(...) __VA_ARGS__
#define CALL(combiner, name, plain, large)                                                                      \
    case MPI_COMBINER_##combiner:                                                                               \
        recipe->is_large ? MPI_Type_##name##_c(ARGUMENTS large, &new) : MPI_Type_##name(ARGUMENTS plain, &new); \
        break
    switch (recipe->combiner) {
        CALL(CONTIGUOUS, contiguous, (i[0], old), (c[0], old));
        CALL(VECTOR, vector, (i[0], i[1], i[2], old), (c[0], c[1], c[2], old));
        CALL(HVECTOR, create_hvector, (i[0], i[1], a[0], old), (c[0], c[1], c[2], old));
        CALL(INDEXED, indexed, (i[0], i + 1, i + 1 + i[0], old), (c[0], c + 1, c + 1 + c[0], old));
        CALL(HINDEXED, create_hindexed, (i[0], i + 1, a, old), (c[0], c + 1, c + 1 + c[0], old));
        CALL(INDEXED_BLOCK, create_indexed_block, (i[0], i[1], i + 2, old), (c[0], c[1], c + 2, old));
        CALL(HINDEXED_BLOCK, create_hindexed_block, (i[0], i[1], a, old), (c[0], c[1], c + 2, old));
        CALL(STRUCT, create_struct, (i[0], i + 1, a, recipe->types), (c[0], c + 1, c + 1 + c[0], recipe->types));
        CALL(RESIZED, create_resized, (old, a[0], a[1]), (old, c[0], c[1]));
        CALL(SUBARRAY, create_subarray, (i[0], i + 1, i + 1 + i[0], i + 1 + 2 * i[0], i[1 + 3 * i[0]], old),
             (i[0], c, c + i[0], c + 2 * i[0], i[1], old));
        CALL(DARRAY, create_darray,
             (i[0], i[1], i[2], i + 3, i + 3 + i[2], i + 3 + 2 * i[2], i + 3 + 3 * i[2], i[3 + 4 * i[2]], old),
             (i[0], i[1], i[2], c, i + 3, i + 3 + i[2], i + 3 + 2 * i[2], i[3 + 3 * i[2]], old));
    default:
        MPI_Type_dup(old, &new);
    }
    return new;
}

static inline void check_bounds(MPI_Datatype type, const Model *model) {
    MPI_Count size, lower, extent;
    MPI_Type_size_c(type, &size);
    CHECK(size == model->size);
    MPI_Type_get_extent_c(type, &lower, &extent);
    CHECK(lower == bounds_of(model).lower && extent == extent_of(model));
    MPI_Type_get_true_extent_c(type, &lower, &extent);
    CHECK(lower == model->data.lower && lower + extent == model->data.upper);
}

static inline void check_decoding(MPI_Datatype type, const Recipe *recipe, const Model *olds) {
    Recipe found = {0};
    MPI_Type_get_envelope_c(type, &found.integer_count, &found.address_count, &found.large_count, &found.type_count,
                            &found.combiner);
    MPI_Type_get_contents_c(type, found.integer_count, found.address_count, found.large_count, found.type_count,
                            found.integers, found.addresses, found.larges, found.types);
#define SAME(field) (memcmp(&found.field, &recipe->field, sizeof found.field) == 0)
    CHECK(SAME(combiner) && SAME(integer_count) && SAME(address_count) && SAME(large_count) && SAME(type_count));
    CHECK(SAME(integers) && SAME(addresses) && SAME(larges));
    for (int index = 0; index < found.type_count; index++) {
        check_bounds(found.types[index], &olds[index]);
        if (olds[index].is_named) CHECK(SAME(types[index]));
        else MPI_Type_free(&found.types[index]);
    }
}

/* A stride or a displacement, in bytes. */
static inline long add_distance(Recipe *recipe, bool is_in_bytes, const Model *old) {
    return is_in_bytes ? add_address(recipe, between(-60, 200)) : add_count(recipe, between(-6, 20)) * extent_of(old);
}

static inline void add_blocks(Model *model, Recipe *recipe, const Model *olds, long count) {
    int kind = recipe->combiner;
    bool is_even = kind == MPI_COMBINER_INDEXED_BLOCK || kind == MPI_COMBINER_HINDEXED_BLOCK;
    bool is_in_bytes = kind != MPI_COMBINER_INDEXED && kind != MPI_COMBINER_INDEXED_BLOCK;
    long lengths[MOST_BLOCKS];
    add_count(recipe, count);
    for (int index = 0; index < (is_even ? 1 : count); index++)
        lengths[index] = add_count(recipe, between(0, 7) ? between(1, 3) : 0);
    for (int index = 0; index < count; index++) {
        const Model *old = &olds[kind == MPI_COMBINER_STRUCT ? index : 0];
        append(model, old, add_distance(recipe, is_in_bytes, old), lengths[is_even ? 0 : index]);
    }
    if (kind == MPI_COMBINER_STRUCT && model->size > 0 && !model->markers.is_set)
        while (extent_of(model) % model->alignment) model->padded.upper++;
}

static inline void add_array(Model *model, Recipe *recipe, const Model *old) {
    enum { SIDE = 7 };
    int dimensions = between(1, 3), order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[3], rows[3][3], total = 1, processes = 1, rank = 0;
    bool is_mine[3][SIDE], is_subarray = recipe->combiner == MPI_COMBINER_SUBARRAY;
    for (int axis = 0; axis < dimensions; axis++) {
        int size = sizes[axis] = between(1, SIDE), kind = between(0, 4), side = kind == 4 ? 1 : between(1, 3);
        int length = between(1, size), start = between(0, size - length), coordinate = between(0, side - 1);
        int least = (size + side - 1) / side;
        int block = (int[]){least, least + between(0, 2), 1, between(1, 4), size}[kind];
        for (int at = 0; at < size; at++)
            is_mine[axis][at] = is_subarray ? start <= at && at < start + length : at / block % side == coordinate;
        int distribution = kind < 2 ? MPI_DISTRIBUTE_BLOCK : kind < 4 ? MPI_DISTRIBUTE_CYCLIC : MPI_DISTRIBUTE_NONE;
        rows[0][axis] = is_subarray ? length : distribution;
        rows[1][axis] = is_subarray ? start : kind % 2 ? block : MPI_DISTRIBUTE_DFLT_DARG;
        rows[2][axis] = side;
        total *= size, processes *= side, rank = rank * side + coordinate;
    }
    if (!is_subarray) add_integer(recipe, processes), add_integer(recipe, rank);
    add_integer(recipe, dimensions);
    for (int axis = 0; axis < dimensions; axis++) add_count(recipe, sizes[axis]);
    for (int row = 0; row < (is_subarray ? 2 : 3); row++)
        for (int axis = 0; axis < dimensions; axis++) (is_subarray ? add_count : add_integer)(recipe, rows[row][axis]);
    add_integer(recipe, order);

    for (int cell = 0; cell < total; cell++) {
        bool is_taken = true;
        for (int step = 0, rest = cell; step < dimensions; step++) {
            int axis = order == MPI_ORDER_C ? dimensions - 1 - step : step;
            is_taken &= is_mine[axis][rest % sizes[axis]];
            rest /= sizes[axis];
        }
        append(model, old, cell * extent_of(old), is_taken);
    }
    model->markers = (Bounds){true, 0, total * extent_of(old)};
}

/* The datatypes that it is made of are freed, and it is not committed. */
static inline Model random_model(int depth) {
    if (depth == 0) return random_named();
    const int combiners[] = {MPI_COMBINER_DUP,      MPI_COMBINER_CONTIGUOUS,    MPI_COMBINER_VECTOR,
                             MPI_COMBINER_HVECTOR,  MPI_COMBINER_INDEXED,       MPI_COMBINER_HINDEXED,
                             MPI_COMBINER_STRUCT,   MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK,
                             MPI_COMBINER_SUBARRAY, MPI_COMBINER_DARRAY,        MPI_COMBINER_RESIZED};
    Recipe recipe = {.combiner = combiners[between(0, LENGTH(combiners) - 1)], .is_large = between(0, 1)};
    Model model = {0}, olds[MOST_BLOCKS];
    long count = between(0, 15) ? between(1, depth < 3 && between(0, 1) ? MOST_BLOCKS : 4) : 0;
    recipe.type_count = recipe.combiner == MPI_COMBINER_STRUCT ? count : 1;
    for (int index = 0; index < recipe.type_count; index++) {
        olds[index] = random_model(index == 0 ? depth - 1 : between(0, depth - 1));
        recipe.types[index] = olds[index].type;
    }
    /* Keeps the map small. */
    if (recipe.type_count == 1 && (olds[0].count > 1000 || labs(extent_of(olds)) > 20000)) return olds[0];

    switch (recipe.combiner) {
    case MPI_COMBINER_DUP:
        append(&model, olds, 0, 1);
        break;
    case MPI_COMBINER_CONTIGUOUS:
        append(&model, olds, 0, add_count(&recipe, count));
        break;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR: {
        add_count(&recipe, count);
        long length = add_count(&recipe, between(0, 7) ? between(1, 3) : 0);
        long stride = add_distance(&recipe, recipe.combiner == MPI_COMBINER_HVECTOR, olds);
        for (long index = 0; index < count; index++) append(&model, olds, index * stride, length);
        break;
    }
    case MPI_COMBINER_RESIZED: {
        append(&model, olds, 0, 1);
        long lower = add_address(&recipe, between(-20, 20));
        model.markers = (Bounds){true, lower, lower + add_address(&recipe, between(-30, 90))};
        break;
    }
    case MPI_COMBINER_SUBARRAY:
    case MPI_COMBINER_DARRAY:
        add_array(&model, &recipe, olds);
        break;
    default:
        add_blocks(&model, &recipe, olds, count);
    }
    model.type = construct(&recipe);
    check_bounds(model.type, &model);
    check_decoding(model.type, &recipe, olds);
    for (int index = 0; index < recipe.type_count; index++) discard(&olds[index]);
    return model;
}

/* Some elements in memory. A byte's value depends on its place alone, so elements may overlap. */
typedef struct {
    Model map;
    long span, origin;
    /* All of the memory; what packing gives; and blank memory after that is unpacked into it. */
    unsigned char *memory, *packed, *unpacked;
} Sample;

static inline Sample sample_of(const Model *model, long count) {
    enum { MARGIN = 32 };
    Sample sample = {0};
    append(&sample.map, model, 0, count);
    sample.origin = MARGIN - sample.map.data.lower;
    sample.span = sample.origin + sample.map.data.upper + MARGIN;
    sample.memory = malloc(sample.span), sample.unpacked = calloc(sample.span, 1);
    for (long at = 0; at < sample.span; at++) sample.memory[at] = 1 + at % 251;
    unsigned char *next = sample.packed = malloc(sample.map.size + 1);
    for (long index = 0; index < sample.map.count; index++) {
        Scalar scalar = sample.map.scalars[index];
        memcpy(next, sample.memory + sample.origin + scalar.at, scalar.size);
        memcpy(sample.unpacked + sample.origin + scalar.at, next, scalar.size);
        next += scalar.size;
    }
    return sample;
}

static inline void discard_sample(Sample *sample) {
    free(sample->map.scalars), free(sample->memory), free(sample->packed), free(sample->unpacked);
}

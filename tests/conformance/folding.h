/* Checks reductions and scans against a model, for teams and active sets alike.
 * All inputs are whole numbers, chosen so that the result is exact in any order and no signed type overflows. */
#ifndef FOLDING_H
#define FOLDING_H

#include "group.h"

typedef enum { AND, OR, XOR, MAX, MIN, SUM, PROD, INSCAN, EXSCAN } Fold;
static const char *const FOLDS[] = {"and", "or", "xor", "max", "min", "sum", "prod", "inscan", "exscan"};

/* Inputs repeat after this many elements, which keeps the model quick. No block of a power of two lines up with it. */
enum { PERIOD = 61, LARGEST_ELEMENT = 2 * sizeof(long double) };

/* In two's complement, extended to 64 bits. */
typedef struct {
    uint64_t real, imaginary;
} Number;

/* The type of an element, or of each half of a complex one. */
typedef struct {
    size_t size;
    int is_signed, is_integer;
    void (*store)(void *array, size_t index, int64_t value);
    int (*equal)(const void *left, const void *right, size_t count);
} Scalar;

typedef struct {
    const char *name;
    const Scalar *scalar;
    int parts;
    /* Reduces into the group's destination, and returns the status. */
    int (*call)(Fold fold, const void *source, size_t count);
    /* The operations that the type has. */
    Fold first, last;
} Reducer;

#define DEFINE_SCALAR(name, T)                                                   \
    static void store_##name(void *array, size_t index, int64_t value) {         \
        ((T *)array)[index] = (T)value;                                          \
    }                                                                            \
    static int equal_##name(const void *left, const void *right, size_t count) { \
        for (size_t i = 0; i < count; i++) {                                     \
            if (((const T *)left)[i] != ((const T *)right)[i]) return 0;         \
        }                                                                        \
        return 1;                                                                \
    }                                                                            \
    static const Scalar scalar_##name = {sizeof(T), (T)-1 < (T)1, (T)1 / 2 == 0, store_##name, equal_##name};

static uint64_t signed_bits(uint64_t seed, int bits) {
    return (uint64_t)((int64_t)scramble(seed) >> (64 - bits));
}

static uint64_t input_part(const Scalar *scalar, Fold fold, uint64_t seed) {
    int bits = scalar->is_integer ? 8 * (int)scalar->size : scalar->size == 4 ? 24 : scalar->size == 8 ? 53 : 64;
    /* Even bits would give all zeros or all ones on many PEs. */
    if (fold == AND) return scramble(seed) | scramble(~seed) | scramble(seed << 20);
    if (fold == OR) return scramble(seed) & scramble(~seed) & scramble(seed << 20);
    /* Unsigned types wrap. The others leave room for a factor of 16. */
    return signed_bits(seed, fold >= SUM && scalar->is_signed ? bits - 4 : bits);
}

static Number input(const Reducer *reducer, Fold fold, int member, size_t index) {
    uint64_t seed = 2 * ((group.first + member * group.stride) * PERIOD + index + 1);
    int is_complex = reducer->parts == 2, role = (int)((member + index) % group.size);
    Number number = {input_part(reducer->scalar, fold, seed), 0};
    if (is_complex) number.imaginary = input_part(reducer->scalar, fold, seed + 1);
    if (fold == PROD && role > 0) {
        /* One factor is large, two are small, and the rest only change the sign. */
        uint64_t sign = signed_bits(seed, 1) | 1;
        number.real = sign * (role > 2 ? 1 : is_complex ? 2 : 4 - role);
        number.imaginary = is_complex && role <= 2 ? signed_bits(seed + 1, 2) : 0;
    }
    return number;
}

static Number combine(const Reducer *reducer, Fold fold, Number a, Number b) {
    int less = reducer->scalar->is_signed ? (int64_t)a.real < (int64_t)b.real : a.real < b.real;
    Number result = {a.real + b.real, a.imaginary + b.imaginary};
    if (fold == AND) result.real = a.real & b.real;
    if (fold == OR) result.real = a.real | b.real;
    if (fold == XOR) result.real = a.real ^ b.real;
    if (fold == MAX) result = less ? b : a;
    if (fold == MIN) result = less ? a : b;
    if (fold == PROD) {
        result.real = a.real * b.real - a.imaginary * b.imaginary;
        result.imaginary = a.real * b.imaginary + a.imaginary * b.real;
    }
    return result;
}

static Number model(const Reducer *reducer, Fold fold, size_t index) {
    int members = fold == INSCAN ? group.me + 1 : fold == EXSCAN ? group.me : group.size;
    Number result = {0, 0};
    for (int member = 0; member < members; member++) {
        Number next = input(reducer, fold, member, index);
        result = member == 0 ? next : combine(reducer, fold, result, next);
    }
    return result;
}

static void store(const Reducer *reducer, void *array, size_t index, Number number) {
    reducer->scalar->store(array, index * reducer->parts, (int64_t)number.real);
    if (reducer->parts == 2) reducer->scalar->store(array, 2 * index + 1, (int64_t)number.imaginary);
}

/* `given` and `wanted` hold one period each. */
static void check_length(const Reducer *reducer, Fold fold, const void *given, const void *wanted, size_t length) {
    size_t size = reducer->scalar->size * reducer->parts, count = elements_in(length, size);
    size_t bytes = count * size, period = PERIOD * size;
    for (int in_place = 0; in_place < 2; in_place++) {
        unsigned char *source = in_place ? group.dest : group.source;
        CASE("%s %s of %zu%s, %s", reducer->name, FOLDS[fold], count, in_place ? " in place" : "", group.label);
        clear_with_guards(group.dest, bytes);
        /* A source is only ready while its owner is in the call, unless it is also the destination. */
        if (!in_place) shmem_barrier_all();
        for (size_t at = 0; group.me >= 0 && at < bytes; at += period) {
            memcpy(source + at, given, bytes - at < period ? bytes - at : period);
        }
        if (in_place) shmem_barrier_all();
        if (group.me >= 0) EXPECT(reducer->call(fold, source, count) == 0);
        else EXPECT(untouched(group.dest, bytes));
        memset(group.source, 0, bytes);
        for (size_t at = 0; group.me >= 0 && at < bytes; at += period) {
            size_t piece = bytes - at < period ? bytes - at : period;
            /* Equal values may differ in padding or in the sign of zero. */
            EXPECT(memcmp(group.dest + at, wanted, piece) == 0 ||
                   reducer->scalar->equal(group.dest + at, wanted, piece / reducer->scalar->size));
        }
        EXPECT(guards_hold(group.dest, bytes) && sync_is_restored());
    }
}

static void check_folds(const Reducer *reducer, int with_long_lengths) {
    void *given = calloc(PERIOD, LARGEST_ELEMENT), *wanted = calloc(PERIOD, LARGEST_ELEMENT);
    for (int each = reducer->first; each <= (int)reducer->last; each++) {
        Fold fold = (Fold)each;
        for (size_t i = 0; group.me >= 0 && i < PERIOD; i++) {
            store(reducer, given, i, input(reducer, fold, group.me, i));
            store(reducer, wanted, i, model(reducer, fold, i));
        }
        for (size_t i = 0; i < LENGTH(SHORT_LENGTHS); i++) {
            if (THOROUGH || SHORT_LENGTHS[i] == 100) check_length(reducer, fold, given, wanted, SHORT_LENGTHS[i]);
        }
        for (size_t i = 0; THOROUGH && with_long_lengths && i < LENGTH(LONG_LENGTHS); i++) {
            check_length(reducer, fold, given, wanted, LONG_LENGTHS[i]);
        }
    }
    free(given);
    free(wanted);
}

/* The cases of a switch on the fold. REDUCE(name, routine) makes the call. */
#define BITWISE_CASES(name, suffix)              \
    case AND: return REDUCE(name, and_##suffix); \
    case OR: return REDUCE(name, or_##suffix);   \
    case XOR: return REDUCE(name, xor_##suffix);
#define ORDER_CASES(name, suffix)                \
    case MAX: return REDUCE(name, max_##suffix); \
    case MIN: return REDUCE(name, min_##suffix);
#define ARITHMETIC_CASES(name, suffix)           \
    case SUM: return REDUCE(name, sum_##suffix); \
    case PROD: return REDUCE(name, prod_##suffix);

#define DEFINE_CALL(id, T, cases)                                     \
    static int call_##id(Fold fold, const void *from, size_t count) { \
        typedef T Element;                                            \
        Element *dest = (Element *)group.dest;                        \
        const Element *source = (const Element *)from;                \
        switch (fold) {                                               \
        cases                                                         \
        default: return -1;                                           \
        }                                                             \
    }

#endif

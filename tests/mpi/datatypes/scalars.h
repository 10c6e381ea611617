/* Every predefined operation on every predefined datatype, one element at a time. */
#include "common.h"

#include <float.h>
#include <math.h>

enum Operation { SUM, PROD, MIN, MAX, LAND, LOR, LXOR, BAND, BOR, BXOR, MINLOC, MAXLOC, REPLACE, NO_OP };

static const MPI_Op OPS[] = {MPI_SUM,  MPI_PROD, MPI_MIN,  MPI_MAX,    MPI_LAND,   MPI_LOR,     MPI_LXOR,
                             MPI_BAND, MPI_BOR,  MPI_BXOR, MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP};

/* Sets of operations. */
enum {
    ARITHMETIC = 1 << SUM | 1 << PROD,
    LOGICAL = 1 << LAND | 1 << LOR | 1 << LXOR,
    BITWISE = 1 << BAND | 1 << BOR | 1 << BXOR,
    LOCATION = 1 << MINLOC | 1 << MAXLOC,
    REAL = ARITHMETIC | 1 << MIN | 1 << MAX | LOGICAL,
    INTEGER = REAL | BITWISE,
};

typedef struct {
    size_t extent;
    /* Stores a random value, which is often an extreme one. */
    void (*draw)(void *);
    /* Sets right to left op right. */
    void (*apply)(enum Operation, const void *left, void *right);
    /* Whether two have the same bits, apart from padding and the payloads of NaNs. */
    bool (*same)(const void *, const void *);
} Kind;

#define IS_NAN(value) ((value) != (value))
#define KIND(name, T) static const Kind name = {sizeof(T), draw_##name, apply_##name, same_##name};

#define ORDERED_CASES                                    \
    case MIN: *b = IS_NAN(*b) || *b < a ? *b : a; break; \
    case MAX: *b = IS_NAN(*b) || *b > a ? *b : a; break; \
    case LAND: *b = a && *b; break;                      \
    case LOR: *b = a || *b; break;                       \
    case LXOR: *b = !a != !*b; break;

typedef unsigned __int128 Widest;

#define INTEGER_KIND(name, T)                                                                              \
    static void draw_##name(void *to) {                                                                    \
        Widest top = (Widest)1 << (8 * sizeof(T) - 1), any = (Widest)random_bits() << 64 | random_bits();  \
        *(T *)to = (Widest[]){0, 0, 1, 2, -1, top, top - 1, any, any}[between(0, 8)];                      \
    }                                                                                                      \
    static void apply_##name(enum Operation operation, const void *left, void *right) {                    \
        T a = *(const T *)left, *b = right;                                                                \
        switch (operation) {                                                                               \
            ORDERED_CASES                                                                                  \
        case SUM: *b = (Widest)a + (Widest)*b; break;                                                      \
        case PROD: *b = (Widest)a * (Widest)*b; break;                                                     \
        case BAND: *b &= a; break;                                                                         \
        case BOR: *b |= a; break;                                                                          \
        default: *b ^= a;                                                                                  \
        }                                                                                                  \
    }                                                                                                      \
    static bool same_##name(const void *one, const void *other) { return !memcmp(one, other, sizeof(T)); } \
    KIND(name, T)

/* `Exact` is the type in which a complex product's parts are computed. */
#define FLOAT_KINDS(name, T, Exact, greatest, least)                                             \
    static void draw_##name(void *to) {                                                          \
        T any = (T)between(-30000, 30000) / between(1, 999);                                     \
        T extreme = (T[]){0, 1, greatest, least, INFINITY, NAN}[between(0, 5)];                  \
        *(T *)to = between(0, 3) ? any : between(0, 1) ? extreme : -extreme;                     \
    }                                                                                            \
    static void apply_##name(enum Operation operation, const void *left, void *right) {          \
        T a = *(const T *)left, *b = right;                                                      \
        switch (operation) {                                                                     \
            ORDERED_CASES                                                                        \
        case SUM: *b += a; break;                                                                \
        default: *b *= a;                                                                        \
        }                                                                                        \
    }                                                                                            \
    static bool same_##name(const void *one, const void *other) {                                \
        T a = *(const T *)one, b = *(const T *)other;                                            \
        return IS_NAN(a) ? IS_NAN(b) : a == b && !signbit((double)a) == !signbit((double)b);     \
    }                                                                                            \
    static void draw_complex_##name(void *to) { draw_##name(to), draw_##name((T *)to + 1); }     \
    static void apply_complex_##name(enum Operation operation, const void *left, void *right) {  \
        T *out = right;                                                                          \
        Exact a = ((const T *)left)[0], b = ((const T *)left)[1], c = out[0], d = out[1];        \
        out[0] = operation == SUM ? a + c : a * c - b * d;                                       \
        out[1] = operation == SUM ? b + d : a * d + b * c;                                       \
    }                                                                                            \
    static bool same_complex_##name(const void *one, const void *other) {                        \
        return same_##name(one, other) && same_##name((const T *)one + 1, (const T *)other + 1); \
    }                                                                                            \
    KIND(name, T) KIND(complex_##name, T[2])

#define PAIR_KIND(name, V, value_kind, I)                                                                    \
    struct name {                                                                                            \
        V value;                                                                                             \
        I index;                                                                                             \
    };                                                                                                       \
    static void draw_##name(void *to) {                                                                      \
        struct name *pair = to;                                                                              \
        between(0, 1) ? draw_##value_kind(&pair->value) : (void)(pair->value = 1);                           \
        pair->index = between(-9, 9);                                                                        \
    }                                                                                                        \
    static void apply_##name(enum Operation operation, const void *left, void *right) {                      \
        struct name a = *(const struct name *)left, *b = right;                                              \
        bool is_tie = a.value == b->value || (IS_NAN(a.value) && IS_NAN(b->value));                          \
        bool is_better = IS_NAN(a.value) || (operation == MINLOC ? a.value < b->value : a.value > b->value); \
        if (is_tie ? a.index <= b->index : is_better) *b = a;                                                \
    }                                                                                                        \
    static bool same_##name(const void *one, const void *other) {                                            \
        const struct name *a = one, *b = other;                                                              \
        return same_##value_kind(&a->value, &b->value) && a->index == b->index;                              \
    }                                                                                                        \
    KIND(name, struct name)

INTEGER_KIND(character, char)
INTEGER_KIND(i8, int8_t)
INTEGER_KIND(i16, int16_t)
INTEGER_KIND(i32, int32_t)
INTEGER_KIND(i64, int64_t)
INTEGER_KIND(i128, __int128)
INTEGER_KIND(u8, uint8_t)
INTEGER_KIND(u16, uint16_t)
INTEGER_KIND(u32, uint32_t)
INTEGER_KIND(u64, uint64_t)
FLOAT_KINDS(f32, float, float, FLT_MAX, FLT_TRUE_MIN)
FLOAT_KINDS(f64, double, double, DBL_MAX, DBL_TRUE_MIN)
FLOAT_KINDS(extended, long double, long double, LDBL_MAX, LDBL_TRUE_MIN)
#ifdef __FLT16_MAX__
FLOAT_KINDS(f16, _Float16, float, __FLT16_MAX__, __FLT16_DENORM_MIN__)
#endif
#ifdef __FLT128_MAX__
FLOAT_KINDS(f128, _Float128, _Float128, __FLT128_MAX__, __FLT128_DENORM_MIN__)
#endif
PAIR_KIND(short_int, short, i16, int)
PAIR_KIND(int_int, int, i32, int)
PAIR_KIND(long_int, long, i64, int)
PAIR_KIND(float_int, float, f32, int)
PAIR_KIND(double_int, double, f64, int)
PAIR_KIND(extended_int, long double, extended, int)
PAIR_KIND(float_float, float, f32, float)
PAIR_KIND(double_double, double, f64, double)

typedef struct {
    MPI_Datatype type;
    const char *name;
    const Kind *kind;
    int operations;
} Named;

#define NAMED(name, kind, operations) {MPI_##name, "MPI_" #name, &kind, operations}
#define INTEGERS(name, kind) NAMED(name, kind, INTEGER)
#define REALS(name, kind) NAMED(name, kind, REAL)
#define COMPLEXES(name, kind) NAMED(name, complex_##kind, ARITHMETIC)
#define LOGICALS(name, kind) NAMED(name, kind, LOGICAL)
#define PAIRS(name, kind) NAMED(name, kind, LOCATION)

static const Named TYPES[] = {
    INTEGERS(CHAR, character), INTEGERS(CHARACTER, i8), INTEGERS(SIGNED_CHAR, i8), INTEGERS(SHORT, i16),
    INTEGERS(INT, i32), INTEGERS(LONG, i64), INTEGERS(LONG_LONG_INT, i64),
    INTEGERS(UNSIGNED_CHAR, u8), INTEGERS(UNSIGNED_SHORT, u16), INTEGERS(UNSIGNED, u32), INTEGERS(UNSIGNED_LONG, u64),
    INTEGERS(UNSIGNED_LONG_LONG, u64),
    INTEGERS(INT8_T, i8), INTEGERS(INT16_T, i16), INTEGERS(INT32_T, i32), INTEGERS(INT64_T, i64),
    INTEGERS(UINT8_T, u8), INTEGERS(UINT16_T, u16), INTEGERS(UINT32_T, u32), INTEGERS(UINT64_T, u64),
    INTEGERS(AINT, i64), INTEGERS(COUNT, i64), INTEGERS(OFFSET, i64), INTEGERS(INTEGER, i32),
    INTEGERS(INTEGER1, i8), INTEGERS(INTEGER2, i16), INTEGERS(INTEGER4, i32), INTEGERS(INTEGER8, i64),
    INTEGERS(INTEGER16, i128),
    LOGICALS(C_BOOL, u8), LOGICALS(CXX_BOOL, u8), LOGICALS(LOGICAL, i32), LOGICALS(LOGICAL1, i8),
    LOGICALS(LOGICAL2, i16), LOGICALS(LOGICAL4, i32), LOGICALS(LOGICAL8, i64), LOGICALS(LOGICAL16, i128),
    REALS(FLOAT, f32), REALS(REAL, f32), REALS(REAL4, f32), REALS(DOUBLE, f64), REALS(DOUBLE_PRECISION, f64),
    REALS(REAL8, f64), REALS(LONG_DOUBLE, extended),
    COMPLEXES(C_COMPLEX, f32), COMPLEXES(CXX_FLOAT_COMPLEX, f32), COMPLEXES(COMPLEX, f32),
    COMPLEXES(COMPLEX8, f32), COMPLEXES(C_DOUBLE_COMPLEX, f64), COMPLEXES(CXX_DOUBLE_COMPLEX, f64),
    COMPLEXES(DOUBLE_COMPLEX, f64), COMPLEXES(COMPLEX16, f64), COMPLEXES(C_LONG_DOUBLE_COMPLEX, extended),
    COMPLEXES(CXX_LONG_DOUBLE_COMPLEX, extended),
#ifdef __FLT16_MAX__
    REALS(REAL2, f16), COMPLEXES(COMPLEX4, f16),
#endif
#ifdef __FLT128_MAX__
    REALS(REAL16, f128), COMPLEXES(COMPLEX32, f128),
#endif
    PAIRS(SHORT_INT, short_int), PAIRS(2INT, int_int), PAIRS(LONG_INT, long_int), PAIRS(FLOAT_INT, float_int),
    PAIRS(DOUBLE_INT, double_int), PAIRS(LONG_DOUBLE_INT, extended_int), PAIRS(2INTEGER, int_int),
    PAIRS(2REAL, float_float), PAIRS(2DOUBLE_PRECISION, double_double),
    NAMED(BYTE, u8, BITWISE), NAMED(PACKED, u8, 0), NAMED(WCHAR, u32, 0),
};

/* The array that a rank contributes. The caller frees it. */
static inline char *operands(const Kind *kind, int rank, int count) {
    char *array = calloc(count + 1, kind->extent);
    seed = rank * 1000003 + count;
    for (int index = 0; index < count; index++) kind->draw(array + index * kind->extent);
    return array;
}

/* The arrays of the first `ranks` ranks, folded from the left. The caller frees it. */
static inline char *fold(const Kind *kind, enum Operation operation, int ranks, int count) {
    char *left = operands(kind, 0, count);
    for (int rank = 1; rank < ranks; rank++) {
        char *right = operands(kind, rank, count);
        for (size_t at = 0; at < count * kind->extent; at += kind->extent)
            kind->apply(operation, left + at, right + at);
        free(left);
        left = right;
    }
    return left;
}

static inline bool agree(const Kind *kind, const char *one, const char *other, int count) {
    while (count > 0 && kind->same(one, other)) one += kind->extent, other += kind->extent, count--;
    return count == 0;
}

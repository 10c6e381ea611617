/* Arithmetic on the floats that Rust lacks. See wide.rs, and scalar.rs for what each operation means. */
#include <float.h>
#include <stddef.h>
#include <string.h>

typedef long double long_double;
#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif

enum { SIZE = 16, PAIR = SIZE + sizeof(int) };
_Static_assert(sizeof(long_double) == SIZE && sizeof(quad) == SIZE, "wide.rs assumes this size");

/* x87's format has padding, which must not carry stack contents to a peer or make equal results differ. */
#define ACCESS(type, used)                           \
    static type load_##type(const char *from) {      \
        type value;                                  \
        memcpy(&value, from, SIZE);                  \
        return value;                                \
    }                                                \
    static void store_##type(char *to, type value) { \
        memcpy(to, &value, used);                    \
        memset(to + (used), 0, SIZE - (used));       \
    }

ACCESS(long_double, LDBL_MANT_DIG == 64 ? 10 : SIZE)
ACCESS(quad, SIZE)

void rushmem_long_double_to_quad(char *value) { store_quad(value, load_long_double(value)); }
void rushmem_quad_to_long_double(char *value) { store_long_double(value, load_quad(value)); }

#define KERNEL(name, size)                                                                \
    static void name(char *out, const char *lefts, const char *rights);                   \
    void rushmem_##name(char *out, const char *lefts, const char *rights, size_t count) { \
        for (size_t at = 0; at < count * (size); at += (size))                            \
            name(out + at, lefts + at, rights + at);                                      \
    }                                                                                     \
    static void name(char *out, const char *lefts, const char *rights)

#define REAL(type, operation, result)                                \
    KERNEL(type##_##operation, SIZE) {                               \
        type left = load_##type(lefts), right = load_##type(rights); \
        store_##type(out, result);                                   \
    }

#define COMPLEX(type, operation, real, imaginary)                     \
    KERNEL(complex_##type##_##operation, 2 * SIZE) {                  \
        type a = load_##type(lefts), b = load_##type(lefts + SIZE);   \
        type c = load_##type(rights), d = load_##type(rights + SIZE); \
        store_##type(out, real);                                      \
        store_##type(out + SIZE, imaginary);                          \
    }

#define ARITHMETIC(type)                                           \
    REAL(type, Sum, left + right)                                  \
    REAL(type, Product, left * right)                              \
    REAL(type, Min, right < left || right != right ? right : left) \
    REAL(type, Max, right > left || right != right ? right : left) \
    REAL(type, LogicalAnd, left != 0 && right != 0)                \
    REAL(type, LogicalOr, left != 0 || right != 0)                 \
    REAL(type, LogicalXor, (left != 0) != (right != 0))            \
    COMPLEX(type, Sum, a + c, b + d)                               \
    COMPLEX(type, Product, a * c - b * d, a * d + b * c)

ARITHMETIC(long_double)
ARITHMETIC(quad)

#define BEATS(one, precedes, other) (one precedes other || (one != one && other == other))

#define LOCATED(operation, precedes)                                                                            \
    KERNEL(located_long_double_##operation, PAIR) {                                                             \
        long_double left = load_long_double(lefts), right = load_long_double(rights);                           \
        int left_index, right_index;                                                                            \
        memcpy(&left_index, lefts + SIZE, sizeof(int));                                                         \
        memcpy(&right_index, rights + SIZE, sizeof(int));                                                       \
        int wins = BEATS(right, precedes, left) || (!BEATS(left, precedes, right) && right_index < left_index); \
        store_long_double(out, wins ? right : left);                                                            \
        memcpy(out + SIZE, wins ? &right_index : &left_index, sizeof(int));                                     \
    }

LOCATED(MinLocation, <)
LOCATED(MaxLocation, >)

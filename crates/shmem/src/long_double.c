/* What Rust cannot express: passing a long double by value. See long_double.rs. */
#include <float.h>
#include <string.h>

typedef void *Context;
#define DEFAULT ((Context)1)

void rushmem_put_long_double(Context ctx, long double *dest, const void *value, int pe, _Bool names_context);
void rushmem_get_long_double(Context ctx, void *value, const long double *source, int pe, _Bool names_context);

/* x87's format has padding, which must not carry stack contents to a peer. */
static void store(void *to, long double value) {
    enum { USED = LDBL_MANT_DIG == 64 ? 10 : sizeof value };
    memcpy(to, &value, USED);
    memset((char *)to + USED, 0, sizeof value - USED);
}

static long double load(const void *from) {
    long double value;
    memcpy(&value, from, sizeof value);
    return value;
}

static void put(Context ctx, long double *dest, long double value, int pe, _Bool names_context) {
    char bytes[sizeof value];
    store(bytes, value);
    rushmem_put_long_double(ctx, dest, bytes, pe, names_context);
}

static long double get(Context ctx, const long double *source, int pe, _Bool names_context) {
    char bytes[sizeof *source];
    rushmem_get_long_double(ctx, bytes, source, pe, names_context);
    return load(bytes);
}

void rushmem_shmem_longdouble_p(long double *dest, long double value, int pe) { put(DEFAULT, dest, value, pe, 0); }
long double rushmem_shmem_longdouble_g(const long double *source, int pe) { return get(DEFAULT, source, pe, 0); }

void rushmem_shmem_ctx_longdouble_p(Context ctx, long double *dest, long double value, int pe) {
    put(ctx, dest, value, pe, 1);
}

long double rushmem_shmem_ctx_longdouble_g(Context ctx, const long double *source, int pe) {
    return get(ctx, source, pe, 1);
}

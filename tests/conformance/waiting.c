/* Waiting and testing, on one variable and on many. */
#include "common.h"

enum { COUNT = 5, EVERY = (1 << COUNT) - 1 };
static const int COMPARISONS[] = {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT, SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE};

typedef enum { ALL, ANY, SOME } Quantifier;

typedef struct {
    Quantifier quantifier;
    int waits, is_vector, cmp;
    size_t count;
    const int *status;
    /* Only the first counts unless `is_vector`. */
    int64_t values[COUNT];
    size_t indices[COUNT + 1];
} Query;

typedef struct {
    const char *name;
    size_t size;
    void (*set)(int index, int64_t value, int pe);
    int (*model)(int64_t left, int cmp, int64_t right);
    int (*one)(int waits, int index, int cmp, int64_t value);
    /* Null for the deprecated types. */
    size_t (*many)(Query *query);
} Type;

static void *variables;

#define DEFINE_ONE(name, T, setter)                                                                              \
    static void set_##name(int index, int64_t value, int pe) {                                                   \
        CALL(name, setter, (T *)variables + index, (T)value, pe);                                                \
    }                                                                                                            \
    static int model_##name(int64_t left, int cmp, int64_t right) {                                              \
        T a = (T)left, b = (T)right;                                                                             \
        if (a == b) return cmp == SHMEM_CMP_EQ || cmp == SHMEM_CMP_GE || cmp == SHMEM_CMP_LE;                    \
        if (a > b) return cmp == SHMEM_CMP_NE || cmp == SHMEM_CMP_GT || cmp == SHMEM_CMP_GE;                     \
        return cmp == SHMEM_CMP_NE || cmp == SHMEM_CMP_LT || cmp == SHMEM_CMP_LE;                                \
    }                                                                                                            \
    static int one_##name(int waits, int index, int cmp, int64_t value) {                                        \
        T *ivar = (T *)variables + index;                                                                        \
        return waits ? (CALL(name, wait_until, ivar, cmp, (T)value), 1) : CALL(name, test, ivar, cmp, (T)value); \
    }

#define ASK(name, suffix, value)                                                                                     \
    if (q->quantifier == ALL && q->waits)                                                                            \
        return CALL(name, wait_until_all##suffix, ivars, q->count, q->status, q->cmp, value), 1;                     \
    if (q->quantifier == ALL) return CALL(name, test_all##suffix, ivars, q->count, q->status, q->cmp, value);        \
    if (q->quantifier == ANY && q->waits)                                                                            \
        return CALL(name, wait_until_any##suffix, ivars, q->count, q->status, q->cmp, value);                        \
    if (q->quantifier == ANY) return CALL(name, test_any##suffix, ivars, q->count, q->status, q->cmp, value);        \
    if (q->waits) return CALL(name, wait_until_some##suffix, ivars, q->count, q->indices, q->status, q->cmp, value); \
    return CALL(name, test_some##suffix, ivars, q->count, q->indices, q->status, q->cmp, value)

#define DEFINE_MANY(name, T)                                         \
    DEFINE_ONE(name, T, atomic_set)                                  \
    static size_t many_##name(Query *q) {                            \
        T *ivars = (T *)variables, values[COUNT];                    \
        for (int i = 0; i < COUNT; i++) values[i] = (T)q->values[i]; \
        if (q->is_vector) {                                          \
            ASK(name, _vector, values);                              \
        }                                                            \
        ASK(name, , values[0]);                                      \
    }
STANDARD_AMO_TYPES(DEFINE_MANY)
DEFINE_ONE(short, short, p)
DEFINE_ONE(ushort, unsigned short, p)

#define DESCRIBE(name, T) {#name, sizeof(T), set_##name, model_##name, one_##name, many_##name},
static const Type TYPES[] = {
    STANDARD_AMO_TYPES(DESCRIBE)
    {"short", sizeof(short), set_short, model_short, one_short, NULL},
    {"ushort", sizeof(short), set_ushort, model_ushort, one_ushort, NULL},
};

static void set_all(const Type *type, const int64_t *values, int pe) {
    for (int i = 0; i < COUNT; i++) type->set(i, values[i], pe);
    shmem_quiet();
}

/* `included` and `ready` have a bit for each variable. */
static void check_answer(const Type *type, Query *query, unsigned included, unsigned ready) {
    memset(query->indices, UNTOUCHED, sizeof query->indices);
    size_t answer = type->many(query);
    if (query->quantifier == ALL) EXPECT(answer == (size_t)(ready == included));
    if (query->quantifier == ANY) EXPECT(ready ? answer < COUNT && ready >> answer & 1 : answer == SIZE_MAX);
    if (query->quantifier == SOME) {
        /* Each variable is tested at least once, and none changes, so all that are ready are reported. */
        EXPECT(answer <= COUNT && untouched(query->indices + COUNT, sizeof(size_t)));
        for (size_t i = 0; i < answer; i++) {
            EXPECT(query->indices[i] < COUNT && ready >> query->indices[i] & 1);
            ready &= ~(1u << query->indices[i]);
        }
        EXPECT(ready == 0);
    }
}

static Query query_of_form(int form, int cmp) {
    Query query;
    memset(&query, 0, sizeof query);
    query.quantifier = (Quantifier)(form % 3);
    query.is_vector = form / 3 % 2;
    query.waits = form / 6;
    query.cmp = cmp;
    query.count = COUNT;
    return query;
}

/* Tries every subset of the variables, then a null status array, then a length of zero. */
static void check_subsets(const Type *type, const int64_t *held, Query query) {
    enum { NO_STATUS = EVERY + 1, NO_LENGTH };
    for (unsigned subset = 0; subset <= NO_LENGTH; subset++) {
        unsigned included = subset == NO_STATUS ? (unsigned)EVERY : subset == NO_LENGTH ? 0 : subset, ready = 0;
        int status[COUNT], original[COUNT];
        for (int i = 0; i < COUNT; i++) {
            /* Any value but zero excludes. */
            original[i] = status[i] = included >> i & 1 ? 0 : i % 2 ? 1 : -256;
            ready |= (type->model(held[i], query.cmp, query.values[query.is_vector ? i : 0]) << i) & included;
        }
        query.status = subset <= EVERY ? status : NULL;
        query.count = subset == NO_LENGTH ? 0 : COUNT;
        int would_block = query.waits && (query.quantifier == ALL ? ready != included : included && !ready);
        if (!would_block) check_answer(type, &query, included, ready);
        EXPECT(memcmp(status, original, sizeof status) == 0);
    }
}

static void check_comparisons(const Type *type) {
    /* Some differ only in the top bit, and their order depends on whether the type has a sign. */
    const int64_t held[COUNT] = {1, -1, (int64_t)((uint64_t)1 << (8 * type->size - 1) | 1), 2, 1};
    set_all(type, held, me);
    for (size_t c = 0; c < LENGTH(COMPARISONS); c++) {
        for (int other = 0; other < COUNT; other++) {
            int cmp = COMPARISONS[c];
            CASE("%s, comparison %d with value %d", type->name, cmp, other);
            for (int i = 0; i < COUNT; i++) {
                int ready = type->model(held[i], cmp, held[other]);
                EXPECT(type->one(0, i, cmp, held[other]) == ready);
                if (ready) type->one(1, i, cmp, held[other]);
            }
            for (int form = 0; type->many && form < 12; form++) {
                CASE("%s, form %d, comparison %d with value %d", type->name, form, cmp, other);
                Query query = query_of_form(form, cmp);
                for (int i = 0; i < COUNT; i++) query.values[i] = held[(other + i) % COUNT];
                check_subsets(type, held, query);
            }
        }
    }
}

/* A variable that stays ready must not hide the others. */
static void check_fairness(const Type *type) {
    static const int64_t zeros[COUNT] = {0};
    set_all(type, zeros, me);
    for (int form = ANY; form < 12; form += 3) {
        CASE("%s, form %d, fairness", type->name, form);
        Query query = query_of_form(form, SHMEM_CMP_EQ);
        unsigned seen = 0;
        for (int call = 0; call < 10000 && seen != EVERY; call++) seen |= 1u << type->many(&query);
        EXPECT(seen == EVERY);
    }
}

/* The waits begin before PE 0 changes anything. Form 12 is the wait on one variable. */
static void check_blocking(const Type *type, int form) {
    static const int64_t zeros[COUNT] = {0}, ones[COUNT] = {1, 1, 1, 1, 1};
    CASE("%s, form %d, blocking", type->name, form);
    Query query = query_of_form(form, SHMEM_CMP_NE);
    int needs_all = form < 12 && query.quantifier == ALL;
    set_all(type, zeros, me);
    shmem_barrier_all();
    if (me == 0) {
        dawdle();
        for (int pe = 0; pe < npes; pe++) type->set(3, 1, pe);
        if (needs_all) dawdle();
        for (int pe = 0; needs_all && pe < npes; pe++) set_all(type, ones, pe);
        shmem_quiet();
    }
    if (form == 12) type->one(1, 3, SHMEM_CMP_NE, 0);
    else check_answer(type, &query, EVERY, needs_all ? EVERY : 1 << 3);
    for (int i = 0; i < COUNT; i++) EXPECT(type->one(0, i, SHMEM_CMP_EQ, needs_all || i == 3));
    shmem_barrier_all();
}

int main(void) {
    static int64_t statics[COUNT];
    start();
    void *places[] = {statics, shmem_malloc(sizeof statics)};
    for (size_t place = 0; place < LENGTH(places); place++) {
        variables = places[place];
        for (const Type *type = TYPES; type < TYPES + LENGTH(TYPES); type++) {
            check_comparisons(type);
            if (type->many) check_fairness(type);
            for (int form = type->many ? 6 : 12; form <= 12; form++) check_blocking(type, form);
        }
    }
    shmem_free(places[1]);
    return finish();
}

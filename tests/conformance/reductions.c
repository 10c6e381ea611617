/* Reductions and scans on teams. */
#include "folding.h"

#define REDUCE(name, routine) CALL(name, routine, group.team, dest, source, count)
#define SUM_CASES(name)                           \
    ARITHMETIC_CASES(name, reduce)                \
    case INSCAN: return REDUCE(name, sum_inscan); \
    case EXSCAN: return REDUCE(name, sum_exscan);

#define DEFINE_BITWISE(name, T) \
    DEFINE_CALL(name, T, BITWISE_CASES(name, reduce) ORDER_CASES(name, reduce) SUM_CASES(name))
#define DEFINE_ORDERED(name, T) DEFINE_CALL(name, T, ORDER_CASES(name, reduce) SUM_CASES(name))
#define DEFINE_COMPLEX(id, name, T, Part) DEFINE_CALL(id, T, SUM_CASES(name))
RMA_TYPES(DEFINE_SCALAR)
BITWISE_REDUCTION_TYPES(DEFINE_BITWISE)
OTHER_RMA_TYPES(DEFINE_ORDERED)
COMPLEX_TYPES(DEFINE_COMPLEX)

#define BITWISE(name, T) {#name, &scalar_##name, 1, call_##name, AND, EXSCAN},
#define ORDERED(name, T) {#name, &scalar_##name, 1, call_##name, MAX, EXSCAN},
#define COMPLEX(id, name, T, Part) {#id, &scalar_##Part, 2, call_##id, SUM, EXSCAN},
static const Reducer REDUCERS[] = {BITWISE_REDUCTION_TYPES(BITWISE) OTHER_RMA_TYPES(ORDERED) COMPLEX_TYPES(COMPLEX)};

/* No barrier lies between these calls, so a fast member is in the next while a slow one is in the last. */
static void check_back_to_back(void) {
    enum { ROUNDS = 200 };
    long *source = (long *)group.source, *dest = (long *)group.dest;
    CHECK(shmem_team_sync(group.team) == 0);
    for (long round = 0; round < ROUNDS; round++) {
        *source = round * (group.me + 1);
        CHECK(CALL(long, sum_reduce, group.team, dest + 2 * round, source, 1) == 0);
        CHECK(CALL(long, sum_exscan, group.team, dest + 2 * round + 1, source, 1) == 0);
        CHECK(dest[2 * round] == round * group.size * (group.size + 1) / 2);
        CHECK(dest[2 * round + 1] == round * group.me * (group.me + 1) / 2);
    }
}

static void check_everything(void) {
    for (const Reducer *reducer = REDUCERS; reducer < REDUCERS + LENGTH(REDUCERS); reducer++) {
        /* The narrowest element, a common one and the widest. */
        check_folds(reducer, reducer->call == call_uchar || reducer->call == call_double ||
                                 reducer->call == call_longdouble || reducer->call == call_complexd);
    }
    if (group.me >= 0) check_back_to_back();
}

int main(void) {
    start();
    on_every_team(check_everything);
    return finish();
}

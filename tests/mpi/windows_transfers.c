/* Random transfers, with gaps on any side, against a model of the target's memory. */
#include "windows.h"

enum { INTS = 1 << 19, STEPS = 30 };

static unsigned seed;
static int below(int limit) { return rand_r(&seed) % limit; }

/* Ints in blocks that are evenly spaced, upwards or downwards. */
struct shape {
    int first, block, stride, count;
    MPI_Datatype type;
};

static struct shape any_shape(int ints) {
    int block = ints % 3 || below(2) ? 1 : 3, stride = block + 1 + below(2), reach = ints / block * stride;
    struct shape shape = {below(INTS - reach), block, stride, 1, MPI_INT};
    switch (below(5)) {
    case 0:
        shape.first += reach - stride, shape.stride = -stride;
        /* fall through */
    case 1:
        OK(MPI_Type_vector(ints / block, block, shape.stride, MPI_INT, &shape.type));
        break;
    case 2: {
        MPI_Datatype inner;
        OK(MPI_Type_contiguous(block, MPI_INT, &inner));
        OK(MPI_Type_create_resized(inner, -8, stride * sizeof(int), &shape.type));
        OK(MPI_Type_free(&inner));
        shape.count = ints / block;
        break;
    }
    default:
        shape.stride = block, shape.count = ints;
    }
    OK(MPI_Type_commit(&shape.type));
    return shape;
}

static int place(struct shape shape, int index) {
    return shape.first + index / shape.block * shape.stride + index % shape.block;
}

enum call { PUT, GET, ACCUMULATE, GET_ACCUMULATE };

#define OWN(array, shape) array + shape.first, shape.count, shape.type
/* The plain call, its large-count form, or the one with a request. */
#define SOME_FORM(plain, requested, ...) \
    OK(form == 0 ? plain(__VA_ARGS__) : form == 1 ? plain##_c(__VA_ARGS__) : requested(__VA_ARGS__, &request))

static void step(struct window window, int target, int *model, int *origin, int *result, int *expected) {
    const int limits[] = {1, 1, 4, 100, 3000, 40000, INTS / 3 - 1};
    const MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_BXOR, MPI_REPLACE, MPI_NO_OP};
    int limit = limits[below(7)], ints = limit - below(limit) / 4, call = below(4), form = below(3);
    MPI_Op op = call == PUT ? MPI_REPLACE : call == GET ? MPI_NO_OP : ops[below(call == ACCUMULATE ? 4 : 5)];
    struct shape shapes[] = {any_shape(ints), any_shape(ints), any_shape(ints)};
    struct shape from = shapes[0], back = shapes[1], there = shapes[2];
    for (int index = 0; index < ints; index++) {
        int *element = &model[place(there, index)], operand = origin[place(from, index)] = below(1 << 20);
        if (call == GET || call == GET_ACCUMULATE) expected[place(back, index)] = *element;
        if (op == MPI_SUM) *element += operand;
        if (op == MPI_BXOR) *element ^= operand;
        if (op == MPI_REPLACE || (op == MPI_MAX && operand > *element)) *element = operand;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win win = window.win;
#define THERE target, window.starts[target] + there.first * sizeof(int), there.count, there.type
    if (call == PUT) SOME_FORM(MPI_Put, MPI_Rput, OWN(origin, from), THERE, win);
    if (call == GET) SOME_FORM(MPI_Get, MPI_Rget, OWN(result, back), THERE, win);
    if (call == ACCUMULATE) SOME_FORM(MPI_Accumulate, MPI_Raccumulate, OWN(origin, from), THERE, op, win);
    if (call == GET_ACCUMULATE)
        SOME_FORM(MPI_Get_accumulate, MPI_Rget_accumulate, OWN(origin, from), OWN(result, back), THERE, op, win);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Win_flush(target, win));
    CHECK(!memcmp(result, expected, INTS * sizeof(int)));
    for (int index = 0; index < 3; index++)
        if (shapes[index].type != MPI_INT) OK(MPI_Type_free(&shapes[index].type));
}

static void random_transfers(enum kind kind) {
    struct window window = make(kind, INTS * sizeof(int));
    int *arrays, target = (me + 1) % ranks;
    /* The target can help only with memory that it has mapped. */
    OK(MPI_Alloc_mem(4 * INTS * sizeof(int), MPI_INFO_NULL, &arrays));
    int *model = memset(arrays, 0, 4 * INTS * sizeof(int));
    long copies = kernel_copies;
    seed = kind * 100 + me;
    for (int turn = 0; turn < 2; turn++) {
        if (me % 2 == turn) {
            OK(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window.win));
            for (int done = 0; done < STEPS; done++)
                step(window, target, model, arrays + INTS, arrays + 2 * INTS, arrays + 3 * INTS);
            OK(MPI_Win_unlock(target, window.win));
        }
        OK(MPI_Barrier(WORLD));
    }
    if (WORLD == MPI_COMM_WORLD || kind != BORROWED)
        CHECK((kernel_copies > copies) == (is_private(kind) && ranks > 1 && !getenv("RUSHMEM_COPY")));
    OK(MPI_Sendrecv_replace(model, INTS, MPI_INT, target, 0, (me + ranks - 1) % ranks, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(!memcmp(window.own, model, INTS * sizeof(int)));
    OK(MPI_Free_mem(arrays));
    unmake(window);
}

/* Each width, aligned or not, with the bytes around it watched. */
static void single_elements(enum kind kind) {
    struct window window = make(kind, 64);
    const MPI_Datatype types[] = {MPI_UINT8_T, MPI_INT16_T, MPI_INT32_T, MPI_UINT64_T};
    int target = (me + 1) % ranks;
    OK(MPI_Win_lock_all(0, window.win));
    for (int power = 0; power < 4; power++)
        for (int offset = 7; offset < 9; offset++) {
            MPI_Aint start = window.starts[target];
            long five = 5, seven = 7, twelve = 12, all = -1, found = 0, ones = -1ul >> (64 - (8 << power));
            char bytes[64], zeros[64] = {0};
#define ONE types[power], target, start + offset
            OK(MPI_Fetch_and_op(&five, &found, ONE, MPI_REPLACE, window.win));
            /* Here and next, the result overwrites an input. */
            OK(MPI_Fetch_and_op(&seven, &seven, ONE, MPI_SUM, window.win));
            OK(MPI_Win_flush_local(target, window.win));
            CHECK(seven == 5);
            OK(MPI_Compare_and_swap(&all, &five, &five, ONE, window.win));
            OK(MPI_Compare_and_swap(&all, &twelve, &found, ONE, window.win));
            OK(MPI_Win_flush_local_all(window.win));
            CHECK(five == 12 && found == 12);
            OK(MPI_Fetch_and_op(NULL, &found, ONE, MPI_NO_OP, window.win));
            OK(MPI_Accumulate(&(long){1}, 1, ONE, 1, types[power], MPI_SUM, window.win));
            OK(MPI_Win_flush_all(window.win));
            OK(MPI_Get(bytes, 64, MPI_BYTE, target, start, 64, MPI_BYTE, window.win));
            OK(MPI_Win_flush(target, window.win));
            CHECK(found == ones && !memcmp(bytes, zeros, 64));
        }
    OK(MPI_Win_unlock_all(window.win));
    unmake(window);
}

/* Their packed size is no power of two, and the padding is not ours to write. */
static void pairs(enum kind kind) {
    enum { PAIRS = 9000 };
    static struct { double value; int index, padding; } operands[PAIRS], *own;
    struct window window = make(kind, sizeof operands);
    own = window.own;
    for (int at = 0; at < PAIRS; at++) operands[at] = (typeof(*own)){at % ranks == me ? 2 : 1, me, -1};
    OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, window.win));
    OK(MPI_Accumulate(operands, PAIRS, MPI_DOUBLE_INT, 0, window.starts[0], PAIRS, MPI_DOUBLE_INT, MPI_MAXLOC,
                      window.win));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win));
    for (int at = 0; me == 0 && at < PAIRS; at++)
        CHECK(own[at].value == 2 && own[at].index == at % ranks && !own[at].padding);
    unmake(window);
}

/* As with a message, the receiving end may be the longer. */
static void short_origins(enum kind kind) {
    struct window window = make(kind, 4 * sizeof(int));
    int target = (me + 1) % ranks, values[] = {1, 2, 3}, found[5] = {[4] = -1};
    MPI_Aint start = window.starts[target];
    OK(MPI_Win_fence(0, window.win));
    OK(MPI_Put(values, 3, MPI_INT, target, start, 4, MPI_INT, window.win));
    OK(MPI_Win_fence(0, window.win));
    OK(MPI_Get_accumulate(values, 2, MPI_INT, found, 5, MPI_INT, target, start, 4, MPI_INT, MPI_SUM, window.win));
    OK(MPI_Win_fence(0, window.win));
    CHECK(!memcmp(found, (int[]){1, 2, 3, 0, -1}, sizeof found) && !memcmp(window.own, (int[]){2, 4, 3, 0}, 16));
    unmake(window);
}

/* One datatype of addresses, over many attachments of both kinds of memory. */
static void across_attachments(void) {
    enum { CELLS = 300 };
    static int private[2 * CELLS];
    int *mapped, *cells[CELLS], values[CELLS], target = (me + 1) % ranks;
    MPI_Aint theirs[CELLS];
    MPI_Datatype type;
    struct window window = make(ATTACHED_ALLOC_MEM, 1);
    OK(MPI_Alloc_mem(sizeof private, MPI_INFO_NULL, &mapped));
    for (int at = 0; at < CELLS; at++) {
        cells[at] = (at % 2 ? private : mapped) + at * 7 % CELLS * 2;
        *cells[at] = 1000, values[at] = at;
        OK(MPI_Win_attach(window.win, cells[at], sizeof(int)));
    }
    OK(MPI_Sendrecv(cells, CELLS, MPI_AINT, (me + ranks - 1) % ranks, 0, theirs, CELLS, MPI_AINT, target, 0, WORLD,
                    MPI_STATUS_IGNORE));
    OK(MPI_Type_create_hindexed_block(CELLS, 1, theirs, MPI_INT, &type));
    OK(MPI_Type_commit(&type));
    OK(MPI_Win_fence(0, window.win));
    OK(MPI_Accumulate(values, CELLS, MPI_INT, target, 0, 1, type, MPI_SUM, window.win));
    OK(MPI_Win_fence(0, window.win));
    OK(MPI_Win_detach(window.win, cells[CELLS / 2]));
    OK(MPI_Win_fence(0, window.win));
    FAILS(RMA_RANGE, "no memory attached", MPI_Put(values, CELLS, MPI_INT, target, 0, 1, type, window.win));
    FAILS(RMA_RANGE, "no memory attached", MPI_Put(values, 2, MPI_INT, target, theirs[0], 2, MPI_INT, window.win));
    OK(MPI_Win_fence(0, window.win));
    for (int at = 0; at < CELLS; at++) CHECK(*cells[at] == 1000 + at);
    for (int at = 0; at < CELLS; at++)
        if (at != CELLS / 2) OK(MPI_Win_detach(window.win, cells[at]));
    OK(MPI_Type_free(&type));
    unmake(window);
    OK(MPI_Free_mem(mapped));
}

static void test(void) {
    for (enum kind kind = 0; kind < KINDS; kind++) {
        random_transfers(kind);
        single_elements(kind);
        pairs(kind);
        short_origins(kind);
    }
    across_attachments();
}

/* Random views and memory types in every form of access, against an array of bytes. */
#include "../datatypes/model.h"
#include <fcntl.h>
#include <unistd.h>

enum { CASES = 300, LARGEST = 400 << 10, BLANK = 255 };

static int me, ranks;

/* A byte's value depends on its offset alone, so ranks may write the same ones. */
static unsigned char value_at(long offset) { return offset % 251; }

/* Whether a model can tile a file that is written. */
static bool rises(const Model *model) {
    long end = 0;
    for (long index = 0; index < model->count; index++) {
        if (model->scalars[index].at < end) return false;
        end = model->scalars[index].at + model->scalars[index].size;
    }
    return model->size > 0 && extent_of(model) >= model->data.upper - model->data.lower;
}

static Model random_filetype(int depth) {
    Model old = depth > 0 ? random_filetype(depth - 1) : random_model(between(0, 2)), model = {0};
    for (; !rises(&old); old = random_model(between(0, 2))) discard(&old);
    if (old.count > 500) return old;
    int count = between(1, MOST_BLOCKS), lengths[MOST_BLOCKS], gap = between(0, 9) ? 12 : 9000;
    MPI_Aint places[MOST_BLOCKS], next = 0;
    for (int index = 0; index < count; index++) {
        append(&model, &old, places[index] = next + between(0, gap), lengths[index] = between(index == 0, 3));
        next = places[index] + lengths[index] * extent_of(&old);
    }
    MPI_Type_create_hindexed(count, lengths, places, old.type, &model.type);
    discard(&old);
    return model;
}

/* The offset of each of `len` bytes of tiled copies, after the first `skip`. */
static long *places_of(const Model *model, long origin, long skip, long len) {
    long *places = malloc((len + 1) * sizeof(long)), done = -skip;
    for (; done < len; origin += extent_of(model))
        for (long index = 0; index < model->count; index++)
            for (int byte = 0; byte < model->scalars[index].size; byte++, done++)
                if (done >= 0 && done < len) places[done] = origin + model->scalars[index].at + byte;
    return places;
}

typedef struct {
    Model file, memory;
    long displacement, skip, count, len, origin, span, *in_file, *in_memory;
} Access;

static void forget(Access *access) {
    discard(&access->file), discard(&access->memory), free(access->in_file), free(access->in_memory);
}

static bool is_usable(const Access *access) {
    if (access->len > 0 && access->in_file[access->len - 1] >= LARGEST) return false;
    bool *is_taken = calloc(access->span, 1), is_apart = true;
    for (long index = 0; index < access->len; index++) {
        is_apart &= !is_taken[access->in_memory[index]];
        is_taken[access->in_memory[index]] = true;
    }
    free(is_taken);
    return is_apart;
}

static Access random_access(long shift) {
    for (;;) {
        Access access = {.file = random_filetype(between(0, 1)), .memory = random_model(between(0, 2))};
        const Model *memory = &access.memory;
        access.displacement = shift + between(0, 5000);
        access.skip = between(0, 1) * between(0, 3 * access.file.size);
        access.count = between(0, 9) ? 1 + between(0, 30000) / greater(memory->size, 40) : 0;
        if (memory->size < 40) access.count *= between(1, 8);
        access.len = access.count * memory->size;
        long reach = access.count * extent_of(memory);
        access.origin = 8 - memory->data.lower - lesser(reach, 0);
        access.span = access.origin + memory->data.upper + greater(reach, 0) + 8;
        access.in_file = places_of(&access.file, access.displacement, access.skip, access.len);
        access.in_memory = places_of(memory, access.origin, 0, access.len);
        if (is_usable(&access)) return access;
        forget(&access);
    }
}

/* Returns how many bytes the status reports. */
static int transfer(MPI_File file, const Access *access, unsigned char *memory, bool writes, int form) {
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Offset position;
#define DATA memory + access->origin, access->count, access->memory.type
#define EITHER(prefix, suffix, ...) \
    (writes ? MPI_File_##prefix##write##suffix(file, __VA_ARGS__) : MPI_File_##prefix##read##suffix(file, __VA_ARGS__))
    MPI_File_seek(file, access->skip, MPI_SEEK_SET);
    if (form == 0) EITHER(, , DATA, &status);
    if (form == 1) EITHER(i, _c, DATA, &request);
    if (form == 2) EITHER(, _all, DATA, &status);
    if (form == 3) EITHER(i, _all, DATA, &request);
    if (form == 4) EITHER(, _all_begin_c, DATA), EITHER(, _all_end, memory, &status);
    if (form == 5) EITHER(, _at_c, access->skip, DATA, &status);
    if (form == 6) EITHER(i, _at, access->skip, DATA, &request);
    if (form == 7) EITHER(, _at_all_c, access->skip, DATA, &status);
    if (form == 8) EITHER(i, _at_all_c, access->skip, DATA, &request);
    if (form == 9) EITHER(, _at_all_begin, access->skip, DATA), EITHER(, _at_all_end, memory, &status);
    if (request != MPI_REQUEST_NULL) MPI_Wait(&request, &status);
    MPI_File_get_position(file, &position);
    CHECK(position == access->skip + (form < 5 ? access->len : 0));
    int bytes;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    return bytes;
}

static void try_case(MPI_File file, int descriptor) {
    static unsigned char expected[LARGEST], found[LARGEST + 1];
    long size = between(0, 1) * between(0, LARGEST / 4);
    memset(expected, 0, LARGEST), memset(expected, BLANK, size);
    if (me == 0) CHECK(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, expected, size, 0) == size);
    Access own = {0};
    /* Views that are alike but for a small shift interleave, so that collectives exchange data. */
    const bool are_alike = between(0, 2);
    const long shift = between(1, 9);
    const uint64_t first_seed = seed;
    for (int rank = 0; rank < ranks; rank++) {
        if (are_alike) seed = first_seed;
        Access access = random_access(rank * shift);
        for (long index = 0; index < access.len; index++) {
            expected[access.in_file[index]] = value_at(access.in_file[index]);
            size = greater(size, access.in_file[index] + 1);
        }
        if (rank == me) own = access;
        else forget(&access);
    }
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", between(0, 1) ? "4096" : "1000000");
    MPI_Type_commit(&own.file.type), MPI_Type_commit(&own.memory.type);
    MPI_File_set_view(file, own.displacement, MPI_BYTE, own.file.type, "native", info);
    MPI_File_set_atomicity(file, between(0, 9) == 0);
    MPI_Info_free(&info);

    unsigned char *memory = malloc(own.span), *wanted = memset(malloc(own.span), BLANK, own.span);
    memset(memory, BLANK - 1, own.span);
    for (long index = 0; index < own.len; index++) memory[own.in_memory[index]] = value_at(own.in_file[index]);
    CHECK(transfer(file, &own, memory, true, between(0, 9)) == own.len);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(pread(descriptor, found, sizeof found, 0) == size && memcmp(found, expected, size) == 0);

    MPI_File_set_size(file, size = between(0, 1) ? size : between(0, size));
    long there = 0;
    for (; there < own.len && own.in_file[there] < size; there++)
        wanted[own.in_memory[there]] = value_at(own.in_file[there]);
    CHECK(transfer(file, &own, memset(memory, BLANK, own.span), false, between(0, 9)) == there);
    CHECK(memcmp(memory, wanted, own.span) == 0);

    MPI_Offset end, offset;
    MPI_File_seek(file, 0, MPI_SEEK_END), MPI_File_get_position(file, &end);
    CHECK(there == 0 || there == own.len || end == own.skip + there);
    MPI_File_get_byte_offset(file, own.skip + own.len / 2, &offset);
    CHECK(own.len == 0 || offset == own.in_file[own.len / 2]);
    MPI_Barrier(MPI_COMM_WORLD);
    free(memory), free(wanted), forget(&own);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, "views", MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
    int descriptor = open("views", O_RDWR);
    for (int number = 0; number < CASES; number++) {
        snprintf(context, sizeof context, "case %d on rank %d", number, me);
        seed = ranks * CASES + number;
        try_case(file, descriptor);
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}

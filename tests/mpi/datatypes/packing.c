/* Random datatypes in one process: packing, external32 and counting agree with their type maps. */
#include "model.h"

static void packs(const Model *model, int count, const Sample *sample) {
    int size, position = 3;
    MPI_Pack_size(count, model->type, MPI_COMM_SELF, &size);
    CHECK(size == sample->map.size);
    unsigned char *packed = calloc(size + 4, 1), *memory = calloc(sample->span, 1);
    MPI_Pack(sample->memory + sample->origin, count, model->type, packed, size + 3, &position, MPI_COMM_SELF);
    CHECK(position == size + 3 && !memcmp(packed + 3, sample->packed, size) && !packed[2] && !packed[position]);
    position = 3;
    MPI_Unpack(packed, size + 3, &position, memory + sample->origin, count, model->type, MPI_COMM_SELF);
    CHECK(position == size + 3 && !memcmp(memory, sample->unpacked, sample->span));

    MPI_Aint address;
    MPI_Datatype absolute;
    MPI_Get_address(sample->memory + sample->origin, &address);
    MPI_Type_create_hindexed_block(1, count, &address, model->type, &absolute);
    MPI_Type_commit(&absolute);
    MPI_Pack(MPI_BOTTOM, 1, absolute, packed, size, &(int){0}, MPI_COMM_SELF);
    CHECK(!memcmp(packed, sample->packed, size));
    MPI_Type_free(&absolute);
    free(packed), free(memory);
}

static void converts(const Model *model, int count, const Sample *sample) {
    MPI_Aint size, position = 0;
    MPI_Pack_external_size("external32", count, model->type, &size);
    unsigned char *packed = malloc(size + 1), *next = packed;
    MPI_Pack_external("external32", sample->memory + sample->origin, count, model->type, packed, size, &position);
    unsigned char *expected = calloc(sample->span, 1), *memory = calloc(sample->span, 1);
    bool overlaps = false;
    for (long index = 0; index < sample->map.count; index++) {
        Scalar scalar = sample->map.scalars[index];
        long at = sample->origin + scalar.at;
        for (int byte = 0; byte < scalar.size; byte++) overlaps |= expected[at + byte]++;
        for (int byte = scalar.external_size - 1; byte >= 0; byte--) CHECK(*next++ == sample->memory[at + byte]);
    }
    CHECK(next == packed + size && position == size);

    for (long index = 0; index < sample->map.count; index++) {
        Scalar scalar = sample->map.scalars[index];
        long at = sample->origin + scalar.at;
        /* Of the two types that shrink, MPI_LONG has a sign and MPI_WCHAR has none. */
        memset(expected + at, scalar.size == 8 && sample->memory[at + 3] >= 128 ? 255 : 0, scalar.size);
        memcpy(expected + at, sample->memory + at, scalar.external_size);
    }
    position = 0;
    MPI_Unpack_external("external32", packed, size, &position, memory + sample->origin, count, model->type);
    CHECK(position == size && (overlaps || !memcmp(memory, expected, sample->span)));
    free(packed), free(expected), free(memory);
}

static void counts(const Model *model, const Sample *sample) {
    long scalars = between(0, sample->map.count), bytes = 0;
    for (long index = 0; index < scalars; index++) bytes += sample->map.scalars[index].size;
    MPI_Status status = {0};
    int found;
    MPI_Status_set_elements(&status, model->type, scalars);
    MPI_Get_count(&status, MPI_BYTE, &found);
    CHECK(found == bytes);
    MPI_Get_elements(&status, model->type, &found);
    CHECK(found == scalars);
    MPI_Get_count(&status, model->type, &found);
    CHECK(found == (bytes == 0 ? 0 : bytes % model->size ? MPI_UNDEFINED : bytes / model->size));
    if (scalars > 0 && sample->map.scalars[scalars - 1].size > 1) {
        MPI_Status_set_elements(&status, MPI_BYTE, bytes - 1);
        MPI_Get_elements(&status, model->type, &found);
        CHECK(found == MPI_UNDEFINED);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (int round = 0; round < 3000; round++) {
        sprintf(context, "seed %d", round);
        seed = round;
        Model model = random_model(round % 5);
        MPI_Type_commit(&model.type);
        int count = between(0, model.count < 100 && labs(extent_of(&model)) < 2000 ? 30 : 2);
        Sample sample = sample_of(&model, count);
        packs(&model, count, &sample);
        converts(&model, count, &sample);
        counts(&model, &sample);
        discard_sample(&sample);
        discard(&model);
    }
    MPI_Finalize();
}

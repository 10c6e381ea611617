/* Random datatypes between ranks, in short, middling and long messages. Every rank makes the same ones. */
#include "model.h"

static int next, previous;

static void travels(const Model *model, int count) {
    Sample sample = sample_of(model, count);
    int size = sample.map.size, found;
    unsigned char *packed = calloc(size + 1, 1), *memory = calloc(sample.span, 1);
    MPI_Status status;

    MPI_Sendrecv(sample.memory + sample.origin, count, model->type, next, 0, packed, size + 1, MPI_PACKED, previous, 0,
                 MPI_COMM_WORLD, &status);
    MPI_Get_elements(&status, model->type, &found);
    CHECK(found == sample.map.count && !memcmp(packed, sample.packed, size) && !packed[size]);

    for (int is_packed = 0; is_packed < 2; is_packed++) {
        memset(memory, 0, sample.span);
        /* A datatype may be freed while its messages are under way. */
        MPI_Datatype copy;
        MPI_Request requests[2];
        MPI_Type_dup(model->type, &copy);
        if (is_packed) MPI_Isend(packed, size, MPI_PACKED, next, 0, MPI_COMM_WORLD, &requests[0]);
        else MPI_Isend(sample.memory + sample.origin, count, copy, next, 0, MPI_COMM_WORLD, &requests[0]);
        if (between(0, 1)) MPI_Probe(previous, 0, MPI_COMM_WORLD, &status);
        MPI_Irecv(memory + sample.origin, count, copy, previous, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Type_free(&copy);
        for (int index = 0; index < 2; index++) MPI_Wait(&requests[index], &status);
        CHECK(!memcmp(memory, sample.unpacked, sample.span));
    }
    free(packed), free(memory);
    discard_sample(&sample);
}

int main(void) {
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int round = 0; round < 400; round++) {
        sprintf(context, "seed %d", round);
        seed = round;
        Model model = random_model(1 + round % 3);
        MPI_Type_commit(&model.type);
        long bytes = (long[]){24, 3000, 40000, 400000}[round % 4];
        long most = (2 << 20) / greater(labs(extent_of(&model)), 1);
        travels(&model, greater(lesser(bytes / greater(model.size, 1), most), 1));
        discard(&model);
    }
    MPI_Finalize();
}

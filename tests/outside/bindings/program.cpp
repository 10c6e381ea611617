// What crosses between MPICH's C++ classes and the C library.
#include <mpi.h>

#include "check.h"

static int heard, values[2], extra;
static void *deleted;

static int advance(const MPI::Comm &comm, int, void *state, void *old, void *copy, bool &flag) {
    CHECK(comm == MPI::COMM_WORLD && state == &extra);
    *static_cast<int **>(copy) = static_cast<int *>(old) + 1;
    flag = true;
    return MPI::SUCCESS;
}

static int note_deletion(MPI::Comm &comm, int, void *value, void *) {
    CHECK(comm.Get_size() == MPI::COMM_WORLD.Get_size());
    deleted = value;
    return MPI::SUCCESS;
}

static void append_digit(const void *left, void *right, int length, const MPI::Datatype &datatype) {
    CHECK(datatype == MPI::INT);
    while (length--) static_cast<int *>(right)[length] += 10 * static_cast<const int *>(left)[length];
}

static void hear(MPI::Comm &comm, int *code, ...) { heard = comm == MPI::COMM_WORLD ? MPI::Get_error_class(*code) : -1; }
static void hear_window(MPI::Win &win, int *code, ...) { heard = win.Get_group().Get_size() == 1 ? *code : -1; }
static void hear_file(MPI::File &file, int *code, ...) { heard = file.Get_size() == 0 ? *code : -1; }

static int query(void *, MPI::Status &status) { return status.Set_tag(9), MPI::SUCCESS; }
static int release(void *state) { return deleted = state, MPI::SUCCESS; }
static int cancel(void *, bool) { return MPI::SUCCESS; }

int main() {
    MPI::Init();
    MPI::Intracomm world = MPI::COMM_WORLD;
    int me = world.Get_rank(), ranks = world.Get_size(), expected = 0, *seen;

    int keyval = MPI::Comm::Create_keyval(advance, note_deletion, &extra);
    world.Set_attr(keyval, values);
    MPI::Intracomm copy = world.Dup();
    CHECK(copy.Get_attr(keyval, &seen) && seen == values + 1);
    copy.Free();
    CHECK(deleted == values + 1);
    world.Delete_attr(keyval);

    MPI::Op op;
    op.Init(append_digit, false);
    values[0] = values[1] = me + 1;
    world.Allreduce(MPI::IN_PLACE, values, 2, MPI::INT, op);
    op.Free();
    for (int rank = 1; rank <= ranks; rank++) expected = 10 * expected + rank;
    CHECK(values[0] == expected && values[1] == expected);

    world.Set_errhandler(MPI::Comm::Create_errhandler(hear));
    world.Send(values, 1, MPI::INT, ranks, 0);
    CHECK(heard == MPI::ERR_RANK);
    world.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    int thrown = 0;
    try {
        world.Send(values, 1, MPI::INT, 0, -7);
    } catch (MPI::Exception &error) {
        thrown = error.Get_error_class();
    }
    CHECK(thrown == MPI::ERR_TAG && heard == MPI::ERR_RANK);
    MPI::Win win = MPI::Win::Create(values, sizeof values, 1, MPI::INFO_NULL, MPI::COMM_SELF);
    win.Set_errhandler(MPI::Win::Create_errhandler(hear_window));
    win.Call_errhandler(MPI::ERR_DISP);
    CHECK(heard == MPI::ERR_DISP);
    win.Free();
    MPI::File file = MPI::File::Open(world, "empty", MPI::MODE_CREATE | MPI::MODE_RDWR, MPI::INFO_NULL);
    file.Set_errhandler(MPI::File::Create_errhandler(hear_file));
    file.Call_errhandler(MPI::ERR_IO);
    CHECK(heard == MPI::ERR_IO);
    file.Close();

    MPI::Status status;
    MPI::Grequest request = MPI::Grequest().Start(query, release, cancel, &extra);
    request.Complete();
    request.Wait(status);
    CHECK(status.Get_tag() == 9 && deleted == &extra);

    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &expected);
    if (me == 0) puts(version);
    MPI::Finalize();
}

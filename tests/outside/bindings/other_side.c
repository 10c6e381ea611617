/* What C sees of a Fortran program's objects. */
#include "check.h"
#include <mpi.h>

int MPIX_Comm_revoke(MPI_Comm);

void in_c(MPI_Fint *handle, int *keyval, MPI_Aint *value, int *c_keyval, MPI_Aint *c_value) {
    static int object;
    MPI_Comm comm = MPI_Comm_f2c(*handle);
    MPI_Aint *seen;
    int flag, class;
    CHECK(!MPI_Comm_get_attr(comm, *keyval, &seen, &flag) && flag && *seen == *value);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, c_keyval, NULL);
    MPI_Comm_set_attr(comm, *c_keyval, &object);
    *c_value = (MPI_Aint)&object;

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(!MPI_Error_class(MPIX_Comm_revoke(comm), &class) && class == MPI_ERR_UNSUPPORTED_OPERATION);
}

/* MPI_Reduce_local does each operation where it is defined, and declines it elsewhere. */
#include "scalars.h"

static void is_as_c_has_it(const Named *named) {
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Aint lower, extent;
    strcpy(context, named->name);
    MPI_Type_get_name(named->type, name, &length);
    CHECK(!strcmp(name, named->name) && length == (int)strlen(name));
    MPI_Type_get_extent(named->type, &lower, &extent);
    CHECK(lower == 0 && extent == (MPI_Aint)named->kind->extent);
}

static void reduces(const Named *named, enum Operation operation, int count) {
    const Kind *kind = named->kind;
    sprintf(context, "%s, operation %d, count %d", named->name, operation, count);
    char *left = operands(kind, 0, count), *right = operands(kind, 1, count);
    int class;
    MPI_Error_class(MPI_Reduce_local(left, right, count, named->type, OPS[operation]), &class);
    if (named->operations & 1 << operation) {
        char *expected = fold(kind, operation, 2, count);
        CHECK(class == MPI_SUCCESS && agree(kind, right, expected, count + 1));
        free(expected);
    } else {
        CHECK(class == MPI_ERR_OP);
    }
    free(left), free(right);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (const Named *named = TYPES; named < TYPES + LENGTH(TYPES); named++) {
        is_as_c_has_it(named);
        for (int operation = 0; operation < LENGTH(OPS); operation++)
            for (int count = 0; count < 3000; count = 13 * count + 1) reduces(named, operation, count);
    }
    MPI_Finalize();
}

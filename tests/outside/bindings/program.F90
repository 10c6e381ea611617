! What crosses between Fortran and the C library, by mpif.h, `use mpi` (MODULE) or `use mpi_f08` (F08).
#define CHECK(condition) if (.not. (condition)) call fail(__LINE__)
#ifdef F08
#define HANDLE(kind) type(kind)
#define NUMBER(handle) handle%MPI_VAL
#define STATUS(name) type(MPI_Status) :: name
#define TAG_OF(status) status%MPI_TAG
#else
#define HANDLE(kind) integer
#define NUMBER(handle) handle
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define TAG_OF(status) status(MPI_TAG)
#endif

module checks
  use iso_c_binding
#if defined(F08)
  use mpi_f08
  implicit none
#elif defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer, parameter :: wide = MPI_ADDRESS_KIND
  integer(wide), parameter :: large = 2_wide**40 + 5
  integer(wide), volatile :: deleted = 0
  integer, volatile :: heard = 0, freed = 0, cancelled = 0
  integer :: me, ranks, e

  interface
    ! In other_side.c.
    subroutine in_c(comm, keyval, value, c_keyval, c_value) bind(C)
      import
      integer(c_int) :: comm, keyval, c_keyval
      integer(c_intptr_t) :: value, c_value
    end subroutine
  end interface

contains

  subroutine fail(line)
    integer :: line
    print *, 'failed at line', line
    error stop 1
  end subroutine

  subroutine add_extra(comm, keyval, extra, old, new, flag, code)
    HANDLE(MPI_Comm) :: comm
    integer :: keyval, code
    integer(wide) :: extra, old, new
    logical :: flag
    new = old + extra
    flag = .true.
    code = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, keyval, value, extra, code)
    HANDLE(MPI_Comm) :: comm
    integer :: keyval, code
    integer(wide) :: value, extra
    deleted = value
    code = MPI_SUCCESS
  end subroutine

  subroutine attributes
    HANDLE(MPI_Comm) :: copy
    HANDLE(MPI_Win) :: win
    integer(wide), save :: extra = 7
    integer(wide) :: value, address
    integer :: keyval, c_keyval
    integer, save :: memory(6)
    logical :: flag
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, e)
    CHECK(flag .and. value == huge(1))
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_HOST, value, flag, e)
    CHECK(value == MPI_PROC_NULL)
    call MPI_Comm_create_keyval(add_extra, note_deletion, keyval, extra, e)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, large, e)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
    call MPI_Comm_get_attr(copy, keyval, value, flag, e)
    CHECK(flag .and. value == large + 7)
    call in_c(NUMBER(copy), keyval, value, c_keyval, address)
    call MPI_Comm_get_attr(copy, c_keyval, value, flag, e)
    CHECK(flag .and. value == address)
    call MPI_Comm_free(copy, e)
    CHECK(deleted == large + 7)

    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, keyval, extra, e)
    call MPI_Type_set_attr(MPI_REAL, keyval, -large, e)
    call MPI_Type_get_attr(MPI_REAL, keyval, value, flag, e)
    CHECK(flag .and. value == -large)

    call MPI_Win_create(memory, 24_wide, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, e)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, flag, e)
    CHECK(value == loc(memory))
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, flag, e)
    CHECK(value == 24)
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, flag, e)
    CHECK(value == 4)
    call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, keyval, extra, e)
    call MPI_Win_set_attr(win, keyval, large, e)
    call MPI_Win_get_attr(win, keyval, value, flag, e)
    CHECK(flag .and. value == large)
    call MPI_Win_free(win, e)
  end subroutine

  ! It does not commute.
  subroutine append_digit(left, right, length, datatype)
    integer :: length
    HANDLE(MPI_Datatype) :: datatype
#ifdef F08
    type(c_ptr), value :: left, right
    integer, pointer :: a(:), b(:)
    call c_f_pointer(left, a, [length])
    call c_f_pointer(right, b, [length])
    b = 10 * a + b
#else
    integer :: left(length), right(length)
    right = 10 * left + right
#endif
    CHECK(datatype == MPI_INTEGER)
  end subroutine

  subroutine sentinels_and_operations
    HANDLE(MPI_Op) :: op
    HANDLE(MPI_Datatype) :: absolute
    HANDLE(MPI_Request) :: requests(2)
    integer, volatile, save :: values(3), other(3)
    integer(wide) :: address(1)
    integer :: rank, expected
    logical :: is_last
    values = me + 1
    call MPI_Op_create(append_digit, .false., op, e)
    call MPI_Allreduce(MPI_IN_PLACE, values, 3, MPI_INTEGER, op, MPI_COMM_WORLD, e)
    call MPI_Op_free(op, e)
    expected = 0
    do rank = 1, ranks
      expected = 10 * expected + rank
    end do
    CHECK(all(values == expected))
    is_last = me == ranks - 1
    call MPI_Allreduce(MPI_IN_PLACE, is_last, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, e)
    CHECK(is_last)

    values = me
    call MPI_Get_address(values, address(1), e)
    call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute, e)
    call MPI_Type_commit(absolute, e)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, ranks - 1, MPI_COMM_WORLD, e)
    CHECK(all(values == ranks - 1))
    call MPI_Irecv(other, 3, MPI_INTEGER, 0, 4, MPI_COMM_SELF, requests(1), e)
    call MPI_Isend(values, 3, MPI_INTEGER, 0, 4, MPI_COMM_SELF, requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    CHECK(all(other == values))
    call MPI_Sendrecv_replace(other, 3, MPI_INTEGER, 0, 4, 0, 4, MPI_COMM_SELF, MPI_STATUS_IGNORE, e)
    CHECK(TAG_OF(MPI_STATUS_IGNORE) == 0)
  end subroutine

  subroutine hear(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code, class, unused
    CHECK(comm == MPI_COMM_WORLD)
    call MPI_Error_class(code, class, unused)
    heard = class
  end subroutine

  subroutine errors
    HANDLE(MPI_Errhandler) :: handler
    call MPI_Comm_create_errhandler(hear, handler, e)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, e)
    call MPI_Errhandler_free(handler, e)
    call MPI_Send(me, 1, MPI_INTEGER, ranks, 0, MPI_COMM_WORLD, e)
    CHECK(e /= MPI_SUCCESS .and. heard == MPI_ERR_RANK)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, e)
  end subroutine

  subroutine query(extra, status, code)
    integer(wide) :: extra
    STATUS(status)
    integer :: code
    TAG_OF(status) = int(extra)
    call MPI_Status_set_elements(status, MPI_INTEGER, 3, code)
  end subroutine

  subroutine release(extra, code)
    integer(wide) :: extra
    integer :: code
    freed = int(extra)
    code = MPI_SUCCESS
  end subroutine

  subroutine cancel(extra, is_complete, code)
    integer(wide) :: extra
    logical :: is_complete
    integer :: code
    if (.not. is_complete) cancelled = int(extra)
    code = MPI_SUCCESS
  end subroutine

  subroutine generalized
    HANDLE(MPI_Request) :: request
    STATUS(status)
    integer(wide), save :: extra = 9
    integer :: count
    call MPI_Grequest_start(query, release, cancel, extra, request, e)
    call MPI_Cancel(request, e)
    call MPI_Grequest_complete(request, e)
    call MPI_Wait(request, status, e)
    call MPI_Get_count(status, MPI_INTEGER, count, e)
    CHECK(count == 3 .and. TAG_OF(status) == 9 .and. freed == 9 .and. cancelled == 9)
  end subroutine
end module

program main
  use checks
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
  integer :: length
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  call attributes
  call sentinels_and_operations
  call errors
  call generalized
  call MPI_Get_library_version(version, length, e)
  if (me == 0) print '(a)', version(1:length)
  call MPI_Finalize(e)
end program

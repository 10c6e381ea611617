"""Bad input gets one line that names the PE, the routine and the cause, and a non-zero exit."""

import re

import pytest

ADDRESS = "0x[0-9a-f]+"
NOT_SYMMETRIC = f"{ADDRESS} is not symmetric"
PAST_THE_END = "run past the end of symmetric memory"
NO_TEAM = "not a team, or has been destroyed"
NO_CONTEXT = "not a context, or has been destroyed"
NO_BLOCK = "not a block of the symmetric heap, or has been freed"

# The scenarios of programs/mistake.c, with the routine and the cause.
MISTAKES = {
    "pe_too_large": ("long_p", "PE {pes} is out of range: the PEs are 0 to {last}"),
    "pe_far_too_large": ("long_atomic_inc", "PE 2147483647 is out of range"),
    "pe_negative": ("long_get", "PE -1 is out of range"),
    "pe_of_strided_put": ("long_iput", "PE {pes} is out of range"),
    "pe_of_quiet": ("pe_quiet", "PE {pes} is out of range"),
    "pe_outside_team": ("ctx_long_p", "PE 1 is out of range: the PEs are 0 to 0"),
    "pe_negative_in_team": ("ctx_long_g", "PE -1 is out of range"),
    "root_outside_team": ("long_broadcast", "PE 1 is out of range"),
    "active_set_too_large": ("barrier", "do not pick distinct PEs from 0 to {last}"),
    "put_to_stack": ("long_put", NOT_SYMMETRIC),
    "put_to_constant": ("long_p", NOT_SYMMETRIC),
    "get_from_malloc": ("getmem", NOT_SYMMETRIC),
    "atomic_on_null": ("long_atomic_fetch_add", NOT_SYMMETRIC),
    "wait_on_stack": ("long_wait_until", NOT_SYMMETRIC),
    "lock_on_stack": ("set_lock", NOT_SYMMETRIC),
    "signal_on_stack": ("long_put_signal", NOT_SYMMETRIC),
    "reduce_to_stack": ("long_sum_reduce", NOT_SYMMETRIC),
    "null_source": ("long_put", "source is a null pointer"),
    "put_past_heap": ("putmem", PAST_THE_END),
    "put_just_past_heap": ("long_put", PAST_THE_END),
    "get_past_variables": ("getmem", PAST_THE_END),
    "stride_past_heap": ("long_iput", PAST_THE_END),
    "collect_past_heap": ("long_fcollect", PAST_THE_END),
    "calloc_overflows": ("calloc", "overflows"),
    "put_overflows": ("long_put", "overflows"),
    "get_negative_count": ("getmem", "overflows: -1 elements"),
    "stride_overflows": ("long_iget", "overflows"),
    "blocks_overflow": ("long_ibput", "overflows"),
    "reduce_overflows": ("long_sum_reduce", "overflows"),
    "alltoall_overflows": ("long_alltoall", "overflows"),
    "wait_overflows": ("long_wait_until_all", f"overflows|{PAST_THE_END}"),
    "misaligned_atomic": ("long_atomic_add", "not aligned"),
    "misaligned_signal": ("signal_set", "not aligned"),
    "misaligned_wait": ("long_wait_until", "not aligned"),
    "bad_cmp": ("long_wait_until", "cmp 77 is not"),
    "bad_cmp_of_many": ("long_test_any", "cmp -1 is not"),
    "bad_sig_op": ("long_put_signal", "sig_op 77 is neither"),
    "blocks_overlap": ("long_ibput", "at least the block size"),
    "destroyed_team": ("team_sync", NO_TEAM),
    "team_destroyed_twice": ("team_destroy", NO_TEAM),
    "invalid_team": ("long_sum_reduce", "SHMEM_TEAM_INVALID"),
    "world_destroyed": ("team_destroy", "predefined team"),
    "destroyed_context": ("ctx_long_p", NO_CONTEXT),
    "context_destroyed_twice": ("ctx_destroy", NO_CONTEXT),
    "context_of_destroyed_team": ("ctx_long_p", NO_CONTEXT),
    "invalid_context": ("ctx_long_p", "SHMEM_CTX_INVALID"),
    "double_free": ("free", NO_BLOCK),
    "free_inside_block": ("free", NO_BLOCK),
    "free_of_variable": ("free", NO_BLOCK),
    "realloc_after_free": ("realloc", NO_BLOCK),
    "lock_never_set": ("clear_lock", "not held"),
    "lock_cleared_twice": ("clear_lock", "not held"),
}

# The scenarios of programs/disagreement.c. Either side may be the one to notice.
DISAGREEMENTS = {
    "malloc_size": ("malloc", "asks for [12]000 bytes, and this one for [12]000"),
    "malloc_hint": ("malloc_with_hints", "another alignment, hint or type"),
    "realloc_size": ("realloc", "asks for [12]000 bytes"),
    "freed_block": ("free", "a different block"),
    "reduction_length": ("long_sum_reduce", "different arguments"),
    "reduction_short_and_long": ("long_sum_reduce", "different arguments"),
    "reduction_none_and_some": ("long_sum_reduce", "different arguments"),
    "active_set_length": ("long_sum_to_all", "different arguments"),
    "broadcast_root": ("long_broadcast", "different arguments"),
    "split_members": ("team_split_strided", "disagree|different arguments"),
    "barrier_and_reduction": ("barrier_all|long_sum_reduce", "barrier.*reduction|reduction.*barrier"),
    "barrier_and_malloc": ("barrier_all|malloc", "barrier.*allocation|allocation.*barrier"),
    "finalize_and_barrier": ("barrier_all|finalize", "barrier.*finalization|finalization.*barrier"),
}

ROUTINES = ["long_p", "long_atomic_inc", "long_wait_until", "set_lock", "malloc", "ctx_create", "barrier_all"]
ANY_PE = r"\d+"


def assert_one_line(text, pe, routine, cause):
    assert re.fullmatch(f"rushmem: PE {pe}: shmem_({routine}): .*({cause}).*\n", text), text


def assert_refused(job, pe, routine, cause):
    assert_one_line(job.stderr, pe, routine, cause)
    assert job.returncode == 1


@pytest.mark.parametrize("pes", [1, 3])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_one_pes_mistake_ends_the_job(rushmem, mistake, pes):
    routine, cause = MISTAKES[mistake]
    job = rushmem.launch(pes, rushmem.build("programs/mistake.c"), mistake, "last")
    assert_refused(job, pes - 1, routine, cause.format(pes=pes, last=pes - 1))


@pytest.mark.parametrize("mistake", ["pe_negative", "put_to_stack", "double_free", "lock_cleared_twice"])
def test_a_mistake_on_every_pe_is_reported_once(rushmem, mistake):
    job = rushmem.launch(12, rushmem.build("programs/mistake.c"), mistake, "all")
    assert_refused(job, ANY_PE, *MISTAKES[mistake])


@pytest.mark.parametrize("pes", [1, 3])
def test_an_alignment_that_is_no_power_of_two_ends_the_job(rushmem, pes):
    job = rushmem.launch(pes, rushmem.build("programs/mistake.c"), "bad_alignment", "all")
    assert_refused(job, ANY_PE, "align", "24 is not a power of two")


def test_a_mistake_is_reported_without_the_launcher(rushmem):
    job = rushmem.run(rushmem.build("programs/mistake.c"), "pe_negative", "all")
    assert_refused(job, 0, *MISTAKES["pe_negative"])


def test_a_wrapper_script_cannot_hide_a_mistake(rushmem):
    job = rushmem.launch(3, "sh", "-c", '"$0" pe_negative last; true', rushmem.build("programs/mistake.c"))
    assert_refused(job, 2, *MISTAKES["pe_negative"])


@pytest.mark.parametrize(("pes", "odd_one"), [(2, 0), (2, 1), (12, 0), (12, 5), (12, 11)])
@pytest.mark.parametrize("disagreement", DISAGREEMENTS)
def test_pes_that_disagree_end_the_job(rushmem, disagreement, pes, odd_one):
    job = rushmem.launch(pes, rushmem.build("programs/disagreement.c"), disagreement, odd_one)
    assert_refused(job, ANY_PE, *DISAGREEMENTS[disagreement])


@pytest.mark.parametrize("pes", [1, 3])
@pytest.mark.parametrize("routine", [*ROUTINES, "my_pe"])
def test_a_call_before_init_ends_the_job(rushmem, routine, pes):
    job = rushmem.launch(pes, rushmem.build("programs/wrong_time.c"), "before", f"shmem_{routine}")
    assert_refused(job, ANY_PE, routine, "not initialized")


@pytest.mark.parametrize("pes", [1, 3])
@pytest.mark.parametrize("routine", ROUTINES)
def test_a_call_after_finalize_ends_the_job(rushmem, routine, pes):
    job = rushmem.launch(pes, rushmem.build("programs/wrong_time.c"), "after", f"shmem_{routine}")
    assert_refused(job, pes - 1, routine, "has been finalized")


@pytest.mark.parametrize("pes", [1, 3])
@pytest.mark.parametrize("routine", [*ROUTINES, "init"])
def test_a_call_in_a_forked_child_ends_only_the_child(rushmem, routine, pes):
    job = rushmem.succeed(pes, rushmem.build("programs/wrong_time.c"), "forked", f"shmem_{routine}")
    assert_one_line(job.stderr, pes - 1, routine, "forked child")
    assert job.stdout == "the child's status is 1\n"


@pytest.mark.parametrize("pes", [1, 2, 12])
def test_a_pe_that_exits_without_finalizing_ends_the_job(rushmem, pes):
    job = rushmem.launch(pes, rushmem.build("programs/ending.c"), "exit", 0)
    assert (job.returncode, job.stderr) == (1, f"rushmem: rank {pes - 1} exited without finalizing\n")


def test_a_pe_that_never_starts_does_not_leave_the_others_waiting(rushmem):
    job = rushmem.launch(3, "sh", "-c", '[ "$RUSHMEM_RANK" = 1 ] || exec "$0"', rushmem.build("programs/hello.c"))
    assert_refused(job, "[02]", "init", "PE 1 has exited")


@pytest.mark.parametrize("pes", [1, 12])
@pytest.mark.parametrize("name", ["SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE"])
@pytest.mark.parametrize("size", ["lots", "-1m", "4x", "1,5g", "nan", "1e30", "1\nrushmem"])
def test_a_bad_setting_ends_the_job(rushmem, size, name, pes):
    job = rushmem.launch(pes, rushmem.build("programs/hello.c"), env={name: size})
    assert_refused(job, ANY_PE, "init", f"{name}=.* is not a size")


def test_a_heap_larger_than_the_address_space_ends_the_job(rushmem):
    job = rushmem.launch(3, rushmem.build("programs/hello.c"), env={"SHMEM_SYMMETRIC_SIZE": "5000t"})
    assert_refused(job, ANY_PE, "init", "SHMEM_SYMMETRIC_SIZE asks for .* lower it")


def test_another_librarys_launcher_is_not_taken_for_none(rushmem):
    job = rushmem.run(rushmem.build("programs/hello.c"), env={"OMPI_COMM_WORLD_SIZE": "4"})
    assert_refused(job, 0, "init", "another library's launcher")


@pytest.mark.parametrize(
    ("program", "status", "cause"),
    [
        ("./absent", 127, "No such file"),
        ("absent-from-the-path", 127, "No such file"),
        ("./only-in-this-folder", 126, "Permission denied"),
    ],
)
def test_a_program_that_cannot_run_is_reported_once(rushmem, tmp_path, program, status, cause):
    (tmp_path / "only-in-this-folder").touch()
    job = rushmem.launch(3, program, cwd=tmp_path, env={"PATH": str(tmp_path / "bin")})
    assert re.fullmatch(f'rushmem: rank 0: cannot run "{re.escape(program)}": .*{cause}.*\n', job.stderr), job.stderr
    assert job.returncode == status

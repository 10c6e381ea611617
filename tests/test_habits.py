"""Things that programs do to their own process, which the library has to live with."""

import pytest


@pytest.fixture
def habits(rushmem):
    return rushmem.build("programs/habits.c", "-pthread")


def test_output_to_a_closed_stream_goes_nowhere(rushmem, habits):
    command = ["sh", "-c", 'exec "$0" prints_to_closed_streams <&- >&-', habits]
    assert rushmem.run(*command).returncode == 0
    rushmem.succeed(2, *command)


def test_a_forked_child_has_its_variables_though_descriptors_were_reused(rushmem, habits):
    rushmem.succeed(2, habits, "reuses_descriptors_then_forks")


def test_a_pe_that_fails_after_start_pes_does_not_wait_to_finalize(rushmem, habits):
    job = rushmem.launch(2, habits, "fails_after_start_pes")
    assert (job.returncode, job.stderr) == (3, "rushmem: rank 1 exited with status 3\n")


def test_an_error_ends_the_job_while_a_thread_waits_for_input(rushmem, habits):
    job = rushmem.launch(2, habits, "errs_while_a_thread_reads")
    assert job.returncode == 1 and "PE -1 is out of range" in job.stderr

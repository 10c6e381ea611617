"""What symmetric memory costs, and what happens when it runs out. Most checks are in the programs."""

import resource

import pytest

MIB = 1 << 20


def sized(size):
    return {"SHMEM_SYMMETRIC_SIZE": str(size)}


def address_space_of(size):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))


@pytest.mark.parametrize("pes", [1, 3])
def test_the_heap_takes_memory_only_where_it_is_touched(rushmem, heap, pes):
    assert rushmem.succeed(pes, heap, "grows", env=sized("1g")).stderr == ""


def test_a_large_block_needs_no_setting(rushmem, heap):
    assert rushmem.succeed(2, heap, "grows").stderr == ""


@pytest.mark.parametrize("pes", [1, 2])
@pytest.mark.parametrize("how", ["free", "pieces", "realloc", "finalize"])
def test_freed_pages_go_back_to_the_system(rushmem, heap, how, pes):
    assert rushmem.succeed(pes, heap, "gives_back", how).stderr == ""


@pytest.mark.parametrize("pes", [1, 2, 3, 7])
@pytest.mark.parametrize("size", [1, 100_001, 64 * MIB])
def test_the_heap_has_the_size_that_is_set_and_fails_on_all_pes_together(rushmem, heap, size, pes):
    assert rushmem.succeed(pes, heap, "has_size", size, env=sized(size)).stderr == ""


def test_pes_with_different_settings_all_get_the_largest(rushmem, heap):
    script = f'SHMEM_SYMMETRIC_SIZE=$((RUSHMEM_RANK + 1))m exec "$0" has_size {3 * MIB}'
    assert rushmem.succeed(3, "sh", "-c", script, heap).stderr == ""


@pytest.mark.parametrize("pes", [1, 3])
def test_an_impossible_request_is_null_everywhere(rushmem, heap, pes):
    assert rushmem.succeed(pes, heap, "refuses_the_impossible").stderr == ""


@pytest.mark.parametrize("pes", [1, 2, 3, 7])
def test_a_hinted_request_that_cannot_be_met_is_null_everywhere(rushmem, heap, pes):
    assert rushmem.succeed(pes, heap, "hints", 4 * MIB, env=sized("4m")).stderr == ""


@pytest.mark.parametrize("pes", [1, 3])
@pytest.mark.parametrize("flags", [("-fPIE", "-pie"), ("-fno-PIE", "-no-pie")], ids=["pie", "no-pie"])
class TestStaticData:
    def test_a_large_bss_stays_sparse(self, rushmem, flags, pes):
        assert rushmem.succeed(pes, rushmem.build("programs/static_data.c", *flags), "no_fork").stderr == ""

    @pytest.mark.parametrize("when", ["fork_before_init", "fork_while_running", "fork_after_finalize"])
    def test_a_forked_child_gets_a_sparse_copy_of_its_own(self, rushmem, flags, pes, when):
        assert rushmem.succeed(pes, rushmem.build("programs/static_data.c", *flags), when).stderr == ""


@pytest.mark.parametrize("pes", [1, 2, 7, 64])
def test_a_pe_of_an_empty_job_holds_under_5_mib(rushmem, heap, pes):
    peaks = [int(peak) for peak in rushmem.succeed(pes, heap, "nothing").stdout.split()]
    assert len(peaks) == pes
    assert max(peaks) < 5 * MIB


@pytest.mark.parametrize(("pes", "mebibytes"), [(1, 256), (2, 512), (7, 1024), (8, 1024), (32, 4096)])
def test_a_job_fits_its_heap_to_a_limit_on_address_space(rushmem, heap, pes, mebibytes):
    assert rushmem.succeed(pes, heap, "fills_up", preexec_fn=address_space_of(mebibytes * MIB)).stderr == ""


def test_a_set_size_that_fits_the_address_space_is_honoured(rushmem, heap):
    job = rushmem.succeed(2, heap, "has_size", 100 * MIB, env=sized("100m"), preexec_fn=address_space_of(1024 * MIB))
    assert job.stderr == ""


def test_a_set_size_that_does_not_fit_the_address_space_names_the_limit(rushmem, heap):
    job = rushmem.launch(2, heap, "nothing", env=sized("1g"), preexec_fn=address_space_of(1024 * MIB))
    [line] = job.stderr.splitlines()
    assert job.returncode == 1
    assert "SHMEM_SYMMETRIC_SIZE" in line and "ulimit -v" in line


# One PE is quick enough to use up every handle, and to show a leak of a few bytes. Three show one of a page.
@pytest.mark.parametrize(
    ("what", "pes", "rounds"),
    [(what, 1, 100_000) for what in ("blocks", "teams", "contexts")]
    + [("lives", 1, 10_000), ("blocks", 3, 500), ("teams", 3, 1000), ("lives", 3, 500)],
)
def test_making_and_destroying_things_leaks_nothing(rushmem, what, pes, rounds):
    job = rushmem.succeed(pes, rushmem.build("programs/churn.c"), what, rounds, env=sized("1m"))
    growths = [int(growth) for growth in job.stdout.split()]
    assert len(growths) == pes
    assert max(growths) < MIB

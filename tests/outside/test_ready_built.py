"""Programs that others built for MPICH's ABI run on our library, with no rebuild and no settings."""

import platform
import re

import fetch
import pytest
from libraries import Mpich

pytestmark = pytest.mark.outside

LARGEST = 1 << 20
# For each of Intel's programs, how many benchmarks it runs by default on two ranks and on four.
BENCHMARKS = {"IMB-MPI1": (19, 19), "IMB-NBC": (13, 13), "IMB-P2P": (6, 7)}
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="Intel builds them for x86-64 alone")


@on_x86
@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("name", BENCHMARKS)
def test_intels_benchmarks_finish_every_table(ours, tmp_path, name, ranks):
    (tmp_path / "lengths").write_text(f"0\n4\n1000\n20000\n100000\n{LARGEST}\n")
    options = ["-msglog", "0:20", "-pause", 0] if name == "IMB-P2P" else ["-msglen", "lengths", "-npmin", ranks]
    job = ours.succeed(ranks, fetch.intel_benchmarks() / name, "-iter", 5, *options, cwd=tmp_path)
    assert job.stderr == ""
    tables = dict(re.findall(r"^# Benchmarking (\w+)(.*?)(?=^# Benchmarking|\Z)", job.stdout, re.M | re.S))
    assert len(tables) == BENCHMARKS[name][ranks > 2], job.stdout
    for benchmark, table in tables.items():
        rows = [list(map(float, row.split())) for row in re.findall(r"^ +\d.*", table, re.M)]
        assert rows[-1][0] == (5 if "barrier" in benchmark.lower() else LARGEST), table


@on_x86
def test_intels_one_sided_benchmarks_print_the_tables_that_they_do_on_mpich(ours, tmp_path):
    (tmp_path / "lengths").write_text(f"0\n4\n20000\n{LARGEST}\n")

    def outline(library, ranks):
        """The tables' names, and the lengths in their rows."""
        command = [fetch.intel_benchmarks() / "IMB-RMA", "-iter", 5, "-msglen", "lengths"]
        job = library.succeed(ranks, *command, cwd=tmp_path)
        assert job.stderr == ""
        return re.findall(r"^(?:# Benchmarking| +) (\w+) (?: |$)", job.stdout, re.M)

    reference = outline(Mpich(fetch.mpich()), 2)
    assert {"Unidir_put", "Bidir_get", "Accumulate", "Compare_and_swap", str(LARGEST)} <= set(reference)
    assert outline(ours, 2) == reference
    assert set(outline(ours, 4)) == set(reference)


@pytest.mark.parametrize("copy", ["", "ring", "cma"])
@pytest.mark.parametrize("options", ["", "-a", "-S", "-s", "-O 1,3"])
def test_netpipe_finds_every_message_intact(ours, tmp_path, options, copy):
    command = [fetch.netpipe(), "-i", "-n", 10, "-u", 8 * LARGEST, *options.split()]
    job = ours.succeed(2, *command, cwd=tmp_path, env={"RUSHMEM_COPY": copy})
    rows = re.findall(r"(\d+) bytes .* --> +(.*)", job.stderr)
    assert {verdict for _, verdict in rows} == {"Integrity check passed"}
    assert int(rows[-1][0]) > 4 * LARGEST


def test_ranks_that_load_mpich_itself_end_the_job_with_the_remedy(rushmem, tmp_path):
    source, program, mpich = tmp_path / "size.c", tmp_path / "size", fetch.mpich()
    source.write_text(
        "#include <mpi.h>\nint main(void) { int size; MPI_Init(0, 0); MPI_Comm_size(MPI_COMM_WORLD, &size);"
        "MPI_Finalize(); return size != 2; }"
    )
    linking = [f"-L{mpich}/lib", "-lmpi", f"-Wl,--disable-new-dtags,-rpath,{mpich}/lib"]
    fetch.call("cc", f"-I{mpich}/include", source, "-o", program, *linking, cwd=tmp_path)
    job = rushmem.launch(2, program)
    remedy = re.fullmatch(r"rushmem: a rank has loaded another MPI library.* add -x (.*)\n", job.stderr)
    assert job.returncode == 1 and remedy, job.stderr
    rushmem.succeed(2, "-x", remedy[1], program)

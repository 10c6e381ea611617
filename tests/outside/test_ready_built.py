"""Programs that others built for MPICH's ABI run on our library, with no rebuild and no settings."""

import platform
import re
from pathlib import Path

import fetch
import pytest

pytestmark = pytest.mark.outside

LARGEST = 1 << 20
# For each of Intel's programs, how many benchmarks it runs by default on two ranks and on four.
BENCHMARKS = {"IMB-MPI1": (19, 19), "IMB-NBC": (13, 13), "IMB-P2P": (6, 7)}


def run_on_our_library(rushmem, ranks, folder, *command):
    # The loader reports to a file for each process.
    tracing = ["-x", "LD_DEBUG=libs", "-x", f"LD_DEBUG_OUTPUT={folder}/loaded"]
    job = rushmem.succeed(ranks, *tracing, *command, cwd=folder, env={"LD_LIBRARY_PATH": ""})
    reports = [file.read_text() for file in folder.glob("loaded.*")]
    assert len(reports) == ranks
    for report in reports:
        libraries = [Path(path) for path in re.findall(r"calling init: (.*/lib(?:mpi|rushmem).*)", report)]
        assert [library.parent.resolve() for library in libraries] == [rushmem.prefix / "lib"] * 2
    return job


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Intel builds them for x86-64 alone")
@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("name", BENCHMARKS)
def test_intels_benchmarks_finish_every_table(rushmem, tmp_path, name, ranks):
    (tmp_path / "lengths").write_text(f"0\n4\n1000\n20000\n100000\n{LARGEST}\n")
    options = ["-msglog", "0:20", "-pause", 0] if name == "IMB-P2P" else ["-msglen", "lengths", "-npmin", ranks]
    job = run_on_our_library(rushmem, ranks, tmp_path, fetch.intel_benchmarks() / name, "-iter", 5, *options)
    assert job.stderr == ""
    tables = dict(re.findall(r"^# Benchmarking (\w+)(.*?)(?=^# Benchmarking|\Z)", job.stdout, re.M | re.S))
    assert len(tables) == BENCHMARKS[name][ranks > 2], job.stdout
    for benchmark, table in tables.items():
        rows = [list(map(float, row.split())) for row in re.findall(r"^ +\d.*", table, re.M)]
        assert rows[-1][0] == (5 if "barrier" in benchmark.lower() else LARGEST), table


@pytest.mark.parametrize("copy", ["", "ring", "cma"])
@pytest.mark.parametrize("options", ["", "-a", "-S", "-s", "-O 1,3"])
def test_netpipe_finds_every_message_intact(rushmem, tmp_path, options, copy):
    command = [fetch.netpipe(), "-i", "-n", 10, "-u", 8 * LARGEST, *options.split()]
    job = run_on_our_library(rushmem, 2, tmp_path, "-x", f"RUSHMEM_COPY={copy}", *command)
    rows = re.findall(r"(\d+) bytes .* --> +(.*)", job.stderr)
    assert {verdict for _, verdict in rows} == {"Integrity check passed"}
    assert int(rows[-1][0]) > 4 * LARGEST

"""One suite of messages (mpi/messages*.c) on every copy path, and what happens when a path is refused."""

import os
import re
import struct
from collections import namedtuple
from pathlib import Path

import fetch
import machine
import pytest

MPI = Path(__file__).resolve().parent / "mpi"
PARTS = sorted(MPI.glob("messages_*.c"))
SCENARIOS = {
    name: int(ranks) for part in PARTS for name, ranks in re.findall(r"^SCENARIO\((\w+), (\d+)", part.read_text(), re.M)
}
# These send only messages that fit a cache line, or would only repeat on each path what they show on one.
ON_ONE_PATH = re.compile("null_process|reverse_order|floods_one_rank")
KNEM = {"RUSHMEM_COPY": "knem", "RUSHMEM_KNEM_DMA_THRESHOLD": "100k"}
# The settings, the memory, the mock's words if there is to be a KNEM, and the paths that long messages may take.
PATHS = {
    "default": ({}, "malloc", None, {"ring", "cma"}),
    "ring": ({"RUSHMEM_COPY": "ring"}, "malloc", None, {"ring"}),
    "cma": ({"RUSHMEM_COPY": "cma"}, "malloc", None, {"cma"}),
    "alloc_mem": ({}, "alloc_mem", None, {"direct"}),
    "odd_alloc_mem": ({}, "odd_alloc_mem", None, {"direct", "ring", "cma"}),
    "knem": (KNEM, "malloc", "", {"knem"}),
    "knem_dma": (KNEM, "malloc", "dma", {"knem"}),
}
Counts = namedtuple("Counts", "created destroyed cpu dma background most_in_flight failures")


def paths(*names):
    marked = [pytest.param(name, marks=[] if PATHS[name][2] is None else pytest.mark.outside) for name in names]
    return pytest.mark.parametrize("path", marked)


class Suite:
    def __init__(self, rushmem, folder, abi="mpich"):
        self.rushmem, self.mock_file = rushmem, folder / "knem"
        flags = ("-O2", "-rdynamic", "-pthread", *PARTS, "-lrushmem", "-ldl")
        self.program = rushmem.build("mpi/messages.c", *flags, interface=abi)

    def mock(self, words):
        library = self.rushmem.build(
            "mpi/knem_mock.c", "-shared", "-fPIC", "-pthread", "-Wl,--as-needed", f"-I{fetch.knem_headers()}"
        )
        self.mock_file.write_bytes(bytes(8 * len(Counts._fields)))
        return {"LD_PRELOAD": str(library), "KNEM_MOCK_FILE": str(self.mock_file), "KNEM_MOCK": words}

    def mock_counts(self):
        with self.mock_file.open("rb") as file:
            return Counts(*struct.unpack(f"{len(Counts._fields)}Q", file.read(8 * len(Counts._fields))))

    def launch(self, scenario, *arguments, env):
        return self.rushmem.launch(SCENARIOS.get(scenario, 2), "--stats", self.program, scenario, *arguments, env=env)

    def succeed(self, scenario, *arguments, env):
        return self.bytes_by_path(self.launch(scenario, *arguments, env=env))

    def bytes_by_path(self, job):
        assert job.returncode == 0, job.stdout + job.stderr
        self.kernel_copied = "the kernel copied" in job.stdout
        heading, *rows = (line.split() for line in job.stderr.splitlines())
        assert heading == ["rushmem:", "path", "messages", "bytes"], job.stderr
        return {path: int(count) for _, path, _, count in rows}

    def on_path(self, path, scenario, **settings):
        """Returns the share of the bytes that took the path."""
        env, memory, words, allowed = PATHS[path]
        moved = self.succeed(scenario, memory, env=env | settings | ({} if words is None else self.mock(words)))
        # A machine with a real KNEM uses it by default. OpenSHMEM's heap, and a rank's own memory, are mapped.
        possible = allowed | {"inline", "ring"} | (set() if "RUSHMEM_COPY" in env else {"direct", "cma", "knem"})
        assert {name for name, count in moved.items() if count} <= possible
        if words is not None:
            counts = self.mock_counts()
            # Each rank keeps one region, for its peers' test copies.
            assert counts.created - counts.destroyed <= SCENARIOS.get(scenario, 2)
        return sum(moved[name] for name in allowed) / max(1, sum(moved.values()))


@pytest.fixture
def suite(rushmem, tmp_path):
    return Suite(rushmem, tmp_path)


def assert_one_error(job, pattern):
    assert job.returncode == 1
    assert re.fullmatch(rf"rushmem: rank \d: .*{pattern}.*\n", job.stderr), job.stderr


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_with_no_settings(rushmem, tmp_path, abi, scenario):
    Suite(rushmem, tmp_path, abi).on_path("default", scenario)


@paths(*list(PATHS)[1:])
@pytest.mark.parametrize("scenario", [name for name in SCENARIOS if not ON_ONE_PATH.search(name)])
def test_on_every_path(suite, path, scenario):
    suite.on_path(path, scenario)


@paths(*PATHS)
def test_long_messages_really_take_the_path(suite, path):
    share = suite.on_path(path, "long_messages")
    if path != "default":
        assert share == 1
    if path in ("ring", "cma", "alloc_mem"):
        assert suite.kernel_copied == (path == "cma")


@pytest.mark.huge
@paths("default", "ring", "cma", "alloc_mem", "knem_dma")
def test_a_message_passes_4_gib(suite, path):
    if machine.free_gigabytes() < 10:
        pytest.skip("it needs 10 GB of memory")
    assert suite.on_path(path, "a_message_passes_4_gib") == 1 or path == "default"


@paths("ring", "cma")
@pytest.mark.parametrize("limit", [0, 100, 1 << 20])
def test_the_eager_limit_is_a_setting(suite, path, limit):
    for scenario in ("sends_up_to_the_eager_limit_need_no_receive", "a_receive_takes_the_earliest_message_that_fits"):
        suite.on_path(path, scenario, RUSHMEM_EAGER_LIMIT=str(limit))


@pytest.mark.parametrize("scenario", ["a_few_ranks_all_send_to_all_many_times", "threads_hold_their_own_conversations"])
def test_ranks_may_share_one_cpu(rushmem, suite, scenario):
    def confine():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    rushmem.succeed(SCENARIOS[scenario], suite.program, scenario, "malloc", preexec_fn=confine)


@pytest.mark.parametrize("fault", ["refused", "pretended"])
def test_cma_that_fails_its_test_is_never_used(suite, fault):
    assert suite.succeed("long_messages", "malloc", fault, env={})["cma"] == 0


@pytest.mark.parametrize(
    ("scenario", "fault"),
    [("cma_is_refused_midway", "one"), ("cma_is_refused_midway", "both"), ("long_messages", "broken_off")],
)
def test_the_ring_takes_over_when_cma_is_refused_midway(suite, scenario, fault):
    assert suite.succeed(scenario, "malloc", fault, env={})["ring"] > 0
    assert suite.kernel_copied or Path("/dev/knem").exists()


def test_short_cma_copies_are_continued(suite):
    assert suite.succeed("long_messages", "malloc", "short", env={"RUSHMEM_COPY": "cma"})["ring"] == 0


@pytest.mark.parametrize("fault", ["refused", "pretended", "broken_off"])
def test_forced_cma_that_does_not_work_is_one_error(suite, fault):
    job = suite.launch("long_messages", "malloc", fault, env={"RUSHMEM_COPY": "cma"})
    assert_one_error(job, "RUSHMEM_COPY=cma.*process_vm_readv.*unset RUSHMEM_COPY")


@pytest.mark.skipif(Path("/dev/knem").exists(), reason="this machine has KNEM")
def test_forced_knem_that_is_absent_is_one_error(suite):
    assert_one_error(suite.launch("long_messages", "malloc", env=KNEM), "/dev/knem.*No such file.*unset RUSHMEM_COPY")


@pytest.mark.parametrize(
    ("name", "value"),
    [("COPY", "xpmem"), ("EAGER_LIMIT", "-1"), ("KNEM_DMA_THRESHOLD", "large"), ("KNEM_COPIES", "1.5")],
)
def test_a_bad_setting_is_one_error(suite, name, value):
    assert_one_error(
        suite.launch("long_messages", "malloc", env={f"RUSHMEM_{name}": value}), f"RUSHMEM_{name}=.*{value}"
    )


@pytest.mark.outside
class TestKnem:
    def test_it_is_preferred_to_cma(self, suite):
        moved = suite.succeed("long_messages", "malloc", env=suite.mock(""))
        assert moved["knem"] > 0 and moved["cma"] == 0 and not suite.kernel_copied

    @pytest.mark.parametrize(
        ("words", "settings", "kinds"),
        [
            ("", {}, {"cpu"}),
            ("dma", {}, {"background"}),
            ("dma", {"RUSHMEM_KNEM_DMA_THRESHOLD": "3m"}, {"cpu"}),
            ("dma", {"RUSHMEM_KNEM_COPIES": "0"}, {"dma"}),
            ("dma unmappable", {}, {"dma"}),
        ],
    )
    def test_dma_is_used_above_the_threshold_where_there_is_any(self, suite, words, settings, kinds):
        env = {"RUSHMEM_COPY": "knem", "RUSHMEM_KNEM_COPIES": "100"} | settings | suite.mock(words)
        suite.succeed("long_messages_at_once", "malloc", env=env)
        # The test copy is the one that a CPU always does.
        assert {kind for kind in ("cpu", "dma", "background") if getattr(suite.mock_counts(), kind) > 1} == kinds

    def test_copies_in_flight_are_limited(self, suite):
        suite.succeed("long_messages_at_once", "malloc", env=KNEM | {"RUSHMEM_KNEM_COPIES": "2"} | suite.mock("dma"))
        assert 1 <= suite.mock_counts().most_in_flight <= 2

    @pytest.mark.parametrize("words", ["old_abi", "forbidden", "pretends"])
    def test_an_unusable_device_is_passed_over(self, suite, words):
        assert suite.succeed("long_messages", "malloc", env=suite.mock(words))["knem"] == 0

    def test_it_is_passed_over_if_one_rank_may_not_open_it(self, rushmem, suite):
        command = [suite.program, "long_messages", "malloc"]
        job = rushmem.launch(
            1, "--stats", *command, ":", "-env", "KNEM_MOCK", "forbidden", *command, env=suite.mock("")
        )
        assert suite.bytes_by_path(job)["knem"] == 0

    @pytest.mark.parametrize("scenario", ["long_messages", "long_messages_at_once"])
    @pytest.mark.parametrize("words", ["botches_copies", "dma botches_copies", "dma rejects_copies", "out_of_regions"])
    def test_a_failure_midway_loses_nothing(self, suite, words, scenario):
        moved = suite.succeed(scenario, "malloc", env=suite.mock(words))
        assert moved["ring"] + moved["cma"] > 0
        # The engine may have found the ring faster, and stopped using the device before it failed.
        assert suite.mock_counts().failures > 0 or scenario == "long_messages"

    @pytest.mark.parametrize(
        ("words", "cause"),
        [
            ("old_abi", "version 0xc"),
            ("forbidden", "Permission denied"),
            ("pretends", "came out wrong"),
            ("dma botches_copies", "failed"),
            ("out_of_regions", "memory"),
        ],
    )
    def test_forcing_a_device_that_does_not_work_is_one_error(self, suite, words, cause):
        job = suite.launch("long_messages", "malloc", env=KNEM | suite.mock(words))
        assert_one_error(job, f"RUSHMEM_COPY=knem.*{cause}.*unset RUSHMEM_COPY")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="other CPUs have no such code model")
def test_constants_between_variables_arrive_whole(rushmem):
    rushmem.succeed(2, rushmem.build("mpi/large_constants.c", "-mcmodel=medium", "-lmpi"))

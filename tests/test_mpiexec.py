"""The launcher's options from MPICH and Open MPI. Shell scripts are enough to see what each does."""

import os
import re
import shlex
import shutil
import socket
import sys

import pytest

RANKS = ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "PMI_RANK", "MPI_LOCALRANKID"]
SIZES = ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS"]


@pytest.fixture
def mpiexec(rushmem):
    return lambda line, **options: rushmem.run(rushmem.tool("mpiexec"), *shlex.split(line), **options)


def say(text):
    return f"sh -c 'echo \"$RUSHMEM_RANK {text}\"'"


def said(job):
    assert (job.returncode, job.stderr) == (0, "")
    return [line.partition(" ")[2] for line in sorted(job.stdout.splitlines())]


@pytest.mark.parametrize("name", ["mpiexec", "mpirun", "oshrun"])
def test_every_name_gives_its_version(rushmem, name):
    for flag in ("--version", "-version", "-V"):
        assert re.fullmatch(rf"{name} \(rushmem\) [\d.]+\n", rushmem.run(rushmem.tool(name), flag).stdout)


@pytest.mark.parametrize(
    "options",
    [
        "-np 3 --mca btl self,sm -mca pml ^ucx --mca x -1 --oversubscribe -oversubscribe -q",
        "--n 3 -genvall -envall -launcher fork -bind-to none --map-by socket --use-hwthread-cpus",
        "-c 3 --map-by=:OVERSUBSCRIBE --rank-by core",
        "-n 1 -n 3",
        "-ppn 3",
        "-ppn 2 -n 3",
        "-N 3",
        "--map-by ppr:3:node",
        "-hosts localhost:3",
        "-H localhost,127.0.0.1,::1",
        f"--host {socket.gethostname()} -np 3",
        "-hostfile machines",
        "-f machines",
    ],
)
def test_the_options_of_both_families_are_taken(mpiexec, tmp_path, options):
    (tmp_path / "machines").write_text("# ours\r\nlocalhost slots=2 max_slots=9\r\n\r\nlocalhost:1 # again\r\n")
    assert said(mpiexec(f"{options} {say('$RUSHMEM_SIZE')}", cwd=tmp_path)) == ["3"] * 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-hosts localhost,elsewhere.invalid echo", '"elsewhere.invalid" is not this machine'),
        ("-machinefile machines echo", '"elsewhere.invalid" is not this machine'),
        ("-f absent echo", "absent.*No such file"),
        ("-host localhost:many echo", "not a number of slots"),
        ("--bind-to gpu echo", '"gpu" is not none'),
        ("--map-by core:PE=0 echo", "not a count"),
        ("-configfile file", "unexpected argument '--configfile'"),
        ("-n 1 echo : -wdir absent echo", 'cannot start in "absent"'),
        ("-wdir machines echo", "Not a directory"),
        ("-n 1 echo : -n 0 echo", "0 processes"),
        ("-n 1 echo : -n 2", "PROGRAM"),
        ("-genv", "--genv"),
        ("", "PROGRAM"),
    ],
)
def test_a_mistake_starts_nothing(mpiexec, tmp_path, line, cause):
    (tmp_path / "machines").write_text("localhost\nelsewhere.invalid:4\n")
    job = mpiexec(line, cwd=tmp_path)
    assert job.returncode in (1, 2) and job.stdout == ""
    assert re.search(cause, job.stderr), job.stderr


def test_both_families_variables_are_set(mpiexec):
    job = mpiexec("-n 3 " + say(" ".join(f"${name}" for name in RANKS + SIZES)), env={"PMI_SIZE": "9"})
    assert said(job) == [" ".join([str(rank)] * 4 + ["3"] * 4) for rank in range(3)]


def test_our_own_variables_are_not_taken_for_another_launchers(mpiexec, hello):
    assert mpiexec(f"-n 2 env -u RUSHMEM_JOB {hello}").stdout == "0 of 1\n" * 2


def test_several_programs_are_one_job(mpiexec, hello):
    assert said(mpiexec(f"-n 2 {hello} : {hello} : -np 2 {hello}")) == ["of 5"] * 5
    report = say("$RUSHMEM_APPNUM")
    assert said(mpiexec(f"-n 2 {report} : {report} : -np 2 {report}")) == list("00122")


def test_programs_of_both_abis_share_a_job_and_know_their_numbers(rushmem, mpiexec):
    first, second = (rushmem.build("mpi/whoami.c", interface=abi) for abi in ("mpich", "standard"))
    assert said(mpiexec(f"-n 2 {first} : {second}")) == [f"of 3 in program {number}" for number in (0, 0, 1)]


def test_a_colon_is_an_argument_after_two_dashes(mpiexec):
    assert mpiexec("-n 1 -- echo a : b").stdout == "a : b\n"
    assert said(mpiexec(f"-n 1 -env A : {say('$A')}")) == [":"]


@pytest.mark.parametrize(
    ("first", "second", "seen"),
    [
        ("", "", ["a b", "a b"]),
        ("-env A 1", "-env B=2", ["1 b", "a 2"]),
        ("-genv A -1 -env A x=y", "-genv B=2", ["x=y 2", "-1 2"]),
        ("-x A=1 -x B", "-x B=", ["1 b", "1 "]),
        ("-envnone", "-envlist B,C", [" ", " b"]),
        ("-genvnone -x A", "-envall", ["a ", "a b"]),
        ("-genvlist A", "-env B 2", ["a ", "a 2"]),
    ],
)
def test_variables_reach_the_programs_that_they_are_for(mpiexec, first, second, seen):
    assert said(mpiexec(f"{first} {say('$A $B')} : {second} {say('$A $B')}", env={"A": "a", "B": "b"})) == seen


@pytest.mark.parametrize(("option", "env"), [("--timeout 1", {}), ("", {"MPIEXEC_TIMEOUT": "1"})])
def test_a_timeout_ends_the_job(mpiexec, option, env):
    job = mpiexec(f"{option} -n 2 sleep infinity", env=env)
    assert (job.returncode, job.stderr) == (124, "rushmem: the job has reached its timeout of 1 s\n")
    assert mpiexec("-n 1 true", env={"MPIEXEC_TIMEOUT": "-1"}).returncode == 0


def test_stats_is_a_setting(mpiexec):
    assert said(mpiexec(f"--stats -n 1 {say('$RUSHMEM_STATS')}")) == ["1"]


def test_each_program_has_its_own_folder_and_is_looked_for_there(mpiexec, tmp_path):
    (tmp_path / "inner").mkdir()
    for folder in (tmp_path, tmp_path / "inner"):
        (folder / "where").write_text(f'#!/bin/sh\necho "$RUSHMEM_RANK {folder.name} $(pwd -P)"\n')
        (folder / "where").chmod(0o755)
    inner, outer = f"inner {tmp_path}/inner", f"{tmp_path.name} {tmp_path}"
    job = mpiexec("-wdir inner ./where : where : --wdir inner where", cwd=tmp_path)
    assert said(job) == [inner, outer, inner]
    assert mpiexec("-n 1 -wdir inner printenv PWD", cwd=tmp_path).stdout == f"{tmp_path}/inner\n"


def test_a_program_in_the_path_outranks_a_file_in_the_folder(mpiexec, tmp_path):
    (tmp_path / "echo").touch()
    assert mpiexec("-n 1 echo real", cwd=tmp_path).stdout == "real\n"


@pytest.mark.parametrize(
    ("options", "together"),
    [
        ("-bind-to hwthread", False),
        ("--bind-to core:overload-allowed --use-hwthread-cpus", False),
        ("-bind-to hwthread:2", True),
        ("--map-by slot:PE=2", True),
        ("--map-by slot:PE=1 --bind-to none", True),
    ],
)
def test_binding_gives_each_rank_its_share(mpiexec, options, together):
    allowed = sorted(os.sched_getaffinity(0))[:2]
    script = "import os; os.write(1, f'{os.environ[\"PMI_RANK\"]} {sorted(os.sched_getaffinity(0))}\\n'.encode())"
    line = f"-n 2 {options} {shlex.join([sys.executable, '-c', script])}"
    job = mpiexec(line, preexec_fn=lambda: os.sched_setaffinity(0, allowed))
    assert said(job) == [str(allowed if together else [cpu]) for cpu in (allowed[0], allowed[-1])]


def test_our_libraries_come_behind_the_users(rushmem, mpiexec):
    report, lib = "-n 1 " + say("$LD_LIBRARY_PATH"), rushmem.prefix / "lib"
    assert said(mpiexec(report, env={"LD_LIBRARY_PATH": ""})) == [f"{lib}"]
    assert said(mpiexec(report, env={"LD_LIBRARY_PATH": "/own"})) == [f"/own:{lib}"]
    assert said(mpiexec(f"-x LD_LIBRARY_PATH=/own {report}")) == [f"/own:{lib}"]


def test_a_folder_with_strangers_is_kept_off_the_library_path(rushmem, tmp_path):
    for folder in ("bin", "lib"):
        (tmp_path / folder).mkdir()
    (tmp_path / "lib/libz.so.1").touch()
    launcher = shutil.copy(rushmem.tool("mpiexec"), tmp_path / "bin")
    assert rushmem.run(launcher, "-n", 1, "printenv", "LD_LIBRARY_PATH", env={"LD_LIBRARY_PATH": ""}).stdout == "\n"


@pytest.mark.parametrize(
    ("option", "output", "errors"),
    [
        ("--tag-output", "[1,{}]<stdout>: ", "[1,{}]<stderr>: "),
        ("-l", "[{}] ", "[{}] "),
        ("-prepend-rank", "[{}] ", "[{}] "),
        ("-prepend-pattern -%r-", "-{}-", "-{}-"),
    ],
)
def test_tags_name_the_rank_and_leave_the_text_alone(mpiexec, option, output, errors):
    job = mpiexec(rf"""{option} -n 2 sh -c 'printf "%%r\377\0\n\nend"; echo wrong >/dev/stderr'""", encoding="latin-1")
    lines = [output.format(rank) + line for rank in range(2) for line in ("%r\xff\0", "", "end")]
    assert sorted(job.stdout.splitlines()) == sorted(lines)
    assert sorted(job.stderr.splitlines()) == [errors.format(rank) + "wrong" for rank in range(2)]


def test_tagged_lines_stay_whole_and_in_order_however_they_are_written(rushmem):
    script = """import os
rank = os.environ["PMI_RANK"].encode()
for length in range(0, 200_000, 5000):
    for piece in (rank * length, rank, b"\\n"):
        os.write(1 + int(rank) % 2, piece)"""
    launch = [rushmem.tool("mpiexec"), "-l", "-n", 4, sys.executable, "-c", script]
    lines = rushmem.run("sh", "-c", '"$@" 2>&1', "sh", *launch).stdout.splitlines()
    expected = [f"[{rank}] {str(rank) * (length + 1)}" for rank in range(4) for length in range(0, 200_000, 5000)]
    assert sorted(lines, key=lambda line: line[:3]) == expected


def test_tagged_output_may_outlive_its_rank(mpiexec):
    assert mpiexec("-l -n 1 sh -c '(sleep 0.2; echo late) &'").stdout == "[0] late\n"


def test_a_failed_job_gives_its_last_words_and_waits_for_no_straggler(mpiexec):
    # The straggler lives for as long as somebody reads its output.
    job = mpiexec("-l -n 1 sh -c 'printf last >&2; while echo; do sleep 0.1; done & exit 7'")
    assert (job.returncode, job.stderr) == (7, "[0] last\nrushmem: rank 0 exited with status 7\n")


def test_tagged_output_that_cannot_be_written_is_an_error(rushmem):
    job = rushmem.run("sh", "-c", '"$0" -l -n 1 echo lost >/dev/full', rushmem.tool("mpiexec"))
    assert job.returncode == 1 and "No space left" in job.stderr


def test_a_tagged_job_ends_when_its_reader_does(rushmem):
    assert rushmem.run("sh", "-c", '"$0" -l -n 1 yes | head -1', rushmem.tool("mpiexec")).stdout == "[0] y\n"

"""`rushmem run`, `oshrun` and the compiler wrappers."""

import os
import re
import resource
import shlex
import signal
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
HELLO = TESTS / "programs/hello.c"


@pytest.fixture
def ending(rushmem):
    return rushmem.build("programs/ending.c")


@pytest.fixture
def surroundings(rushmem):
    return rushmem.build("programs/surroundings.c", "-ldl")


@pytest.fixture(params=["oshrun", "rushmem run"])
def launcher(rushmem, request):
    name, *words = request.param.split()
    return [rushmem.tool(name), *words]


def reports(job):
    """What each PE printed after its number, in the order of the PEs."""
    assert (job.returncode, job.stderr) == (0, "")
    lines = sorted((int(pe), rest) for pe, _, rest in (line.partition(" ") for line in job.stdout.splitlines()))
    assert [pe for pe, _ in lines] == list(range(len(lines)))
    return [rest for _, rest in lines]


def greetings(pes):
    return [f"of {pes}"] * pes


def confined_to(cpus):
    return lambda: os.sched_setaffinity(0, cpus)


def cpus_of_pes(job):
    return [set(map(int, report.split())) for report in reports(job)]


def no_core_file():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.mark.parametrize("options", ["-n 3", "-np 3", "--np 3", "-n3", "--oversubscribe --allow-run-as-root -np 3"])
def test_the_number_of_pes_is_taken_as_people_spell_it(rushmem, launcher, hello, options):
    assert reports(rushmem.run(*launcher, *options.split(), hello)) == greetings(3)


def test_the_default_is_a_pe_for_each_usable_cpu(rushmem, launcher, hello):
    job = rushmem.run(*launcher, hello, preexec_fn=confined_to([min(os.sched_getaffinity(0))]))
    assert reports(job) == greetings(1)


@pytest.mark.parametrize("count", ["0", "-2", "many", "99999999999"])
def test_a_bad_number_of_pes_starts_nothing(rushmem, launcher, hello, count):
    job = rushmem.run(*launcher, "-n", count, hello)
    assert job.returncode in (1, 2)
    assert count in job.stderr
    assert job.stdout == ""


@pytest.mark.parametrize("option", ["-n", "-np"])
@pytest.mark.parametrize(
    "words", [["-n", "5"], ["-np", "5"], ["--help"], ["-V"], ["--", "-x"], ["--bind", "core"], ["", "a b", "*", "é$"]]
)
def test_the_programs_arguments_are_passed_untouched(rushmem, launcher, tmp_path, option, words):
    # They follow the program's name directly, where the launcher is likeliest to take them for its own.
    script = tmp_path / "script"
    script.write_text('#!/bin/sh\nprintf "[%s]" "$@"\n')
    script.chmod(0o755)
    job = rushmem.run(*launcher, option, 2, script, *words)
    assert (job.returncode, job.stdout) == (0, 2 * "".join(f"[{word}]" for word in words))


def test_an_argument_need_not_be_text(rushmem, surroundings):
    job = rushmem.launch(2, surroundings, "arguments", os.fsdecode(b"\xff"), encoding="latin-1")
    assert reports(job) == ["[\xff]"] * 2


def test_the_environment_is_inherited_and_can_be_added_to(rushmem, surroundings):
    command = (surroundings, "variable", "COLOUR")
    assert reports(rushmem.launch(2, *command, env={"COLOUR": "red"})) == ["red"] * 2
    assert reports(rushmem.launch(2, "-x", "COLOUR=a=b", *command, env={"COLOUR": "red"})) == ["a=b"] * 2


def test_only_rank_0_gets_the_input(rushmem, surroundings):
    assert reports(rushmem.launch(3, surroundings, "input", input="text")) == ["[text]", "[]", "[]"]


def test_rank_0_gets_the_input_itself_and_not_a_relay(rushmem, surroundings):
    with HELLO.open() as file:
        assert reports(rushmem.launch(2, surroundings, "input_inode", stdin=file))[0] == str(HELLO.stat().st_ino)


@pytest.mark.parametrize("pes", [1, 5])
@pytest.mark.parametrize("status", [1, 42, 255])
def test_a_failing_rank_ends_the_job_with_its_status(rushmem, ending, pes, status):
    job = rushmem.launch(pes, ending, "exit", status)
    assert (job.returncode, job.stderr) == (status, f"rushmem: rank {pes - 1} exited with status {status}\n")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM])
def test_a_signalled_rank_ends_the_job_with_its_signal(rushmem, ending, number):
    job = rushmem.launch(5, ending, "raise", number.value, preexec_fn=no_core_file)
    assert re.fullmatch(rf"rushmem: rank 4 was killed by signal {number.value} \(.+\)\n", job.stderr), job.stderr
    assert job.returncode == 128 + number


def test_a_status_is_seen_even_if_the_caller_ignores_children(rushmem, ending):
    job = rushmem.launch(3, ending, "exit", 42, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert job.returncode == 42


@pytest.mark.parametrize("pes", [1, 2, 3, 7])
@pytest.mark.parametrize("status", [0, 42])
@pytest.mark.parametrize("scenario", ["global_exit", "global_exit_with_handler"])
def test_global_exit_stops_every_pe_and_gives_the_status(rushmem, ending, scenario, status, pes):
    job = rushmem.launch(pes, ending, scenario, status)
    assert (job.returncode, job.stdout, job.stderr) == (status, "last words", "")


def test_global_exit_flushes_the_files_of_waiting_pes(rushmem, tmp_path):
    assert rushmem.launch(4, rushmem.build("programs/unflushed.c"), cwd=tmp_path).returncode == 5
    assert [(tmp_path / str(pe)).read_text() for pe in range(4)] == [f"from {pe}\n" for pe in range(4)]


@pytest.mark.parametrize("options", [[], ["--bind", "none"]])
def test_nothing_is_pinned_unless_asked(rushmem, surroundings, options):
    assert cpus_of_pes(rushmem.launch(3, *options, surroundings, "cpus")) == [os.sched_getaffinity(0)] * 3


def test_binding_deals_out_the_allowed_cores_in_turn(rushmem, surroundings):
    allowed = set(sorted(os.sched_getaffinity(0))[-3:])
    cores = {}
    for cpu in allowed:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else cpu, set()).add(cpu)
    job = rushmem.launch(2 * len(cores), "--bind", "core", surroundings, "cpus", preexec_fn=confined_to(allowed))
    assert cpus_of_pes(job) == 2 * sorted(cores.values(), key=min)


@pytest.mark.parametrize(
    "script", ['exec "$0"', '"$0"; exit $?', 'exec 3<&- 4<&- 5<&- 6<&- 7<&- 8<&- 9<&-; cd /; "$0" | cat']
)
def test_a_program_may_be_started_by_a_wrapper_script(rushmem, hello, script):
    assert reports(rushmem.launch(3, "sh", "-c", script, hello)) == greetings(3)


# A PE that lived on would hold the output pipe open, so in the next two tests the run would never end.
def test_a_failure_ends_the_pes_behind_wrapper_scripts(rushmem, ending):
    job = rushmem.launch(4, "sh", "-c", '"$0" exit 42; exit $?', ending)
    assert (job.returncode, job.stderr) == (42, "rushmem: rank 3 exited with status 42\n")


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$0" "$@"; exit $?']])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_ranks_die_with_the_launcher(rushmem, ending, number, wrapper):
    launch = [rushmem.tool("oshrun"), "-n", 4, *wrapper, ending, "kill_launcher", number.value]
    assert rushmem.run("sh", "-c", 'export LAUNCHER=$$; exec "$@"', "sh", *launch).returncode == -number


def test_a_program_without_the_launcher_is_a_job_of_one(rushmem, hello):
    assert reports(rushmem.run(hello)) == greetings(1)


def test_a_program_that_a_rank_starts_is_a_job_of_one(rushmem, surroundings, hello):
    job = rushmem.succeed(3, surroundings, "start", hello)
    assert (job.stdout, job.stderr) == ("0 of 1\n" * 3, "")


def test_a_rank_may_launch_a_job_of_its_own(rushmem, surroundings, hello):
    job = rushmem.succeed(3, surroundings, "start", rushmem.tool("oshrun"), "-n", 2, hello)
    assert sorted(job.stdout.splitlines()) == ["0 of 2"] * 3 + ["1 of 2"] * 3


@pytest.mark.parametrize("redirection", ["", "> output && cat output"])
def test_lines_of_different_pes_are_never_mixed(rushmem, surroundings, tmp_path, redirection):
    launch = [rushmem.tool("oshrun"), "-n", 7, surroundings, "chatter"]
    job = rushmem.run("sh", "-c", f'"$@" {redirection}', "sh", *launch, cwd=tmp_path)
    assert job.returncode == 0
    expected = [f"{pe} {line} {'abcdefg'[pe] * 3 * line}" for pe in range(7) for line in range(300)]
    assert sorted(job.stdout.splitlines(), key=lambda line: line[:1]) == expected


def test_256_pes_run_on_two_cpus(rushmem, hello):
    job = rushmem.launch(256, hello, preexec_fn=confined_to(sorted(os.sched_getaffinity(0))[:2]))
    assert reports(job) == greetings(256)


@pytest.mark.parametrize(("how", "status"), [(["global_exit", 0], 0), (["raise", 9], 137), (None, 0)])
def test_a_job_leaves_no_files(rushmem, hello, ending, tmp_path, how, status):
    def files():
        return {path for folder in ("/dev/shm", "/tmp") for path in Path(folder).glob("*")}

    def leftovers():
        before = files()
        command = [ending, *how] if how else [hello]
        assert rushmem.launch(3, *command, cwd=tmp_path, env={"TMPDIR": str(tmp_path)}).returncode == status
        return files() - before

    # Other programs make files there too, but a leak of ours would show every time.
    assert not all(leftovers() for _ in range(5))
    assert not list(tmp_path.iterdir())


def test_a_running_job_has_no_named_memory_that_a_crash_could_leave(rushmem, surroundings):
    job = rushmem.succeed(2, surroundings, "start", "/bin/sh", "-c", 'grep " rw.s " /proc/$PPID/maps')
    assert {line.split()[5].partition(":")[0] for line in job.stdout.splitlines()} == {"/memfd"}


def shown(rushmem, tool, *arguments, env=None):
    job = rushmem.run(rushmem.tool(tool), *arguments, env={"RUSHMEM_CC": "", "RUSHMEM_CXX": ""} | (env or {}))
    assert (job.returncode, job.stderr) == (0, "")
    return shlex.split(job.stdout)


def oshcc(rushmem, *arguments, **options):
    job = rushmem.run(rushmem.tool("oshcc"), f"-I{TESTS}", *arguments, **options)
    assert (job.returncode, job.stderr) == (0, "")
    return job


@pytest.mark.parametrize(("tool", "compiler"), [("oshcc", "cc"), ("oshc++", "c++"), ("oshcxx", "c++")])
def test_show_prints_the_command_and_runs_nothing(rushmem, tool, compiler):
    given, lib = ["-O2", '-DTEXT="a b"', "absent.c"], rushmem.prefix / "lib"
    linking = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lrushmem", "-lm"]
    assert shown(rushmem, tool, "-show", *given) == [compiler, f"-I{rushmem.prefix}/include", *given, *linking]
    assert shown(rushmem, tool, "-show")[-4:] == shown(rushmem, tool, "--showme:link") == linking
    assert shown(rushmem, tool, "--showme:compile") == [f"-I{rushmem.prefix}/include"]


@pytest.mark.parametrize("flag", ["-c", "-S", "-E", "-M"])
def test_no_linker_flags_are_added_unless_it_links(rushmem, flag):
    assert shown(rushmem, "oshcc", flag, "a.c", "-show") == ["cc", f"-I{rushmem.prefix}/include", flag, "a.c"]


def test_compiling_and_linking_may_be_separate(rushmem, tmp_path):
    oshcc(rushmem, "-c", HELLO, cwd=tmp_path)
    oshcc(rushmem, "hello.o", "-o", "hello", cwd=tmp_path)
    assert reports(rushmem.launch(2, tmp_path / "hello")) == greetings(2)


def test_a_shared_library_brings_rushmem_with_it(rushmem, tmp_path):
    oshcc(rushmem, "-shared", "-fPIC", "-Dmain=greet", "-Dstatic=extern", "-c", HELLO, cwd=tmp_path)
    oshcc(rushmem, "-shared", "hello.o", "-o", tmp_path / "libhello.so", cwd=tmp_path)
    # The variable moves to the executable, since those of a library are not symmetric.
    (tmp_path / "main.c").write_text("int sum, greet(void);\nint main(void) { greet(); }\n")
    linked = rushmem.run("cc", "main.c", tmp_path / "libhello.so", "-o", "main", cwd=tmp_path)
    assert linked.returncode == 0, linked.stderr
    assert reports(rushmem.launch(3, tmp_path / "main", env={"LD_LIBRARY_PATH": ""})) == greetings(3)


@pytest.mark.parametrize("flag", ["-v", "--version"])
def test_asking_for_the_compilers_version_links_nothing(rushmem, tmp_path, flag):
    ours = rushmem.run(rushmem.tool("oshcc"), flag, cwd=tmp_path, env={"RUSHMEM_CC": "cc"})
    theirs = rushmem.run("cc", flag)
    assert (ours.returncode, ours.stdout, ours.stderr) == (0, theirs.stdout, theirs.stderr)


@pytest.mark.parametrize(("tool", "variable"), [("oshcc", "RUSHMEM_CC"), ("oshc++", "RUSHMEM_CXX")])
def test_another_compiler_can_be_named_with_words_of_its_own(rushmem, tool, variable):
    job = rushmem.run(rushmem.tool(tool), "-c", "a b.c", env={variable: """sh -c 'printf "[%s]" "$@"; exit 7' sh"""})
    assert (job.returncode, job.stdout) == (7, f"[-I{rushmem.prefix}/include][-c][a b.c]")


def test_a_missing_compiler_is_named(rushmem, tmp_path):
    job = rushmem.run(rushmem.tool("oshcc"), "a.c", env={"RUSHMEM_CC": "./absent"}, cwd=tmp_path)
    assert re.fullmatch(r'rushmem: cannot run the compiler "\./absent": .*\n', job.stderr), job.stderr
    assert job.returncode == 127


def test_a_program_finds_the_library_by_its_rpath(rushmem, surroundings):
    job = rushmem.run(surroundings, "library", env={"LD_LIBRARY_PATH": ""})
    assert reports(job) == [f"{rushmem.prefix}/lib/librushmem.so.0"]

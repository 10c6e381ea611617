#!/usr/bin/env python3
"""Runs MPICH's test suite, from Debian's source package, on an installed MPI.

    tests/outside/mpich_suite.py                        all of its C part, on what `make stage` installed
    tests/outside/mpich_suite.py --quick                the thinner set that CI runs
    tests/outside/mpich_suite.py coll errors/coll       any of the suite's folders
    tests/outside/mpich_suite.py pt2pt -k 'probe' -v    the lines that match, each with the command that runs it
    tests/outside/mpich_suite.py --all --memory 22      every generated line, and the tests that need much memory
    tests/outside/mpich_suite.py group --prefix DIR     another installation, or another library

A test that mpich_excluded.txt lists must fail, and every other must pass. Programs are built on demand into
target/outside, which checkouts can share through a link.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import fetch
import machine
import mpich_lists
from mpich_build import Builder, BuildError
from mpich_lists import Case

# Of a program's generated lines, one in this many runs by default. A prime, so that it is in step with none of their
# counts and types.
THINNING = 5
# Those lines spend their time in the suite's own loops over its buffers, so by default they also try this many times
# fewer datatypes, and none that spans more bytes than this.
FEWER_TYPES = 8
WIDEST_TYPE = 32 << 20
# What `--quick` leaves out: programs that take several seconds on two CPUs.
SLOW = re.compile(
    r"errors/spawn/connect_timeout.*|rma/(large_acc_flush_local|manyrma2|rma_contig)"
    r"|threads/(perf/.*|pt2pt/(alltoall|greq_test|multisend[34]|threads))"
)
# An excluded test may fail by hanging.
EXCLUDED_LIMIT_S = 10
SHOWN_LINES = 12
CPUS = len(os.sched_getaffinity(0))


@dataclass
class Result:
    case: Case
    command: str
    # Empty for a pass.
    complaint: str
    seconds: float = 0


def thinned(cases: list[Case]) -> Iterator[Case]:
    seen: Counter[str] = Counter()
    for case in cases:
        seen[case.name] += case.is_generated
        if not case.is_generated:
            yield case
        elif seen[case.name] % THINNING == 1:
            arguments = [re.sub(r"(?<=-testsize=)\d+", fewer_types, word) for word in case.arguments]
            yield replace(case, arguments=arguments, environment={"MPITEST_MAXBUFFER": str(WIDEST_TYPE)})


def fewer_types(number: re.Match[str]) -> str:
    return str(max(1, int(number[0]) // FEWER_TYPES))


def judge(case: Case, status: int, output: str) -> str:
    if case.must_fail:
        return "" if status else f"it should have failed\n{output}"
    lines = [line.strip().lower() for line in output.splitlines()]
    is_clean = "no errors" in lines and set(lines) <= {"no errors", "test passed"}
    return "" if status == 0 and is_clean else f"status {status}\n{output}"


def run(case: Case, builder: Builder, prefix: Path, limit_s: float) -> Result:
    try:
        program = builder.build(case.name)
    except BuildError as error:
        return Result(case, "", f"it does not build\n{error}")
    # A cached program's own path may lead to another installation.
    settings = case.environment | {"LD_LIBRARY_PATH": str(prefix / "lib")}
    # The tests of spawning pass without trying unless there is room for more processes.
    settings["RUSHMEM_UNIVERSE_SIZE"] = "64"
    # Only this test is for the launcher to end. For others that must fail, that would make a hang a pass.
    if case.name == "init/timeout":
        settings["MPIEXEC_TIMEOUT"] = "1"
    launcher = [str(prefix / "bin/mpiexec"), "-n", str(case.ranks)]
    command = ["env", *map("=".join, settings.items()), *launcher, str(program), *case.arguments]
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+", errors="replace") as output:
        # Some spawn themselves from there.
        Path(folder, program.name).symlink_to(program)
        job = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            status = job.wait(limit_s)
        except subprocess.TimeoutExpired:
            job.terminate()
            job.wait()
            status = None
        output.seek(0)
        text = output.read()
    complaint = f"not done after {limit_s:.0f} s\n{text}" if status is None else judge(case, status, text)
    return Result(case, shlex.join(command), complaint, time.monotonic() - start)


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, default=[Path()])
    parser.add_argument("-k", dest="pattern", default="", help="a regular expression for `folder/name ranks arguments`")
    parser.add_argument(
        "-v", dest="verbose", action="store_true", help="show every line, and all of a failure's output"
    )
    parser.add_argument("-j", dest="jobs", type=int, default=max(1, CPUS // 2), help="how many run at once")
    parser.add_argument("--prefix", type=Path, default=Path(__file__).parents[2] / "target/stage")
    parser.add_argument("--mpicc", default="mpicc", help="the wrapper, such as mpicc_abi")
    parser.add_argument("--quick", action="store_true", help="leave out slow and excluded programs")
    parser.add_argument("--all", action="store_true", help="do not thin out the generated lines")
    parser.add_argument("--memory", type=float, default=3, metavar="GB", help="leave out tests that need more (3)")
    parser.add_argument("--limit", type=float, metavar="SECONDS", help="in place of each test's own time limit")
    return parser.parse_args()


def report(result: Result, verdict: str, verbose: bool) -> None:
    details = result.complaint.splitlines()[: None if verbose else SHOWN_LINES]
    lines = [f"{verdict} {result.case} ({result.seconds:.1f} s)", *filter(None, [result.command]), *details]
    print("\n    ".join(lines), flush=True)


def main() -> int:
    asked, suite, excluded = options(), fetch.mpich_tests(), mpich_lists.exclusions()
    prefix = asked.prefix.resolve()
    cases = [case for folder in asked.folders for case in mpich_lists.cases(suite, folder)]
    cases = [case for case in (cases if asked.all else thinned(cases)) if re.search(asked.pattern, str(case))]
    if asked.quick:
        cases = [case for case in cases if case.name not in excluded and not SLOW.fullmatch(case.name)]
    room = min(asked.memory, machine.free_gigabytes())
    too_big = [case for case in cases if case.gigabytes > room]
    for case in too_big:
        print(f"LEFT OUT {case}: it needs {case.gigabytes} GB")
    cases = [case for case in cases if case not in too_big]
    builder = Builder(suite, prefix / "bin" / asked.mpicc)
    with ThreadPoolExecutor(CPUS) as pool:
        # A failure is reported when its test comes to run.
        for name in {case.name for case in cases}:
            pool.submit(builder.build, name)

    def attempt(case: Case) -> Result:
        result = run(
            case, builder, prefix, asked.limit or (EXCLUDED_LIMIT_S if case.name in excluded else case.limit_s)
        )
        is_failure = result.complaint and case.name not in excluded
        if is_failure or asked.verbose:
            report(result, "FAILED" if is_failure else "excluded" if result.complaint else "passed", asked.verbose)
        return result

    with ThreadPoolExecutor(asked.jobs) as pool:
        results = list(pool.map(attempt, [case for case in cases if not case.gigabytes]))
    results += [attempt(case) for case in cases if case.gigabytes]

    passes: defaultdict[str, list[bool]] = defaultdict(list)
    for result in results:
        passes[result.case.name].append(not result.complaint)
    failed = [name for name in passes if name not in excluded and not all(passes[name])]
    stale = [name for name in passes if name in excluded and all(passes[name])]
    for heading, names in (("FAILED", failed), (f"PASSED, so take them out of {mpich_lists.EXCLUSIONS.name}", stale)):
        if names:
            print(f"{heading}: {' '.join(names)}")
    skipped = len(passes.keys() & excluded.keys()) - len(stale)
    counts = f"{len(passes) - len(failed) - skipped} passed, {skipped} excluded, {len(failed)} failed"
    print(f"{len(passes)} programs in {len(results)} runs: {counts}")
    return 1 if failed or stale or not results else 0


if __name__ == "__main__":
    sys.exit(main())

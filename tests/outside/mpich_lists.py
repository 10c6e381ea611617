"""Reads the testlist files of MPICH's suite, and our list of exclusions."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import fetch

EXCLUSIONS = Path(__file__).with_name("mpich_excluded.txt")
# The types that the suite's configure script asks for.
POOL_TYPES = "MPI_INT,MPI_INT:4+MPI_DOUBLE:8"
# Settings that the script would turn into a comment sign or into nothing. Here all these tests are on.
SWITCHES = re.compile(r"@(largetest|comm_overlap|namepub_tests)@")
# Those that it would turn into a folder's name, here for all of the C part but fault tolerance and checkpoints.
FOLDERS = {f"@{name}dir@": name for name in ("part", "rma", "spawn", "io", "threads")}
FOLDERS |= {"@errordir@": "errors", "@impldir@": "mpich"}
# Ours for those of MPICH's settings that a test depends on.
OUR_SETTINGS = {"MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT": "RUSHMEM_CONNECT_TIMEOUT"}
USUAL_LIMIT_S = 180


@dataclass
class Case:
    """One line of a list."""

    folder: str
    program: str
    ranks: int
    is_generated: bool
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    limit_s: float = USUAL_LIMIT_S
    gigabytes: float = 0
    must_fail: bool = False

    @property
    def name(self) -> str:
        return f"{self.folder}/{self.program}"

    def __str__(self) -> str:
        settings = (f"{name}={value}" for name, value in self.environment.items())
        return " ".join([self.name, str(self.ranks), *self.arguments, *settings])


def parse(folder: str, words: list[str], is_generated: bool) -> Case:
    case = Case(folder, words[0], int(words[1]), is_generated)
    for key, _, value in (word.partition("=") for word in words[2:]):
        match key:
            case "arg":
                case.arguments.append(value)
            case "env":
                name, _, setting = value.partition("=")
                case.environment[name] = case.environment[OUR_SETTINGS.get(name, name)] = setting
            case "timeLimit":
                case.limit_s = float(value)
            case "mem":
                case.gigabytes = float(value)
            case "resultTest":
                case.must_fail = True
    return case


def generated_lists(suite: Path) -> Path:
    """The lists for the tests of datatype pools, made by the suite's own script."""

    def fill(folder: Path) -> None:
        for program in re.findall(r"^[\w/]+", (suite / "maint/dtp-test-config.txt").read_text(), re.M):
            (folder / program).parent.mkdir(parents=True, exist_ok=True)
        command = ["bash", str(suite / "maint/gentests_dtp.sh"), f"--with-dtpools-datatypes={POOL_TYPES}"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    return fetch.cached(f"mpich-{fetch.MPICH_RELEASE}-lists", fill)


def cases(suite: Path, folder: Path) -> Iterator[Case]:
    """Those of a folder, and of the folders that its list names."""
    written = list((suite / folder).glob("testlist")) or list((suite / folder).glob("testlist.in"))
    if not written:
        raise SystemExit(f"MPICH's suite has no list of tests in {folder}")
    for file in [*written, *(generated_lists(suite) / folder).glob("testlist.dtp")]:
        for line in file.read_text().splitlines():
            words = SWITCHES.sub("", FOLDERS.get(line.strip(), line)).partition("#")[0].split()
            if not words or words[0].startswith("@"):
                continue
            if (suite / folder / words[0]).is_dir():
                yield from cases(suite, folder / words[0])
            else:
                yield parse(str(folder), words, is_generated=file.suffix == ".dtp")


def exclusions() -> dict[str, str]:
    """The reason for each test that is expected to fail."""
    lines = (line for line in EXCLUSIONS.read_text().splitlines() if line and not line.startswith("#"))
    return {name: reason for name, reason in (line.split(maxsplit=1) for line in lines)}

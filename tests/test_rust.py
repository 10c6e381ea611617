"""What the Rust crate's own tests cannot see: what the compiler refuses, and a program under the launcher."""

import json
import re
import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent


@pytest.fixture(scope="module")
def built():
    """The files of the crate and its example, by target name."""
    command = ["cargo", "build", "--locked", "-p", "rushmem", "--lib", "--examples", "--message-format=json"]
    lines = subprocess.run(command, cwd=TESTS, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    messages = [message for message in map(json.loads, lines) if message["reason"] == "compiler-artifact"]
    return {message["target"]["name"]: Path(message["filenames"][0]) for message in messages}


def rustc(built, source, folder):
    crate = built["rushmem"]
    libraries = [f"--extern=rushmem={crate}", f"-L{crate.parent}/deps"]
    return ["rustc", "--edition=2024", source, *libraries, f"--out-dir={folder}"]


def test_misuse_does_not_compile(built, tmp_path):
    source = TESTS / "misuse.rs"
    command = [*rustc(built, source, tmp_path), "--crate-type=lib", "--emit=metadata", "--error-format=short"]
    errors = subprocess.run(command, stderr=subprocess.PIPE, text=True).stderr
    lines = enumerate(source.read_text().splitlines(), 1)
    expected = {(str(number), code) for number, line in lines for code in re.findall(r"// (E\d+)$", line)}
    assert set(re.findall(r":(\d+):\d+: error\[?(\w*)", errors)) == expected, errors


def test_a_program_starts_its_own_ranks(rushmem, built):
    job = rushmem.run(built["sort"])
    assert job.returncode == 0 and job.stdout.startswith("4 ranks sorted"), job.stderr


def test_under_the_launcher_a_program_takes_the_ranks_it_is_given(rushmem, built):
    assert re.fullmatch(r"3 ranks sorted .*\n", rushmem.succeed(3, built["sort"]).stdout)


def test_messages_do_not_pass_from_one_run_to_the_next(rushmem, built, tmp_path):
    subprocess.run(rustc(built, TESTS / "programs/several_runs.rs", tmp_path), check=True)
    rushmem.succeed(3, tmp_path / "several_runs")

"""`make install`, and what a user does next."""

import os
import re
import shlex
import stat
from pathlib import Path
from string import Template

import pytest

ROOT = Path(__file__).resolve().parent.parent
STENCIL = ROOT / "examples/stencil.c"
HELLO = [f"-I{ROOT}/tests", ROOT / "tests/programs/hello.c"]
FILES = [
    *(f"bin/{name}" for name in ("rushmem", "oshrun", "oshcc", "oshc++", "mpiexec", "mpicc", "mpicc_abi")),
    *(f"include/{name}" for name in ("shmem.h", "pshmem.h", "mpp/shmem.h")),
    *(f"lib/{name}" for name in ("librushmem.so", "librushmem.so.0", "pkgconfig/rushmem.pc", "pkgconfig/oshmem.pc")),
]


def install(rushmem, *settings, env=None, **options):
    """Installs what has been built already, untouched by the settings of a make that may be running the tests."""
    env = {"MAKEFLAGS": "", "DESTDIR": ""} | (env or {})
    made = rushmem.run("make", "-C", ROOT, "install", "CARGO=true", *settings, env=env, **options)
    assert made.returncode == 0, made.stderr


def missing(prefix):
    return [name for name in FILES if not (prefix / name).is_file()]


def pkg_config_flags(prefix):
    """What `pkg-config --cflags --libs` would say. The tests cannot count on having that program."""
    variables, fields = {}, {}
    for line in (prefix / "lib/pkgconfig/rushmem.pc").read_text().splitlines():
        if match := re.fullmatch(r"(\w+)([=:])\s*(.*)", line):
            name, sign, value = match.groups()
            (variables if sign == "=" else fields)[name] = Template(value).substitute(variables)
    assert fields["Name"] and fields["Description"] and re.fullmatch(r"\d+\.\d+\.\d+", fields["Version"])
    return shlex.split(f"{fields['Cflags']} {fields['Libs']}")


def assert_builds_and_runs(rushmem, prefix, folder, *command):
    built = rushmem.run(*command, "-o", folder / "hello")
    assert built.returncode == 0, built.stderr
    # The program must find the library by itself, without the launcher's help.
    job = rushmem.run(prefix / "bin/oshrun", "-n", 2, "env", "LD_LIBRARY_PATH=", folder / "hello")
    assert (job.returncode, sorted(job.stdout.splitlines())) == (0, ["0 of 2", "1 of 2"]), job.stderr


def assert_usable(rushmem, prefix, folder):
    assert missing(prefix) == []
    assert_builds_and_runs(rushmem, prefix, folder, prefix / "bin/oshcc", *HELLO)
    assert_builds_and_runs(rushmem, prefix, folder, "cc", *HELLO, *pkg_config_flags(prefix))


@pytest.mark.parametrize("name", ["plain", "with a space", "trailing/"])
def test_an_installation_works_with_oshcc_and_with_pkg_config(rushmem, tmp_path, name):
    install(rushmem, f"PREFIX={tmp_path}/{name}")
    assert_usable(rushmem, tmp_path / name, tmp_path)


@pytest.mark.parametrize("home", ["home", "my home"])
def test_a_tilde_that_the_shell_left_means_home(rushmem, tmp_path, home):
    install(rushmem, "PREFIX=~/.local", env={"HOME": str(tmp_path / home)})
    assert_usable(rushmem, tmp_path / home / ".local", tmp_path)


def test_a_relative_prefix_is_recorded_as_an_absolute_one(rushmem, tmp_path):
    install(rushmem, f"PREFIX={os.path.relpath(tmp_path / 'prefix', ROOT)}")
    assert pkg_config_flags(tmp_path / "prefix")[0].startswith("-I/")
    assert_usable(rushmem, tmp_path / "prefix", tmp_path)


def test_destdir_stages_files_that_work_once_they_are_at_the_prefix(rushmem, tmp_path):
    prefix, stage = tmp_path / "final", tmp_path / "stage"
    install(rushmem, f"PREFIX={prefix}", f"DESTDIR={stage}")
    assert not prefix.exists()
    (stage / prefix.relative_to("/")).rename(prefix)
    assert [path for path in stage.rglob("*") if not path.is_dir()] == []
    assert_usable(rushmem, prefix, tmp_path)


def test_installing_again_replaces_the_files(rushmem, tmp_path):
    prefix = tmp_path / "prefix"
    install(rushmem, f"PREFIX={prefix}")
    for name in FILES:
        (prefix / name).write_text("stale")
    install(rushmem, f"PREFIX={prefix}")
    assert_usable(rushmem, prefix, tmp_path)


def test_everybody_can_read_an_installation_made_with_a_strict_umask(rushmem, tmp_path):
    install(rushmem, f"PREFIX={tmp_path}/prefix", umask=0o077)
    assert missing(tmp_path / "prefix") == []
    assert [path for path in tmp_path.rglob("*") if not path.stat().st_mode & stat.S_IROTH] == []


def test_oshcc_finds_its_installation_through_a_link(rushmem, tmp_path):
    (tmp_path / "oshcc").symlink_to(rushmem.tool("oshcc"))
    assert_builds_and_runs(rushmem, rushmem.prefix, tmp_path, tmp_path / "oshcc", *HELLO)


@pytest.mark.parametrize("pes", [1, 3, 4])
def test_the_example_gets_the_right_answer(rushmem, pes):
    job = rushmem.succeed(pes, rushmem.build(STENCIL, "-O2"))
    assert re.fullmatch(rf".* with {pes} PEs took .*: correct\.\n", job.stdout), job.stdout

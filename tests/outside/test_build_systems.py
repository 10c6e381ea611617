"""CMake and Meson find our MPI through its wrappers, given nothing but PATH."""

import os
import shutil
import sys
from pathlib import Path

import fetch
import pytest

pytestmark = pytest.mark.outside

SOURCE = Path(__file__).resolve().parents[1] / "mpi/whoami.c"
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(whoami C CXX)
find_package(MPI 5.0 REQUIRED)
add_executable(whoami whoami.c)
target_link_libraries(whoami MPI::MPI_C)
"""
# Left to itself, Meson would first ask pkg-config for any Open MPI that the machine has.
MESON = """project('whoami', 'c')
executable('whoami', 'whoami.c', dependencies: dependency('mpi', language: 'c', method: 'config-tool'))
"""


@pytest.mark.parametrize(
    ("file", "text", "configure"),
    [
        ("CMakeLists.txt", CMAKE, ["cmake", "-GNinja", "-Bbuild"]),
        ("meson.build", MESON, ["mesonbuild.mesonmain", "setup", "build"]),
    ],
    ids=["cmake", "meson"],
)
def test_a_project_builds_and_runs(rushmem, tmp_path, file, text, configure):
    tools = fetch.build_tools()
    shutil.copy(SOURCE, tmp_path)
    (tmp_path / file).write_text(text)
    env = {"PATH": f"{rushmem.prefix}/bin:{tools}/bin:{os.environ['PATH']}", "PYTHONPATH": str(tools)}
    for command in ([sys.executable, "-m", *configure], ["ninja", "-C", "build"]):
        step = rushmem.run(*command, cwd=tmp_path, env=env)
        assert step.returncode == 0, step.stdout + step.stderr
    job = rushmem.succeed(2, tmp_path / "build/whoami")
    assert sorted(job.stdout.splitlines()) == ["0 of 2 in program 0", "1 of 2 in program 0"]

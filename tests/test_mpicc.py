"""The compiler wrappers for MPI."""

import re
import shlex

import pytest


@pytest.fixture
def answer(rushmem):
    def ask(line, **env):
        tool, *arguments = shlex.split(line)
        job = rushmem.run(rushmem.tool(tool), *arguments, env=env)
        assert (job.returncode, job.stderr) == (0, "")
        return job.stdout.replace(str(rushmem.prefix), "@").strip()

    return ask


@pytest.mark.parametrize(
    ("tool", "compiler", "includes", "library"),
    [
        ("mpicc", "cc", ["@/include"], "mpi"),
        ("mpicxx", "c++", ["@/include"], "mpi"),
        ("mpic++", "c++", ["@/include"], "mpi"),
        ("mpicc_abi", "cc", ["@/include/mpi_abi", "@/include"], "mpi_abi"),
        ("mpicxx_abi", "c++", ["@/include/mpi_abi", "@/include"], "mpi_abi"),
        ("mpicc -mpi-abi", "cc", ["@/include/mpi_abi", "@/include"], "mpi_abi"),
    ],
)
def test_both_families_queries_are_answered(answer, tool, compiler, includes, library):
    compiling, linking = " ".join(f"-I{folder}" for folder in includes), f"-L@/lib -Wl,-rpath,@/lib -l{library}"
    for queries, expected in {
        "-show --showme -compile-info -compile_info -link-info -link_info": f"{compiler} {compiling} {linking}",
        "--showme:compile -showme:compile -show-compile-info": compiling,
        "--showme:link -showme:link -show-link-info": linking,
        "--showme:command": compiler,
        "--showme:incdirs": " ".join(includes),
        "--showme:libdirs": "@/lib",
        "--showme:libs": library,
    }.items():
        assert {answer(f"{tool} {query}") for query in queries.split()} == {expected}
    assert re.fullmatch(r"rushmem \d+\.\d+\.\d+", answer(f"{tool} --showme:version"))


@pytest.mark.parametrize(("tool", "language"), [("mpicc", "CC"), ("mpicxx_abi", "CXX")])
def test_the_strongest_choice_of_compiler_wins(answer, tool, language):
    env = {}
    for family in ("OMPI", "MPICH", "RUSHMEM"):
        env[f"{family}_{language}"] = family
        assert answer(f"{tool} --showme:command", **env) == family
    chosen = answer(f"{tool} '-{language.lower()}=ccache other' -show -c a.c", **env)
    assert re.fullmatch(r"ccache other (-I\S+ )+-c a\.c", chosen)


def test_a_program_finds_the_library_by_its_rpath(rushmem, mpi):
    assert rushmem.run(mpi.build("whoami.c"), env={"LD_LIBRARY_PATH": ""}).stdout.startswith("0 of 1 ")


def test_the_cxx_wrappers_build_programs_too(rushmem, mpi, tmp_path):
    (tmp_path / "whoami.cpp").write_text('#include "mpi/whoami.c"\n')
    assert mpi.succeed(1, mpi.build(tmp_path / "whoami.cpp")).stdout == "0 of 1 in program 0\n"


@pytest.mark.parametrize("outer", ["mpi", "shmem"])
@pytest.mark.parametrize(("interface", "other"), [("shmem", "-lmpi"), ("standard", "-lrushmem")])
def test_a_program_may_use_mpi_and_openshmem(rushmem, interface, other, outer):
    rushmem.succeed(3, rushmem.build("mpi/with_shmem.c", other, interface=interface), outer)

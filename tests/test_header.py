"""The headers agree with the library, suit every dialect, and support profiling."""

import pytest
from conformance.interface import prototypes, symbols

HEADERS = ["shmem.h", "shmemx.h", "pshmem.h", "mpp/shmem.h", "mpp/shmemx.h", "mpp/pshmem.h"]
C_DIALECTS = ["c89", "gnu89", "c99", "c11"]
CXX_DIALECTS = ["c++98", "c++11", "c++17"]
PROGRAM = "int main(void) { shmem_init(); shmem_finalize(); return 0; }\n"


def compile_text(rushmem, dialect, text, *flags):
    tool, language = ("oshc++", "c++") if dialect in CXX_DIALECTS else ("oshcc", "c")
    return rushmem.run(rushmem.tool(tool), f"-std={dialect}", "-fsyntax-only", *flags, "-x", language, "-", input=text)


def assert_compiles_cleanly(rushmem, dialect, text):
    job = compile_text(rushmem, dialect, text, "-Wall", "-Wextra", "-pedantic", "-Werror")
    assert (job.returncode, job.stderr[:2000]) == (0, "")


def test_the_library_exports_exactly_what_the_headers_declare(rushmem):
    declared = prototypes(rushmem, "shmem.h") | prototypes(rushmem, "pshmem.h")
    exported = symbols(rushmem.prefix / "lib/librushmem.so", "--dynamic", "--defined-only")
    assert set(declared) == {name for name in exported if not name.startswith("rushmem_mpi_")}


def test_every_routine_has_a_profiling_twin_with_its_prototype(rushmem):
    routines = prototypes(rushmem, "shmem.h")
    twins = {name: rest for name, rest in prototypes(rushmem, "pshmem.h").items() if name not in routines}
    assert "pshmem_init" in twins
    assert twins == {f"p{name}": rest for name, rest in routines.items()}


@pytest.mark.parametrize("dialect", C_DIALECTS + CXX_DIALECTS)
@pytest.mark.parametrize("header", HEADERS)
def test_a_header_compiles_alone_and_twice(rushmem, header, dialect):
    assert_compiles_cleanly(rushmem, dialect, f"#include <{header}>\n" * 2 + PROGRAM)


@pytest.mark.parametrize("dialect", CXX_DIALECTS)
@pytest.mark.parametrize("header", ["shmem.h", "pshmem.h"])
def test_a_header_compiles_inside_extern_c(rushmem, header, dialect):
    assert_compiles_cleanly(rushmem, dialect, f'extern "C" {{\n#include <{header}>\n}}\n' + PROGRAM)


@pytest.mark.parametrize("pes", [1, 3])
def test_a_profiler_sees_each_call_once(rushmem, pes):
    profiler = rushmem.build("conformance/profiler.c", "-std=c11")
    assert rushmem.succeed(pes, profiler).stdout == "passed\n" * pes


@pytest.mark.parametrize("dialect", ["c11", "c++11"])
@pytest.mark.parametrize(
    ("call", "supported", "unsupported"),
    [
        ("shmem_put(x, x, 1, 0)", "int", "struct pair"),
        ("shmem_put(SHMEM_CTX_DEFAULT, x, x, 1, 0)", "int", "struct pair"),
        ("shmem_get(x, x, 1, 0)", "char", "void"),
        ("shmem_p(x, 1, 0)", "int", "const int"),
        ("shmem_atomic_add(x, 1, 0)", "long", "double"),
        ("shmem_atomic_fetch(SHMEM_CTX_DEFAULT, x, 0)", "int", "short"),
        ("shmem_atomic_xor(x, 1, 0)", "unsigned", "float"),
        ("shmem_wait_until(x, SHMEM_CMP_EQ, 1)", "int", "double"),
        ("shmem_and_reduce(SHMEM_TEAM_WORLD, x, x, 1)", "unsigned", "double"),
        ("shmem_max_reduce(SHMEM_TEAM_WORLD, x, x, 1)", "double", "double _Complex"),
    ],
)
def test_a_generic_refuses_an_unsupported_type(rushmem, dialect, call, supported, unsupported):
    def compiles(element):
        text = f"#include <shmem.h>\nstruct pair {{ int a, b; }};\nvoid f({element} *x) {{ {call}; }}\n"
        # Without -Werror, so that a mere warning does not count as a refusal.
        return compile_text(rushmem, dialect, text).returncode == 0

    assert compiles(supported)
    assert not compiles(unsupported)

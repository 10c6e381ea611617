"""Both MPI headers agree with MPICH's own and with our libraries, suit every dialect, and support profiling."""

import re
import shlex
import subprocess

import fetch
import pytest
from conformance.interface import symbols
from conftest import TESTS, WRAPPERS

LIBRARIES = {"mpich": ["libmpi.so.12", "libmpich.so.12"], "standard": ["libmpi_abi.so.1"]}
# Names in MPICH's headers that are not constants of MPI's.
NOT_CONSTANTS = re.compile(
    r"MPI_(INCLUDED|H_ABI|ABI|PROTO_H_INCLUDED|FILE_DEFINED|SOURCE|TAG|ERROR|T_(BIND|SCOPE|VERBOSITY|PVAR_CLASS)_INVALID)"
)
# These stand for addresses or strings, so only their types can be compared.
SYMBOLIC = re.compile(
    r"MPI_(\w*DUP_FN|UNWEIGHTED|WEIGHTS_EMPTY|T_PVAR_ALL_HANDLES|F(08)?_STATUS\w*_IGNORE|AINT_FMT\w+)"
)
HANDLES = "Comm Datatype Errhandler File Group Info Message Op Request Session Win".split()  # noqa: SIM905
TOOL_TYPES = "enum cvar_handle pvar_handle pvar_session event_registration event_instance cb_safety source_order"
TYPES = [*HANDLES, "Aint", "Count", "Offset", "Status", *(f"T_{name}" for name in TOOL_TYPES.split())]


class Header:
    def __init__(self, folder, *flags):
        self.folder, self.flags = folder, flags

    def compile(self, text, *flags):
        command = ["cc", *self.flags, *flags, "-x", "c", "-"]
        job = subprocess.run(command, input=f"#include <mpi.h>\n{text}", capture_output=True, text=True)
        assert job.returncode == 0, job.stderr[:4000]
        return job.stdout

    def names(self):
        """Of macros, enumerators and variables."""
        text = re.sub(r"enum QMPI\w* \{.*?\}", "", self.compile("", "-E", "-P", "-dD"), flags=re.DOTALL)
        return set(re.findall(r"\bMPIX?_[A-Z0-9_]+\b", text))

    def prototypes(self):
        """Only for our own headers, which have one to a line."""
        found = re.finditer(r"^\w+ (P?MPI_\w+)\(.*", self.compile("", "-E", "-P"), re.MULTILINE)
        return {match[1]: match[0] for match in found}

    def evaluate(self, expressions):
        lines = "".join(f'printf("%lld\\n", (long long)({expression}));\n' for expression in expressions)
        self.compile(f"#include <stddef.h>\n#include <stdio.h>\nint main(void) {{{lines}}}", "-o", self.folder / "show")
        values = subprocess.run([self.folder / "show"], check=True, capture_output=True, text=True).stdout.split()
        return dict(zip(expressions, values, strict=True))


@pytest.fixture
def ours(rushmem, abi, tmp_path):
    return Header(tmp_path, f"-I{rushmem.prefix}/include{'/mpi_abi' if abi == 'standard' else ''}")


@pytest.fixture
def reference(abi, tmp_path):
    return Header(tmp_path, f"-I{fetch.mpich_headers()}", *(["-DMPI_ABI"] if abi == "standard" else []))


def test_every_constant_is_there_with_its_value_and_type(ours, reference, abi):
    mine, theirs = ({name for name in h.names() if not NOT_CONSTANTS.fullmatch(name)} for h in (ours, reference))
    assert {name for name in theirs - mine if not name.startswith("MPIX_")} == set()
    assert mine - theirs == set()
    assert len(mine) > 350
    values = [name for name in sorted(mine) if abi == "standard" or not SYMBOLIC.fullmatch(name)]
    sizes = [f"sizeof((0, {name}))" for name in sorted(mine)]
    kinds = [f"_Generic({name}, MPI_{kind}: 1, default: 0)" for name in sorted(mine) for kind in HANDLES]
    assert ours.evaluate(values + sizes + kinds) == reference.evaluate(values + sizes + kinds)


def test_every_type_has_its_layout(ours, reference, abi):
    statuses = ["Status", "F08_status"] if abi == "mpich" else ["Status"]
    types = TYPES + ["Fint", "F08_status"] if abi == "mpich" else TYPES
    expressions = [f"{measure}(MPI_{name})" for name in types for measure in ("sizeof", "_Alignof")]
    expressions += [f"offsetof(MPI_{name}, MPI_{field})" for name in statuses for field in ("SOURCE", "TAG", "ERROR")]
    assert ours.evaluate(expressions) == reference.evaluate(expressions)


def test_every_prototype_and_typedef_is_the_references(ours, reference, abi):
    """C allows a second declaration only if it agrees with the first."""
    prototypes = ours.prototypes()
    typedefs = re.findall(r"^typedef [^{\n]*MPI_[^{\n]*;$", ours.compile("", "-E", "-P"), re.MULTILINE)
    # Those two are enumerations there, which C does not tell from an unsigned int.
    typedefs = [line for line in typedefs if not line.endswith((" MPI_T_cb_safety;", " MPI_T_source_order;"))]
    assert "PMPI_Init" in prototypes and len(typedefs) > 40
    if abi == "standard":
        # MPICH's header gives these an MPI_Count, where the Forum's has an int and large-count forms.
        for name in [f"{prefix}_P{verb}_init" for prefix in ("MPI", "PMPI") for verb in ("send", "recv")]:
            large = prototypes.pop(f"{name}_c").replace("_c(", "(")
            assert prototypes[name] == large.replace("MPI_Count", "int")
            prototypes[name] = large
    uses = [f"#undef {name}\nvoid *use_{name} = &{name};" for name in prototypes]
    reference.compile("\n".join([*uses, *typedefs, *prototypes.values()]), "-fsyntax-only", "-Wall", "-Werror")


def test_the_libraries_export_exactly_what_the_header_declares(rushmem, ours, abi):
    declared = set(ours.prototypes())
    assert {name for name in declared if name[0] == "P"} == {f"P{name}" for name in declared if name[0] == "M"}
    for library in LIBRARIES[abi]:
        exported = symbols(rushmem.prefix / "lib" / library, "--dynamic", "--defined-only")
        variables = set(re.findall(r"MPI_[A-Z0-9_]+\b", "".join(re.findall("extern.*", ours.compile("", "-E")))))
        for_bindings = {name for name in exported if abi == "mpich" and re.match("P?MPI[XIR]_", name)}
        assert exported - for_bindings == declared | variables | {"rushmem_mpi_shim"}


def test_every_function_of_the_abi_is_there(ours, reference, abi):
    def functions(names):
        return {name for name in names if re.fullmatch(r"MPI_(T_|[A-Z])[a-z]\w*", name)}

    if abi == "mpich":
        expected = functions(symbols(fetch.mpich() / "lib/libmpi.so.12", "--dynamic", "--defined-only"))
    else:
        # The Forum's header has two more than MPICH's.
        expected = set(re.findall(r"^\w+ (MPI_\w+)\(", reference.compile("", "-E", "-P"), re.MULTILINE))
        expected |= {"MPI_Psend_init_c", "MPI_Precv_init_c"}
    assert len(expected) == {"mpich": 700, "standard": 664}[abi]
    assert functions(ours.prototypes()) == expected


def test_every_entry_point_has_a_name_in_some_library(rushmem):
    def entries(library, flag):
        names = symbols(rushmem.prefix / "lib" / library, "--dynamic", flag)
        return {name for name in names if "MPI_" in name or name.startswith("rushmem_mpi_")}

    needed = entries("libmpi.so", "--undefined-only") | entries("libmpi_abi.so", "--undefined-only")
    assert needed == entries("librushmem.so", "--defined-only")


def test_each_library_has_its_soname_and_finds_ours(rushmem, abi):
    for library in LIBRARIES[abi]:
        section = rushmem.run("readelf", "--dynamic", rushmem.prefix / "lib" / library.rpartition(".")[0]).stdout
        found = set(re.findall(r"\((SONAME|NEEDED|RUNPATH)\).*\[(.*)\]", section))
        assert found >= {("SONAME", library), ("NEEDED", "librushmem.so.0"), ("RUNPATH", "$ORIGIN")}


@pytest.mark.parametrize("dialect", ["c89", "c99", "c11", "c++98", "c++17"])
def test_the_header_compiles_twice_and_beside_openshmems(rushmem, abi, dialect):
    is_cxx = "+" in dialect
    text = "#include <mpi.h>\n#include <shmem.h>\n#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }\n"
    flags = [f"-std={dialect}", "-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    job = rushmem.run(rushmem.tool(WRAPPERS[abi][is_cxx]), *flags, "-x", "c++" if is_cxx else "c", "-", input=text)
    assert (job.returncode, job.stderr[:2000]) == (0, "")


@pytest.mark.parametrize("package", ["mpi", "mpich", "mpi_abi"])
def test_pkg_config_builds_a_program_whose_profiler_sees_each_call_once(rushmem, tmp_path, package):
    environment = {"PKG_CONFIG_PATH": str(rushmem.prefix / "lib/pkgconfig")}
    flags = rushmem.run("pkg-config", "--cflags", "--libs", package, env=environment).stdout
    command = ["cc", TESTS / "mpi/profiler.c", "-o", tmp_path / "profiler", *shlex.split(flags)]
    subprocess.run(command, check=True)
    rushmem.succeed(2, tmp_path / "profiler")

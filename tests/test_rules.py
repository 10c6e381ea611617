"""The rules of OpenSHMEM 1.6 that are easy to break. Each program in rules/ checks itself."""

from pathlib import Path

import pytest

RULES = sorted(source.stem for source in (Path(__file__).parent / "rules").glob("*.c"))
# The model of a reduction must round after every operation.
FLAGS = ("-O2", "-pthread", "-ffp-contract=off")
EXECUTABLES = {"pie": ("-fPIE", "-pie"), "no-pie": ("-fno-PIE", "-no-pie")}


@pytest.mark.parametrize("pes", [1, 2, 3, 7])
@pytest.mark.parametrize("rule", RULES)
def test_the_rule_holds(rushmem, rule, pes):
    assert rushmem.succeed(pes, rushmem.build(f"rules/{rule}.c", *FLAGS)).stderr == ""


@pytest.mark.parametrize(
    "rule",
    ["07_team_collectives_run_back_to_back", "09_reductions_and_scans_work_in_place", "reductions_fold_in_pe_order"],
)
def test_the_rule_holds_in_a_team_that_meets_in_a_tree(rushmem, rule):
    assert rushmem.succeed(12, rushmem.build(f"rules/{rule}.c", *FLAGS)).stderr == ""


@pytest.mark.parametrize("pes", [1, 2, 3, 7])
@pytest.mark.parametrize("relocations", ["-Wl,-z,relro,-z,now", "-Wl,-z,norelro"])
@pytest.mark.parametrize("kind", EXECUTABLES)
def test_globals_are_symmetric_however_the_program_is_linked(rushmem, kind, relocations, pes):
    program = rushmem.build("rules/01_globals_are_symmetric.c", *EXECUTABLES[kind], relocations)
    assert rushmem.succeed(pes, program).stderr == ""


@pytest.mark.parametrize("pes", [1, 2, 3, 7])
@pytest.mark.parametrize("host", ["alone", "threaded"])
@pytest.mark.parametrize("kind", EXECUTABLES)
def test_globals_are_symmetric_when_the_library_is_loaded_late(rushmem, kind, host, pes):
    plugin = rushmem.build("programs/late_load_plugin.c", "-shared", "-fPIC")
    program = rushmem.build("programs/late_load_host.c", *EXECUTABLES[kind], "-pthread", "-Wl,--as-needed", "-ldl")
    job = rushmem.succeed(pes, program, plugin, host, env={"SHMEM_DEBUG": "1"})
    assert job.stderr.count("helper thread") == (pes if host == "threaded" and pes > 1 else 0)

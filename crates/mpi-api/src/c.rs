//! Writes an ABI's header, and the source of its shim.

use crate::Abi;
use crate::constants::{Constant, Values, constants};
use crate::table::{Function, Parameter, functions};
use crate::types::HANDLES;

fn functions_of(abi: Abi) -> impl Iterator<Item = Function> {
    functions().into_iter().filter(move |function| function.only.is_none_or(|only| only == abi))
}

fn definition(constant: &Constant, abi: Abi) -> Option<String> {
    let Constant { name, kind, .. } = constant;
    if let Values::SynonymOf(other) = constant.values {
        return Some(format!("#define {name} {other}\n"));
    }
    Some(match constant.value(abi)? {
        "dup" => format!("#define {name} (({kind})MPIR_Dup_fn)\n"),
        value if value.starts_with('@') => format!("extern {kind} const {name};\n"),
        value if *kind != "int" => format!("#define {name} (({kind}){value})\n"),
        value if value.starts_with('-') => format!("#define {name} ({value})\n"),
        value => format!("#define {name} {value}\n"),
    })
}

fn prototype(function: &Function, prefix: &str) -> String {
    let mut parameters: Vec<_> = function.parameters.iter().map(Parameter::declaration).collect();
    if parameters.is_empty() {
        parameters.push("void".into());
    }
    if function.name == "Pcontrol" {
        // The one variadic function. Its entry point reads only the fixed argument.
        parameters.push("...".into());
    }
    format!("{} {prefix}_{}({});\n", function.returns.as_deref().unwrap_or("int"), function.name, parameters.join(", "))
}

fn typedef(kind: &str, abi: Abi) -> String {
    match abi {
        Abi::Mpich => format!("typedef int {kind};\n"),
        Abi::Standard => format!("typedef struct MPI_ABI_{} *{kind};\n", &kind["MPI_".len()..]),
    }
}

/// A macro in place of a function that converts an `int` handle to or from Fortran.
fn cast(function: Function) -> Option<String> {
    let (name, returns) = (&function.name, function.returns.as_ref()?);
    let is_cast = (name.ends_with("_c2f") || name.ends_with("_f2c")) && !name.starts_with("File");
    is_cast.then(|| {
        ["MPI", "PMPI"].map(|prefix| format!("#define {prefix}_{name}(handle) (({returns})(handle))\n")).concat()
    })
}

/// The text of `mpi.h`.
pub fn header(abi: Abi) -> String {
    let (title, types) = match abi {
        Abi::Mpich => ("MPICH's binary interface (-lmpi)", include_str!("mpich.h.in")),
        Abi::Standard => ("the standard binary interface (-lmpi_abi)", include_str!("standard.h.in")),
    };
    let definitions: String = constants().iter().filter_map(|constant| definition(constant, abi)).collect();
    let declared = || functions_of(abi).filter(|function| !function.is_private());
    let prototypes = |prefix| declared().map(|function| prototype(&function, prefix)).collect::<String>();
    include_str!("mpi.h.in")
        .replace("@TITLE@", title)
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@HANDLES@", &HANDLES.iter().map(|kind| typedef(kind, abi)).collect::<String>())
        .replace("@TYPES@", types)
        .replace("@CONSTANTS@", &definitions)
        .replace("@FUNCTIONS@", &prototypes("MPI"))
        .replace("@PROFILING@", &prototypes("PMPI"))
        .replace("@CASTS@", &functions_of(abi).filter_map(cast).collect::<String>())
}

fn jump(function: Function) -> String {
    let name = function.full_name();
    let twin = if name.starts_with("MPII_") { String::new() } else { format!(" LABEL(P{name})") };
    format!("ENTRY(LABEL({name}){twin}, {})\n", function.symbol())
}

/// The C source of the library that gives our entry points the ABI's names.
pub fn shim(abi: Abi) -> String {
    let variable = |constant: &Constant| {
        let value = constant.value(abi)?.strip_prefix('@')?;
        Some(format!("void *const {} = (void *){value};\n", constant.name))
    };
    include_str!("shim.c.in")
        .replace("@STANDARD@", &(abi as u8).to_string())
        .replace("@VARIABLES@", &constants().iter().filter_map(variable).collect::<String>())
        .replace("@JUMPS@", &functions_of(abi).map(jump).collect::<String>())
}

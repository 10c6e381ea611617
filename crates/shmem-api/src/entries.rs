//! Writes the Rust entry points, which the `shmem` crate includes.

use crate::table::{self, Routine};
use crate::{CONSTANTS, VENDOR, Width};

/// The functions of the `rma` module that have a first try in the `quick` module.
const QUICK: [&str; 5] = ["put_value(", "get_value(", "put(", "get(", "atomic("];

/// The Rust for a C type.
fn rust_type(kind: &str, element: &str) -> String {
    if let Some(pointee) = kind.strip_suffix(" *") {
        let (access, pointee) = pointee.strip_prefix("const ").map_or(("mut", pointee), |rest| ("const", rest));
        return format!("*{access} {}", rust_type(pointee, element));
    }
    String::from(match kind {
        "T" => element,
        "void" | "shmem_ctx_session_config_t" => "c_void",
        "char" => "c_char",
        "int" => "c_int",
        "long" => "c_long",
        "size_t" => "usize",
        "ptrdiff_t" => "isize",
        "uint64_t" => "u64",
        "shmem_ctx_t" => "ContextHandle",
        "shmem_team_t" => "TeamHandle",
        "shmem_team_config_t" => "team::Config",
        _ => panic!("no Rust type is known for {kind}"),
    })
}

fn entry(routine: &Routine) -> String {
    let Routine { name, element, returns, parameters, expression, .. } = routine;
    let names = [name.clone(), routine.profiling_name()];
    let passes_by_value = *returns == "T" || parameters.iter().any(|parameter| parameter.kind == "T");
    if passes_by_value && element.name == "longdouble" {
        return names.map(|export| format!("written_in_c!({export} = rushmem_{name});\n")).concat();
    }
    let declare = |kind| rust_type(kind, element.rust);
    let list: String = parameters.iter().map(|one| format!("{}: {}, ", one.name, declare(one.kind))).collect();
    let (result, end) =
        if *returns == "void" { (String::new(), ";") } else { (format!("-> {}", declare(returns)), "") };
    let mut setup = format!("type T = {};", element.rust);
    if routine.context == Some(false) {
        setup += " let ctx = ContextHandle::DEFAULT;";
    } else if parameters.iter().any(|parameter| parameter.name == "pSync") {
        setup += " let set = ActiveSet::new(PE_start, logPE_stride, PE_size, pSync);";
    }
    let mut body = format!("({list}) {result} {{ {setup} finish({name:?}, unsafe {{ {expression} }}){end} }}");
    let mut thorough = String::new();
    if let Some(call) =
        expression.strip_prefix("rma::").filter(|call| QUICK.iter().any(|start| call.starts_with(start)))
    {
        thorough = format!("#[cold] #[inline(never)] unsafe extern \"C\" fn thorough_{name}{body}\n");
        let arms = format!("Some(result) => {{ result{end} }} None => thorough_{name}({})", routine.arguments());
        body = format!("({list}) {result} {{ {setup} unsafe {{ match quick::{call} {{ {arms} }} }} }}");
    }
    thorough + &names.map(|export| format!("#[unsafe(no_mangle)] unsafe extern \"C\" fn {export}{body}\n")).concat()
}

/// The file of entry points and the file of constants, each with its name.
pub fn entries() -> [(&'static str, String); 2] {
    let constant = |&(name, width, value): &(&str, Width, i64)| {
        format!("pub const {name}: std::ffi::{} = {value};\n", if width == Width::Int { "c_int" } else { "c_long" })
    };
    let constants = CONSTANTS.iter().map(constant).chain([format!("pub const VENDOR: &str = {VENDOR:?};\n")]);
    [("entries.rs", table::routines().iter().map(entry).collect()), ("constants.rs", constants.collect())]
}

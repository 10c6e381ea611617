//! Writes the Rust entry points.

use crate::table::{Function, Parameter, functions};
use crate::types::{arrival, departure};

/// The expression for the object whose handler hears of the function's errors.
fn owner(function: &Function) -> String {
    let first = |bases: &[&str]| {
        let is_owner = |parameter: &&Parameter| bases.contains(&&*parameter.base) && parameter.stars.is_empty();
        function.parameters.iter().find(is_owner).map(|parameter| parameter.name.clone())
    };
    if function.name.starts_with("File_") && function.name != "File_create_errhandler"
        || function.name.starts_with("Register_datarep")
    {
        first(&["MPI_File"]).map_or("file::NO_FILE".into(), |file| format!("file::owner({file})"))
    } else {
        first(&["MPI_Comm", "MPI_Win", "MPI_Session"]).unwrap_or("Handle::NONE".into())
    }
}

fn entry(function: &Function) -> Option<String> {
    let Function { name, parameters, is_large, .. } = function;
    let body = function.body.as_ref()?;
    let (mut signature, mut bindings) = (String::new(), format!("let large = {is_large};\n"));
    for parameter in parameters {
        let (rust, conversion) = arrival(parameter);
        signature += &format!("{}: {rust}, ", parameter.name);
        bindings += &format!("let {} = {conversion};\n", parameter.name);
    }
    if let Some(form) = function.form {
        bindings += &format!("let form = {form};\n");
    }
    let (returns, body) = match function.returns.as_deref().map(departure) {
        Some((rust, convert)) => (rust, format!("unsafe {{\n{bindings}{convert}({body})\n}}")),
        None => {
            let owner = owner(function);
            let call = format!("#[inline(always)] move || unsafe {{\n{bindings}Outcome::into_result({body})\n}}");
            let routine = function.full_name();
            match name.starts_with("T_") {
                true => ("c_int", format!("tool::enter({routine:?}, {call})")),
                false => ("c_int", format!("enter(&{routine:?}, {owner}, {call})")),
            }
        }
    };
    let symbol = function.symbol();
    Some(format!("#[unsafe(no_mangle)]\nunsafe extern \"C\" fn {symbol}({signature}) -> {returns} {{\n{body}\n}}\n"))
}

/// The source of all entry points.
pub fn entries() -> String {
    functions().iter().filter_map(entry).collect()
}

//! How a C parameter reaches a row's expression.

use crate::table::Parameter;

/// The types of the handles that are 32-bit numbers to us. `MPI_File` is a pointer in both ABIs.
pub const HANDLES: &[&str] = &[
    "MPI_Comm",
    "MPI_Datatype",
    "MPI_Errhandler",
    "MPI_Group",
    "MPI_Info",
    "MPI_Message",
    "MPI_Op",
    "MPI_Request",
    "MPI_Session",
    "MPI_Win",
];

/// The handles that an entry point looks up, and the functions that do it.
const LOOKUPS: &[(&str, &str)] = &[
    ("MPI_Comm", "comm::Comm::get"),
    ("MPI_Group", "group::Group::get"),
    ("MPI_Info", "info::Info::optional"),
    ("MPI_Win", "window::Window::get"),
    ("MPI_File", "file::File::get"),
    ("MPI_Session", "session::Session::get"),
];

enum Base {
    Int,
    /// An integer that has 64 bits in some form, and whether it has them in this one.
    Integer(bool),
    Handle,
    File,
    Status,
    /// A handle of the tool interface.
    Word,
    Char,
    Other,
}

fn base(parameter: &Parameter) -> Base {
    match parameter.base.as_str() {
        "int" if parameter.varies => Base::Integer(false),
        "int" | "MPI_Fint" | "MPI_T_cb_safety" => Base::Int,
        "MPI_Aint" | "MPI_Count" | "MPI_Offset" => Base::Integer(true),
        "MPI_Status" | "MPI_F08_status" => Base::Status,
        "MPI_File" => Base::File,
        "char" => Base::Char,
        name if HANDLES.contains(&name) => Base::Handle,
        name if name.starts_with("MPI_T_") && !name.ends_with("_function") && !name.ends_with("_order") => Base::Word,
        _ => Base::Other,
    }
}

/// The type in which a parameter arrives, and the expression that checks and converts it.
pub fn arrival(parameter: &Parameter) -> (&'static str, String) {
    let (name, pointer) = (&parameter.name, if parameter.is_const { "*const u8" } else { "*mut u8" });
    let address = format!("{name} as *mut _");
    let place = |view: String| match parameter.is_checked {
        true => (pointer, format!("{{ present({name}, {name:?})?; {view} }}")),
        false => (pointer, format!("(!{name}.is_null()).then(|| {view})")),
    };
    match (base(parameter), parameter.stars.as_str(), parameter.brackets.as_str()) {
        (Base::Int, "", "") => ("c_int", name.clone()),
        (Base::Integer(is_wide), "", "") => (if is_wide { "i64" } else { "c_int" }, format!("{name} as i64")),
        (Base::Handle | Base::File, "", "") => {
            let lookup = LOOKUPS.iter().find(|(base, _)| parameter.is_checked && *base == parameter.base);
            ("Handle", lookup.map_or(name.clone(), |(_, lookup)| format!("{lookup}({name}, {name:?})?")))
        }
        (Base::Word, "", "") => ("usize", name.clone()),
        (_, "", "") => panic!("`{}` has no Rust type", parameter.declaration()),
        (Base::Int, "*", "") => place(format!("Place::<c_int>::new({address})")),
        (Base::Integer(is_wide), "*", "") => place(format!("IntegerPlace::new({address}, {is_wide})")),
        (Base::Handle, "*", "") => place(format!("HandlePlace::new({address})")),
        (Base::File, "*", "") => place(format!("FilePlace(Place::new({address}))")),
        (Base::Word, "*", "") => place(format!("Place::<usize>::new({address})")),
        (Base::Status, "*", "") => (pointer, format!("StatusPlace::new({address}, {name:?})?")),
        (Base::Char, "*", "") if parameter.is_const => place(format!("CStr::from_ptr({name}.cast())")),
        (Base::Char, "*", "") => place(format!("TextPlace::new({name})")),
        (Base::Int, "", "[]") => (pointer, format!("Array::<c_int>::new({address}, &{name:?})")),
        (Base::Int, "", "[][3]") => (pointer, format!("Array::<[c_int; 3]>::new({address}, &{name:?})")),
        (Base::Integer(is_wide), "", "[]") => (pointer, format!("Integers::new({address}, {is_wide}, &{name:?})")),
        (Base::Handle, "", "[]") => (pointer, format!("Handles::new({address}, &{name:?})")),
        (Base::Status, "", "[]") => (pointer, format!("Statuses::new({address}, &{name:?})")),
        _ => (pointer, name.clone()),
    }
}

/// The Rust type of a function's value, and what converts an expression to it.
pub fn departure(returns: &str) -> (&'static str, &'static str) {
    match returns {
        "int" | "MPI_Fint" => ("c_int", ""),
        "double" => ("f64", ""),
        "MPI_Aint" => ("i64", ""),
        _ if returns == "MPI_File" || HANDLES.contains(&returns) => ("usize", "Handle::word"),
        _ => panic!("`{returns}` has no Rust type"),
    }
}

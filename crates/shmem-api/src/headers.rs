//! Writes the C headers.

use crate::table::{self, Routine};
use crate::{CONSTANTS, VENDOR, Width};

fn c_type(kind: &str, element: &str) -> String {
    kind.split(' ').map(|word| if word == "T" { element } else { word }).collect::<Vec<_>>().join(" ")
}

/// The routine's prototype under another name, and for another element type.
fn prototype(routine: &Routine, name: &str, element: &str) -> String {
    let declare = |kind, name| format!("{} {name}", c_type(kind, element)).replace("* ", "*");
    let mut list: Vec<_> = routine.parameters.iter().map(|one| declare(one.kind, one.name)).collect();
    list.extend(routine.is_variadic.then(|| "...".into()));
    format!("{}({})", declare(routine.returns, name), if list.is_empty() { "void".into() } else { list.join(", ") })
}

fn prototypes(routines: &[Routine], name: impl Fn(&Routine) -> String) -> String {
    let declare = |routine: &Routine| {
        let attribute = if routine.name == "shmem_global_exit" { " __attribute__((__noreturn__))" } else { "" };
        format!("RUSHMEM_API {}{attribute};\n", prototype(routine, &name(routine), routine.element.c))
    };
    let section =
        |group: &[Routine]| format!("\n/* {} */\n", group[0].heading) + &group.iter().map(declare).collect::<String>();
    routines.chunk_by(|one, next| one.heading == next.heading).map(section).collect()
}

/// The routines behind each generic name, with one for each distinct C type.
fn generics(routines: &[Routine]) -> Vec<(&str, Vec<&Routine>)> {
    let mut generics: Vec<(&str, Vec<&Routine>)> = Vec::new();
    for (name, routine) in routines.iter().filter_map(|routine| Some((routine.generic.as_deref()?, routine))) {
        let same = |other: &&Routine| {
            (other.element.underlying, other.context) == (routine.element.underlying, routine.context)
        };
        match generics.last_mut() {
            Some((last, forms)) if *last == name => forms.extend((!forms.iter().any(same)).then_some(routine)),
            _ => generics.push((name, vec![routine])),
        }
    }
    generics
}

/// The associations of a `_Generic` on the parameter at `index`.
fn associations(forms: &[&Routine], takes_context: bool, index: usize) -> String {
    let associate = |form: &&Routine| {
        let kind = c_type(form.parameters[index].kind, form.element.c);
        let kinds = [Some(&*kind), kind.strip_prefix("const ")];
        kinds.into_iter().flatten().map(|kind| format!("    {kind}: {}, \\\n", form.name)).collect::<String>()
    };
    let chosen = forms.iter().filter(|form| (form.context == Some(true)) == takes_context);
    chosen.map(associate).collect::<String>() + "    default: shmem_unsupported_type)"
}

fn generic_macro((name, forms): &(&str, Vec<&Routine>)) -> String {
    let [first, second] = ["FIRST", "SECOND"].map(|which| format!("_Generic(RUSHMEM_{which}(__VA_ARGS__, 0, 0), \\\n"));
    let selection = if forms[0].parameters[0].kind == "shmem_team_t" {
        second + &associations(forms, false, 1)
    } else if forms[0].context.is_some() {
        format!("{first}  shmem_ctx_t: {second}{}, \\\n{}", associations(forms, true, 1), associations(forms, false, 0))
    } else {
        first + &associations(forms, false, 0)
    };
    format!("#define {name}(...) {selection}(__VA_ARGS__)\n")
}

fn overloads(routines: &[Routine]) -> String {
    let mut text = String::new();
    for (name, form) in
        generics(routines).into_iter().flat_map(|(name, forms)| forms.into_iter().map(move |form| (name, form)))
    {
        let overload = prototype(form, name, form.element.c);
        // A few are the same as a C function.
        if !routines.iter().any(|real| real.name == name && prototype(real, name, "") == overload) {
            text += &format!("inline {overload} {{ return {}({}); }}\n", form.name, form.arguments());
        }
    }
    // std::complex has the layout of C's complex types. A template takes it without including <complex>.
    for (routine, part) in
        routines.iter().filter_map(|routine| Some((routine, routine.element.c.strip_suffix(" _Complex")?)))
    {
        let cast = |one: &table::Parameter| format!("({}){}", c_type(one.kind, routine.element.c), one.name);
        let arguments = routine.parameters.iter().map(cast).collect::<Vec<_>>().join(", ");
        for name in [Some(&routine.name), routine.generic.as_ref()].into_iter().flatten() {
            let overload = prototype(routine, name, &format!("Complex<{part}>"));
            text += &format!(
                "template <template <class> class Complex> {overload} {{ return {}({arguments}); }}\n",
                routine.name
            );
        }
    }
    text
}

/// Each header's path below `include/`, and its text.
pub fn headers() -> [(&'static str, String); 6] {
    let routines = table::routines();
    let constant = |&(name, width, value): &(&str, Width, i64)| {
        format!("#define SHMEM_{name} {value}{}\n", if width == Width::Long { "L" } else { "" })
    };
    let shmem = include_str!("shmem.h.in")
        .replace("@VENDOR@", VENDOR)
        .replace("@CONSTANTS@\n", &CONSTANTS.iter().map(constant).collect::<String>())
        .replace("@PROTOTYPES@\n", &prototypes(&routines, |routine| routine.name.clone()))
        .replace("@OVERLOADS@\n", &overloads(&routines))
        .replace("@GENERICS@\n", &generics(&routines).iter().map(generic_macro).collect::<String>());
    let pshmem = include_str!("pshmem.h.in").replace("@PROTOTYPES@\n", &prototypes(&routines, Routine::profiling_name));
    let forward = |to: &str, why: &str| format!("/* {why} */\n#include \"{to}\"\n");
    [
        ("shmem.h", shmem),
        ("pshmem.h", pshmem),
        ("shmemx.h", forward("shmem.h", "For extensions to OpenSHMEM, of which rushmem has none.")),
        ("mpp/shmem.h", forward("../shmem.h", "A deprecated name.")),
        ("mpp/pshmem.h", forward("../pshmem.h", "A deprecated name.")),
        ("mpp/shmemx.h", forward("../shmemx.h", "A deprecated name.")),
    ]
}

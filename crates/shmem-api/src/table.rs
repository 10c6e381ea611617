//! Expands `routines.txt` into one routine for each name that the library exports.

use crate::types::{self, Type};

const TABLE: &str = include_str!("routines.txt");

/// A parameter. Its type is C, with `T` for the element type.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub kind: &'static str,
    pub name: &'static str,
}

#[derive(Clone)]
pub struct Routine {
    pub heading: &'static str,
    pub name: String,
    pub element: Type,
    pub returns: &'static str,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    /// Whether it belongs to a pair of which the other takes a context, and whether this one does.
    pub context: Option<bool>,
    /// The macro and the overloads through which it can be called.
    pub generic: Option<String>,
    pub expression: &'static str,
}

/// Splits "const T *source" before the name.
fn declaration(text: &'static str) -> Parameter {
    let (kind, name) = text.split_at(text.rfind([' ', '*']).map_or(0, |last| last + 1));
    Parameter { kind: kind.trim(), name }
}

fn name_for(pattern: &str, element: Type) -> String {
    match pattern.split_once("$_") {
        Some((before, after)) if element.c == "void" => {
            let (word, rest) = after.split_at(after.find('_').unwrap_or(after.len()));
            format!("{before}{word}{}{rest}", element.name)
        }
        _ => pattern.replace('$', element.name),
    }
}

fn expand(heading: &'static str, sets: &str, prototype: &'static str, expression: &'static str) -> Vec<Routine> {
    let (head, list) = prototype.trim_end_matches(')').split_once('(').expect("a prototype has parameters");
    let Parameter { kind: returns, name: pattern } = declaration(head);
    let parameters: Vec<_> = list.split(", ").filter(|text| !["void", "..."].contains(text)).map(declaration).collect();
    let mut routines = Vec::new();
    for words in sets.split(", ").map(|set| set.split(' ').collect::<Vec<_>>()) {
        for element in types::set(words[0]) {
            let routine = Routine {
                heading,
                name: name_for(pattern, element),
                element,
                returns,
                parameters: parameters.clone(),
                is_variadic: list.ends_with("..."),
                context: words.contains(&"context").then_some(false),
                generic: words.contains(&"generic").then(|| pattern.replace("_$", "")),
                expression,
            };
            let twin = routine.context.map(|_| Routine {
                name: routine.name.replacen('_', "_ctx_", 1),
                parameters: [&[declaration("shmem_ctx_t ctx")], &*parameters].concat(),
                context: Some(true),
                ..routine.clone()
            });
            routines.push(routine);
            routines.extend(twin);
        }
    }
    routines
}

/// In the order of the table.
pub fn routines() -> Vec<Routine> {
    let (mut heading, mut sets, mut prototypes, mut routines) = ("", "", Vec::new(), Vec::new());
    for line in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(text) = line.strip_prefix("// ") {
            heading = text;
        } else if line.starts_with('[') {
            sets = line.trim_matches(['[', ']']);
        } else if line.starts_with(' ') {
            routines.extend(prototypes.drain(..).flat_map(|prototype| expand(heading, sets, prototype, line.trim())));
        } else {
            prototypes.push(line);
        }
    }
    routines
}

impl Routine {
    /// The name that a profiling library calls. The few routines without the prefix have one too.
    pub fn profiling_name(&self) -> String {
        format!("p{}", self.name)
    }

    /// The parameters' names, as the arguments of a call.
    pub fn arguments(&self) -> String {
        self.parameters.iter().map(|parameter| parameter.name).collect::<Vec<_>>().join(", ")
    }
}

//! Parses the table of constants, and writes their Rust form.

use crate::Abi;
use crate::types::HANDLES;

pub struct Constant {
    pub name: &'static str,
    /// The C type.
    pub kind: &'static str,
    pub values: Values,
}

#[derive(Clone, Copy)]
pub enum Values {
    /// As the table spells them, for each ABI.
    Own([&'static str; 2]),
    SynonymOf(&'static str),
}

pub fn constants() -> Vec<Constant> {
    let (mut kind, mut constants) = ("", Vec::new());
    for line in include_str!("constants.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [":", ..] => kind = &line[2..],
            [name, "=", other] => constants.push(Constant { name, kind, values: Values::SynonymOf(other) }),
            [name, mpich, standard] => constants.push(Constant { name, kind, values: Values::Own([mpich, standard]) }),
            _ => panic!("cannot read the constant `{line}`"),
        }
    }
    constants
}

impl Constant {
    /// `None` for a synonym, and if the ABI lacks it.
    pub fn value(&self, abi: Abi) -> Option<&'static str> {
        let Values::Own(values) = self.values else { return None };
        Some(values[abi as usize]).filter(|&value| value != "-")
    }

    fn rust_name(&self) -> &'static str {
        self.name.strip_prefix("MPI_").unwrap_or(self.name)
    }

    /// `MPI_LONG_INT` gives `LongInt`, and `MPI_2INT` gives `TwoInt`.
    fn variant(&self) -> String {
        let name = self.name.replace("_2", "_TWO_");
        name.split('_').skip(1).map(|word| word[..1].to_owned() + &word[1..].to_lowercase()).collect()
    }

    fn rust(&self) -> Option<String> {
        let (rust, absent, spell): (_, _, fn(&str) -> String) = match self.kind {
            _ if matches!(self.values, Values::SynonymOf(_)) || self.kind.contains("function") => return None,
            "int" => ("c_int", "c_int::MIN", |value| value.into()),
            "MPI_Offset" => ("i64", "i64::MIN", |value| value.into()),
            kind if HANDLES.contains(&kind) || kind == "MPI_File" => {
                ("Handle", "Handle::NONE", |value| format!("Handle({value})"))
            }
            _ => ("isize", "isize::MIN", |value| value.trim_start_matches('@').into()),
        };
        let [mpich, standard] = [Abi::Mpich, Abi::Standard].map(|abi| self.value(abi).map_or(absent.into(), spell));
        let name = self.rust_name().replace('2', if self.name.starts_with("MPI_2") { "TWO_" } else { "2" });
        Some(format!("pub const {name}: Constant<{rust}> = Constant {{ mpich: {mpich}, standard: {standard} }};\n"))
    }
}

/// The predefined handles of one type, apart from its null, as a call of the `named!` macro.
fn named(enumeration: &str, kind: &str, constants: &[Constant]) -> String {
    let member = |constant: &Constant| {
        let Values::Own(values) = constant.values else { return None };
        let [mpich, standard] = values.map(|value| if value == "-" { "Handle::NONE.0" } else { value });
        let text = format!("{} = ({:?}, {mpich}, {standard}),\n", constant.variant(), constant.name);
        (constant.kind == kind && !constant.name.ends_with("_NULL")).then_some(text)
    };
    format!("named! {{ {enumeration}:\n{} }}\n", constants.iter().filter_map(member).collect::<String>())
}

/// The source of the constants, by their names without `MPI_`.
pub fn rust_constants() -> String {
    let constants = constants();
    constants.iter().filter_map(Constant::rust).collect::<String>()
        + &named("NamedDatatype", "MPI_Datatype", &constants)
        + &named("NamedOp", "MPI_Op", &constants)
}

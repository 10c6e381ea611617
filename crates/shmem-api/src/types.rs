//! The sets of types over which the standard defines its routines.

/// An element type.
#[derive(Clone, Copy)]
pub struct Type {
    /// As it appears in a routine's name.
    pub name: &'static str,
    pub c: &'static str,
    pub rust: &'static str,
    /// What `c` is a typedef of on 64-bit Linux. A generic can have one form for each of these.
    pub underlying: &'static str,
}

const fn basic(name: &'static str, c: &'static str, rust: &'static str) -> Type {
    Type { name, c, rust, underlying: c }
}

const fn typedef(name: &'static str, c: &'static str, rust: &'static str, underlying: &'static str) -> Type {
    Type { name, c, rust, underlying }
}

const TYPES: &[Type] = &[
    basic("float", "float", "f32"),
    basic("double", "double", "f64"),
    basic("longdouble", "long double", "LongDouble"),
    basic("complexf", "float _Complex", "Complex<f32>"),
    basic("complexd", "double _Complex", "Complex<f64>"),
    basic("char", "char", "c_char"),
    basic("schar", "signed char", "i8"),
    basic("short", "short", "i16"),
    basic("int", "int", "i32"),
    basic("long", "long", "i64"),
    basic("longlong", "long long", "i64"),
    basic("uchar", "unsigned char", "u8"),
    basic("ushort", "unsigned short", "u16"),
    basic("uint", "unsigned int", "u32"),
    basic("ulong", "unsigned long", "u64"),
    basic("ulonglong", "unsigned long long", "u64"),
    typedef("int8", "int8_t", "i8", "signed char"),
    typedef("int16", "int16_t", "i16", "short"),
    typedef("int32", "int32_t", "i32", "int"),
    typedef("int64", "int64_t", "i64", "long"),
    typedef("uint8", "uint8_t", "u8", "unsigned char"),
    typedef("uint16", "uint16_t", "u16", "unsigned short"),
    typedef("uint32", "uint32_t", "u32", "unsigned int"),
    typedef("uint64", "uint64_t", "u64", "unsigned long"),
    typedef("size", "size_t", "u64", "unsigned long"),
    typedef("ptrdiff", "ptrdiff_t", "i64", "long"),
    basic("mem", "void", "u8"),
    basic("8", "void", "u8"),
    basic("16", "void", "u16"),
    basic("32", "void", "u32"),
    basic("64", "void", "u64"),
    basic("128", "void", "u128"),
    // For routines that have no element type.
    basic("plain", "", "()"),
];

/// Each is a list of types and of other sets.
const SETS: &[(&str, &str)] = &[
    ("rma", "float double longdouble char schar short int long longlong unsigned ptrdiff"),
    ("unsigned", "uchar ushort uint ulong ulonglong int8 int16 int32 int64 uint8 uint16 uint32 uint64 size"),
    ("arithmetic", "rma complexf complexd"),
    ("sized", "8 16 32 64 128"),
    ("bitwise", "uint ulong ulonglong int32 int64 uint32 uint64"),
    ("standard", "int long longlong bitwise size ptrdiff"),
    ("extended", "float double standard"),
    ("waitable", "short ushort standard"),
    ("old_sized", "32 64"),
    ("old_standard", "int long longlong"),
    ("old_extended", "float double old_standard"),
    ("old_waitable", "short old_standard"),
    ("old_bitwise", "short old_standard"),
    ("old_ordered", "old_bitwise float double longdouble"),
    ("old_arithmetic", "old_ordered complexf complexd"),
];

/// The types in the set called `name`, which may be one type.
pub fn set(name: &str) -> Vec<Type> {
    match SETS.iter().find(|(set, _)| *set == name) {
        Some((_, members)) => members.split(' ').flat_map(set).collect(),
        None => vec![*TYPES.iter().find(|one| one.name == name).unwrap_or_else(|| panic!("no set is called {name}"))],
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_sets_have_the_sizes_that_the_standard_gives() {
        let sizes =
            ["rma", "arithmetic", "unsigned", "standard", "extended", "bitwise"].map(|name| super::set(name).len());
        assert_eq!(sizes, [24, 26, 14, 12, 14, 7]);
    }
}

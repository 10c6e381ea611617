//! Datatypes for Fortran's kinds, as GNU Fortran has them.

use super::build::derive;
use super::recipe::Recipe;
use super::{get, predefined};
use crate::abi::NamedDatatype::{self, *};
use crate::abi::*;
use crate::{Result, lock};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

/// The decimal precision and range of each kind, and its real and complex datatypes.
const FLOATS: [(c_int, c_int, [NamedDatatype; 2]); 4] = [
    (6, 37, [Real4, Complex8]),
    (15, 307, [Real8, Complex16]),
    (18, 4931, [LongDouble, CLongDoubleComplex]),
    (33, 4931, [Real16, Complex32]),
];
/// The decimal range of each kind.
const INTEGERS: [(c_int, NamedDatatype); 5] =
    [(2, Integer1), (4, Integer2), (9, Integer4), (18, Integer8), (38, Integer16)];

/// A predefined datatype with no name. The same arguments always give the same handle.
fn unnamed(combiner: Constant<c_int>, arguments: &[c_int], like: NamedDatatype) -> Result<Handle> {
    static KNOWN: Mutex<BTreeMap<(c_int, Vec<c_int>), Handle>> = Mutex::new(BTreeMap::new());
    let (mut known, key) = (lock(&KNOWN), (combiner.get(), arguments.to_vec()));
    if let Some(&handle) = known.get(&key) {
        return Ok(handle);
    }
    let like = predefined(like);
    let handle = derive(like, Some(like.map.clone()), Recipe::new(combiner, false).integers(arguments))?;
    let datatype = get(handle)?;
    datatype.commit();
    datatype.make_permanent(handle);
    known.insert(key, handle);
    Ok(handle)
}

/// `MPI_UNDEFINED` is negative, and so asks for nothing.
fn floats(precision: c_int, range: c_int) -> Result<[NamedDatatype; 2]> {
    if UNDEFINED.is(precision) && UNDEFINED.is(range) {
        return Err(error!(ERR_ARG, "p and r are both MPI_UNDEFINED"));
    }
    let kind = FLOATS.iter().find(|kind| precision <= kind.0 && range <= kind.1);
    kind.map(|kind| kind.2)
        .ok_or_else(|| error!(ERR_ARG, "no kind has precision p ({precision}) and range r ({range})"))
}

pub fn real_of_kind(precision: c_int, range: c_int) -> Result<Handle> {
    unnamed(COMBINER_F90_REAL, &[precision, range], floats(precision, range)?[0])
}

pub fn complex_of_kind(precision: c_int, range: c_int) -> Result<Handle> {
    unnamed(COMBINER_F90_COMPLEX, &[precision, range], floats(precision, range)?[1])
}

pub fn integer_of_kind(range: c_int) -> Result<Handle> {
    let kind = INTEGERS.iter().find(|kind| range <= kind.0);
    unnamed(COMBINER_F90_INTEGER, &[range], kind.ok_or_else(|| error!(ERR_ARG, "no kind has range r ({range})"))?.1)
}

pub fn match_size(class: c_int, size: c_int) -> Result<Handle> {
    let members: &[_] = match class {
        _ if TYPECLASS_INTEGER.is(class) => &INTEGERS.map(|kind| kind.1),
        _ if TYPECLASS_REAL.is(class) => &[Real2, Real4, Real8, Real16],
        _ if TYPECLASS_COMPLEX.is(class) => &[Complex4, Complex8, Complex16, Complex32],
        _ if MPIX_TYPECLASS_LOGICAL.is(class) => &[Logical1, Logical2, Logical4, Logical8, Logical16],
        _ => return Err(error!(ERR_ARG, "typeclass is {class}, which is no class of types")),
    };
    let member = members.iter().find(|member| member.class().size() as c_int == size);
    member
        .map(|member| member.handle())
        .ok_or_else(|| error!(ERR_ARG, "size is {size}, which no type of this class has"))
}

//! The arguments that made a datatype, kept so that a program can decode it.

use super::{Datatype, get, publish};
use crate::Result;
use crate::abi::{Array, COMBINER_NAMED, Constant, Handle, Handles, IntegerPlace, Integers, Place};
use std::ffi::c_int;

/// A constructor's numbers, each in the array through which it goes back. Its datatypes are in the signature.
pub struct Recipe {
    pub(super) combiner: Constant<c_int>,
    /// Whether a large-count constructor made it.
    pub(super) is_large: bool,
    pub(super) integers: Vec<c_int>,
    pub(super) addresses: Vec<i64>,
    pub(super) large_counts: Vec<i64>,
}

impl Recipe {
    pub fn new(combiner: Constant<c_int>, is_large: bool) -> Self {
        Self { combiner, is_large, integers: Vec::new(), addresses: Vec::new(), large_counts: Vec::new() }
    }

    /// Adds arguments that are `int` in both forms of the constructor.
    pub fn integers(mut self, values: &[c_int]) -> Self {
        self.integers.extend(values);
        self
    }

    /// Adds arguments that are `int` or `MPI_Count`.
    pub fn counts(mut self, values: &[i64]) -> Self {
        match self.is_large {
            true => self.large_counts.extend(values),
            false => self.integers.extend(values.iter().map(|&value| value as c_int)),
        }
        self
    }

    /// Adds arguments that are `MPI_Aint` or `MPI_Count`.
    pub fn addresses(mut self, values: &[i64]) -> Self {
        if self.is_large { &mut self.large_counts } else { &mut self.addresses }.extend(values);
        self
    }
}

/// The datatype, and how many integers, addresses, large counts and datatypes made it.
fn decodable(datatype: Handle, has_large_counts: bool) -> Result<(&'static Datatype, [usize; 4])> {
    let datatype = get(datatype)?;
    let Recipe { is_large, integers, addresses, large_counts, .. } = &datatype.recipe;
    if *is_large && !has_large_counts {
        return Err(error!(ERR_TYPE, "datatype was made with large counts, so only this call's _c form can decode it"));
    }
    let datatypes = if datatype.permanent().is_some() { 0 } else { datatype.signature.parts.len() };
    Ok((datatype, [integers.len(), addresses.len(), large_counts.len(), datatypes]))
}

/// `places` are for the numbers of integers, addresses and datatypes.
pub fn envelope(
    datatype: Handle,
    places: [impl Into<IntegerPlace>; 3],
    large_counts: Option<IntegerPlace>,
    combiner: Place<c_int>,
) -> Result<()> {
    let (datatype, lengths) = decodable(datatype, large_counts.is_some())?;
    let [integers, addresses, datatypes] = places.map(|place| Some(place.into()));
    for (place, length) in [integers, addresses, large_counts, datatypes].into_iter().zip(lengths) {
        place.inspect(|place| place.set(length as i64));
    }
    combiner.set(datatype.recipe.combiner.get());
    Ok(())
}

/// `rooms` are the lengths of the four arrays.
pub fn contents(
    datatype: Handle,
    rooms: [i64; 4],
    integers: Array<c_int>,
    addresses: Integers,
    large_counts: Option<Integers>,
    datatypes: Handles,
) -> Result<()> {
    let (datatype, lengths) = decodable(datatype, large_counts.is_some())?;
    let recipe = &datatype.recipe;
    if COMBINER_NAMED.is(recipe.combiner.get()) {
        return Err(error!(ERR_TYPE, "datatype is a named one, which has no contents"));
    }
    for ((name, room), length) in ["integers", "addresses", "large_counts", "datatypes"].iter().zip(rooms).zip(lengths)
    {
        if room < length as i64 {
            return Err(error!(ERR_ARG, "max_{name} is {room}, but datatype has {length}"));
        }
    }
    integers.write(recipe.integers.iter().copied())?;
    for (array, values) in
        [(addresses, &recipe.addresses)].into_iter().chain(large_counts.zip(Some(&recipe.large_counts)))
    {
        let array = array.check(values.len())?;
        values.iter().enumerate().for_each(|(index, &value)| array.at(index).set(value));
    }
    let datatypes = datatypes.check(lengths[3])?;
    for (index, (part, _)) in datatype.signature.parts[..lengths[3]].iter().enumerate() {
        datatypes.at(index).set(part.permanent().map_or_else(|| publish(part.clone()), Ok)?);
    }
    Ok(())
}

//! The constructors that repeat and list blocks.

use super::map::Map;
use super::recipe::Recipe;
use super::signature::Signature;
use super::{Datatype, Definition, MADE, argument, get, publish};
use crate::Result;
use crate::abi::*;
use std::sync::Arc;

/// What a stride or a displacement counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Elements,
    Bytes,
}

impl Unit {
    fn in_bytes(self, amount: i64, old: &Definition) -> Option<i64> {
        amount.checked_mul(if self == Self::Bytes { 1 } else { old.extent() })
    }

    fn record(self, recipe: Recipe, amounts: &[i64]) -> Recipe {
        if self == Self::Bytes { recipe.addresses(amounts) } else { recipe.counts(amounts) }
    }
}

pub(super) fn old_type(handle: Handle) -> Result<&'static Arc<Datatype>> {
    argument(handle, "oldtype")
}

fn checked_count(count: i64) -> Result<usize> {
    count.try_into().map_err(|_| error!(ERR_COUNT, "count is negative: {count}"))
}

fn checked_length(length: i64) -> Result<i64> {
    if length < 0 { Err(error!(ERR_ARG, "blocklength is negative: {length}")) } else { Ok(length) }
}

/// Reads an array in which nothing may be negative.
pub(super) fn lengths(array: Integers, count: usize) -> Result<Vec<i64>> {
    let values: Vec<_> = array.read(count)?.collect();
    match values.iter().position(|&value| value < 0) {
        Some(index) => Err(error!(ERR_ARG, "{}[{index}] is negative: {}", array.name(), values[index])),
        None => Ok(values),
    }
}

fn checked(map: Option<Map>) -> Result<Map> {
    map.and_then(Map::checked)
        .ok_or_else(|| error!(ERR_VALUE_TOO_LARGE, "newtype's size or bounds would not fit in 64 bits"))
}

/// Makes a datatype that is some copies of one other.
pub(super) fn derive(old: &Datatype, map: Option<Map>, recipe: Recipe) -> Result<Handle> {
    let map = checked(map)?;
    let signature = Signature::of(vec![(old.definition.clone(), map.pattern.size() / old.size().max(1))]);
    publish(Definition::new(map, signature, recipe))
}

/// If it fails, `newtype` is null.
pub fn duplicate(oldtype: Handle, newtype: HandlePlace) -> Result<()> {
    newtype.set(DATATYPE_NULL.get());
    // A callback may free the original.
    let old = old_type(oldtype)?.clone();
    let handle = derive(&old, Some(old.map.clone()), Recipe::new(COMBINER_DUP, false))?;
    let new = MADE.hold(handle, "newtype")?;
    if old.is_committed() {
        new.commit();
    }
    old.attributes.copy_to(oldtype, &new.attributes).map(|()| newtype.set(handle)).inspect_err(|_| {
        // The first failure is the one to report.
        let _ = new.attributes.clear(handle);
        new.take_back();
    })
}

pub fn resized(oldtype: Handle, lower: i64, extent: i64, large: bool) -> Result<Handle> {
    let old = old_type(oldtype)?;
    derive(old, old.map.resized(lower, extent), Recipe::new(COMBINER_RESIZED, large).addresses(&[lower, extent]))
}

pub fn contiguous(count: i64, oldtype: Handle, large: bool) -> Result<Handle> {
    let old = checked_count(count).and(old_type(oldtype))?;
    derive(old, old.map.block(count), Recipe::new(COMBINER_CONTIGUOUS, large).counts(&[count]))
}

pub fn vector(count: i64, length: i64, stride: i64, unit: Unit, oldtype: Handle, large: bool) -> Result<Handle> {
    let old = checked_count(count).and(checked_length(length)).and(old_type(oldtype))?;
    let combiner = if unit == Unit::Bytes { COMBINER_HVECTOR } else { COMBINER_VECTOR };
    let map = old.map.block(length).and_then(|block| block.repeated(count, unit.in_bytes(stride, old)?));
    derive(old, map, unit.record(Recipe::new(combiner, large).counts(&[count, length]), &[stride]))
}

pub fn indexed(
    count: i64,
    block_lengths: Integers,
    displacements: Integers,
    unit: Unit,
    oldtype: Handle,
    large: bool,
) -> Result<Handle> {
    let (lengths, old) = (lengths(block_lengths, checked_count(count)?)?, old_type(oldtype)?);
    let displacements: Vec<_> = displacements.read(lengths.len())?.collect();
    let place = |(&length, &displacement)| old.map.block(length)?.shifted(unit.in_bytes(displacement, old)?);
    let combiner = if unit == Unit::Bytes { COMBINER_HINDEXED } else { COMBINER_INDEXED };
    let recipe = unit.record(Recipe::new(combiner, large).counts(&[count]).counts(&lengths), &displacements);
    derive(old, Map::list(lengths.iter().zip(&displacements).map(place)), recipe)
}

pub fn indexed_block(
    count: i64,
    length: i64,
    displacements: Integers,
    unit: Unit,
    oldtype: Handle,
    large: bool,
) -> Result<Handle> {
    let displacements: Vec<_> = displacements.read(checked_count(count)?)?.collect();
    let old = checked_length(length).and(old_type(oldtype))?;
    let block = old.map.block(length);
    let place = |&displacement| block.clone()?.shifted(unit.in_bytes(displacement, old)?);
    let combiner = if unit == Unit::Bytes { COMBINER_HINDEXED_BLOCK } else { COMBINER_INDEXED_BLOCK };
    let recipe = unit.record(Recipe::new(combiner, large).counts(&[count, length]), &displacements);
    derive(old, Map::list(displacements.iter().map(place)), recipe)
}

pub fn structure(
    count: i64,
    block_lengths: Integers,
    displacements: Integers,
    types: Handles,
    large: bool,
) -> Result<Handle> {
    let lengths = lengths(block_lengths, checked_count(count)?)?;
    let displacements: Vec<_> = displacements.read(lengths.len())?.collect();
    let part = |(index, handle): (usize, Handle)| {
        let old = get(handle).or_else(|_| argument(handle, &format!("{}[{index}]", types.name())))?;
        Ok((old.definition.clone(), lengths[index] as usize))
    };
    let parts = types.read(lengths.len())?.enumerate().map(part).collect::<Result<Vec<_>>>()?;
    let blocks =
        parts.iter().zip(&displacements).map(|((old, length), &at)| old.map.block(*length as i64)?.shifted(at));
    let map = checked(Map::list(blocks).and_then(Map::padded))?;
    let recipe = Recipe::new(COMBINER_STRUCT, large).counts(&[count]).counts(&lengths).addresses(&displacements);
    publish(Definition::new(map, Signature::of(parts), recipe))
}

//! Datatypes in a file, where scalars may have other sizes and need no alignment.

use super::{Definition, Distribution, Unit, get, hold, publish};
use crate::abi::*;
use crate::engine::datatype::Course;
use crate::{Result, datatype};
use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::Arc;

/// The size of each scalar in some representation. It is never zero.
pub type ScalarSize<'a> = &'a dyn Fn(NamedDatatype) -> Result<usize>;

/// Reads a recipe's numbers in the order in which they were recorded.
struct Reader<'a> {
    is_large: bool,
    integers: &'a [c_int],
    /// The addresses, or the large counts: a recipe has only one of those.
    wide: &'a [i64],
}

impl Reader<'_> {
    fn integers(&mut self, len: usize) -> Array<c_int> {
        let values = self.integers.split_off(..len).expect("the recipe has them");
        // SAFETY: the recipe outlives the constructor, which only reads.
        unsafe { Array::new(values.as_ptr().cast_mut(), &"an array") }
    }

    fn addresses(&mut self, len: usize) -> Integers {
        let values = self.wide.split_off(..len).expect("the recipe has them");
        // SAFETY: as for the integers.
        unsafe { Integers::new(values.as_ptr().cast_mut().cast(), true, &"an array") }
    }

    fn counts(&mut self, len: usize) -> Integers {
        if self.is_large { self.addresses(len) } else { self.integers(len).into() }
    }

    fn distances(&mut self, len: usize, unit: Unit) -> Integers {
        if unit == Unit::Bytes { self.addresses(len) } else { self.counts(len) }
    }

    fn integer(&mut self) -> c_int {
        Integers::from(self.integers(1)).at(0).get() as c_int
    }

    fn count(&mut self) -> i64 {
        self.counts(1).at(0).get()
    }

    fn distance(&mut self, unit: Unit) -> i64 {
        self.distances(1, unit).at(0).get()
    }
}

/// The stand-ins that have been made, by their originals.
#[derive(Default)]
struct StandIns(HashMap<*const Definition, Handle>);

impl Drop for StandIns {
    fn drop(&mut self) {
        self.0.values().filter_map(|&handle| hold(handle).ok()?).for_each(|held| held.take_back());
    }
}

impl Definition {
    /// How its bytes follow each other. `None` if it has none.
    pub fn course(&self) -> Option<Course> {
        self.map.pattern.course()
    }

    /// A handle that the program must free, unless the datatype is predefined.
    pub fn lend(self: &Arc<Self>) -> Result<Handle> {
        self.permanent().map_or_else(|| publish(self.clone()), Ok)
    }

    /// A committed datatype of bytes that is built as this one was, from scalars of other sizes. So displacements
    /// that count elements are scaled, and those in bytes are not.
    pub fn stored(&self, size_of: ScalarSize) -> Result<Arc<Self>> {
        let mut made = StandIns::default();
        // Datatypes can nest to any depth. Each of these has the index of its next part.
        let mut unfinished = vec![(self, 0)];
        while let Some((definition, next)) = unfinished.pop() {
            match definition.signature.parts.get(next) {
                _ if made.0.contains_key(&(definition as _)) => {}
                Some((part, _)) => unfinished.extend([(definition, next + 1), (part, 0)]),
                None => {
                    let parts = definition.signature.parts.iter().map(|(part, _)| made.0[&Arc::as_ptr(part)]);
                    let handle = definition.rebuild(&parts.collect::<Vec<_>>(), size_of)?;
                    made.0.insert(definition, handle);
                }
            }
        }
        let stored = get(made.0[&(self as _)])?;
        stored.commit();
        Ok(stored.definition.clone())
    }

    /// Calls its constructor again, with other datatypes.
    fn rebuild(&self, parts: &[Handle], size_of: ScalarSize) -> Result<Handle> {
        let (recipe, old) = (&self.recipe, parts.first().copied().unwrap_or(Handle::NONE));
        let (combiner, large) = (recipe.combiner.get(), recipe.is_large);
        let wide = if large { &recipe.large_counts } else { &recipe.addresses };
        let mut read = Reader { is_large: large, integers: &recipe.integers, wide };
        let is_any = |combiners: &[Constant<c_int>]| combiners.iter().any(|known| known.is(combiner));
        let is_in_bytes = is_any(&[COMBINER_HVECTOR, COMBINER_HINDEXED, COMBINER_HINDEXED_BLOCK]);
        let unit = if is_in_bytes { Unit::Bytes } else { Unit::Elements };
        match self.uniform() {
            Some(scalar) if COMBINER_NAMED.is(combiner) => {
                let size = match parts {
                    _ if self.size() == 0 => return Ok(scalar.handle()),
                    [value, index] => get(*value)?.size() + get(*index)?.size(),
                    _ => size_of(scalar)?,
                };
                datatype::contiguous(size as i64, NamedDatatype::Byte.handle(), true)
            }
            _ if COMBINER_CONTIGUOUS.is(combiner) => datatype::contiguous(read.count(), old, large),
            _ if is_any(&[COMBINER_VECTOR, COMBINER_HVECTOR]) => {
                datatype::vector(read.count(), read.count(), read.distance(unit), unit, old, large)
            }
            _ if is_any(&[COMBINER_INDEXED, COMBINER_HINDEXED]) => {
                let count = read.count() as usize;
                datatype::indexed(count as i64, read.counts(count), read.distances(count, unit), unit, old, large)
            }
            _ if is_any(&[COMBINER_INDEXED_BLOCK, COMBINER_HINDEXED_BLOCK]) => {
                let count = read.count();
                datatype::indexed_block(count, read.count(), read.distances(count as usize, unit), unit, old, large)
            }
            _ if COMBINER_STRUCT.is(combiner) => {
                let (count, mut room) = (read.count(), vec![0usize; parts.len()]);
                // SAFETY: there is room for handles of either ABI.
                let types = unsafe { Handles::new(room.as_mut_ptr().cast(), &"an array") };
                parts.iter().enumerate().for_each(|(index, &part)| types.at(index).set(part));
                datatype::structure(count, read.counts(parts.len()), read.addresses(parts.len()), types, large)
            }
            _ if COMBINER_RESIZED.is(combiner) => {
                datatype::resized(old, read.distance(Unit::Bytes), read.distance(Unit::Bytes), large)
            }
            _ if COMBINER_SUBARRAY.is(combiner) => {
                let ndims = read.integer();
                datatype::subarray(ndims, [(); 3].map(|()| read.counts(ndims as usize)), read.integer(), old, large)
            }
            _ if COMBINER_DARRAY.is(combiner) => {
                let [size, rank, ndims] = [(); 3].map(|()| read.integer());
                let sizes = read.counts(ndims as usize);
                let [kinds, arguments, grid] = [(); 3].map(|()| read.integers(ndims as usize));
                let distribution = Distribution { size, rank, kinds, arguments, grid };
                datatype::distributed_array(ndims, sizes, distribution, read.integer(), old, large)
            }
            // A duplicate, or one of Fortran's kinds.
            _ => datatype::contiguous(1, old, large),
        }
    }
}

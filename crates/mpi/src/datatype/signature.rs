//! Type signatures: the sequence of predefined types in an element, wherever they lie.

use super::{Definition, get};
use crate::Result;
use crate::abi::{Handle, NamedDatatype, Status, StatusPlace, UNDEFINED};
use std::mem::take;
use std::sync::Arc;

#[derive(Default)]
pub struct Signature {
    /// The datatypes that a constructor was given, each with how often it occurs. A scalar has none.
    pub parts: Vec<(Arc<Definition>, usize)>,
    /// The predefined datatype that makes up all of it, if there is just one. It may be a pair.
    pub uniform: Option<NamedDatatype>,
    pub scalars: usize,
    /// Its size in `external32`, which is never more than its packed size.
    pub external_size: usize,
}

impl Signature {
    /// The parts' total size does not overflow.
    pub fn of(parts: Vec<(Arc<Definition>, usize)>) -> Self {
        let present = || parts.iter().filter(|(part, count)| count * part.size() > 0);
        let total = |each: fn(&Self) -> usize| present().map(|(part, count)| count * each(&part.signature)).sum();
        let kinds = present().map(|(part, _)| part.signature.uniform);
        let uniform = kinds.reduce(|one, other| one.filter(|_| one == other)).flatten();
        Self { uniform, scalars: total(|part| part.scalars), external_size: total(|part| part.external_size), parts }
    }
}

impl Drop for Signature {
    /// Datatypes can nest to any depth, so they are taken apart without recursion.
    fn drop(&mut self) {
        let mut pending = take(&mut self.parts);
        while let Some((part, _)) = pending.pop() {
            pending.extend(Arc::into_inner(part).iter_mut().flat_map(|part| take(&mut part.signature.parts)));
        }
    }
}

impl Definition {
    /// The predefined datatype that makes up all of this one, if there is just one. It may be a pair.
    pub fn uniform(&self) -> Option<NamedDatatype> {
        self.signature.uniform
    }

    /// A power of two that divides the size of each of its scalars.
    pub fn grain(&self) -> usize {
        self.uniform()
            .filter(|which| which.is_scalar())
            .map_or(1, |_| 1 << (self.size() / self.scalars()).trailing_zeros())
    }

    pub fn external_size(&self) -> usize {
        self.signature.external_size
    }

    fn scalars(&self) -> usize {
        self.signature.scalars
    }

    /// Calls `visit` with each run of equal scalars in `count` elements, and its length.
    pub fn for_each_scalar_run(&self, count: usize, mut visit: impl FnMut(NamedDatatype, usize)) {
        // Each has the copies of it that are left, and the next part of the first copy.
        let mut unfinished = vec![(self, count, 0)];
        while let Some((definition, copies, next)) = unfinished.pop() {
            if copies == 0 || definition.size() == 0 {
                continue;
            }
            match (definition.uniform().filter(|which| which.is_scalar()), definition.signature.parts.get(next)) {
                (Some(scalar), _) => visit(scalar, copies * definition.scalars()),
                (None, Some((part, count))) => unfinished.extend([(definition, copies, next + 1), (part, *count, 0)]),
                (None, None) => unfinished.push((definition, copies - 1, 0)),
            }
        }
    }

    /// Measures the start of an array in other units. `None` if it ends inside a scalar, or overflows.
    fn convert(&self, mut amount: usize, from: fn(&Self) -> usize, to: fn(&Self) -> usize) -> Option<i64> {
        let (mut definition, mut total) = (self, 0usize);
        while amount > 0 {
            total = total.checked_add(amount.checked_div(from(definition))?.checked_mul(to(definition))?)?;
            amount %= from(definition);
            let mut parts = definition.signature.parts.iter();
            while amount > 0 {
                let (part, count) = parts.next()?;
                if amount < count * from(part) {
                    definition = part;
                    break;
                }
                (amount, total) = (amount - count * from(part), total.checked_add(count * to(part))?);
            }
        }
        total.try_into().ok()
    }
}

/// How many whole elements a message had.
pub fn count_in(status: StatusPlace, datatype: Handle) -> Result<i64> {
    let (bytes, size) = (status.get()?.bytes, get(datatype)?.size());
    Ok(if bytes.is_multiple_of(size) { (bytes / size.max(1)) as i64 } else { UNDEFINED.get().into() })
}

/// How many scalars a message had.
pub fn elements_in(status: StatusPlace, datatype: Handle) -> Result<i64> {
    let scalars = get(datatype)?.convert(status.get()?.bytes, Definition::size, Definition::scalars);
    Ok(scalars.unwrap_or(UNDEFINED.get().into()))
}

/// Makes a status say that a message had `count` scalars.
pub fn set_elements(status: StatusPlace, datatype: Handle, count: i64) -> Result<()> {
    let (datatype, before) = (get(datatype)?, status.get()?);
    let bytes = count.try_into().ok().and_then(|count| datatype.convert(count, Definition::scalars, Definition::size));
    let bytes = bytes.ok_or_else(|| error!(ERR_COUNT, "count is {count}, which no message of datatype can have"))?;
    status.set(Status { bytes: bytes as usize, ..before });
    Ok(())
}

//! Waiting for, and testing, this PE's own symmetric variables.

use crate::constants::{CMP_EQ, CMP_GE, CMP_GT, CMP_LE, CMP_LT, CMP_NE};
use crate::engine::rma::{self, Word};
use crate::engine::{Error, Result, error, runtime};
use crate::present;
use std::cell::Cell;
use std::ffi::c_int;

/// Bits that say whether less, equal and greater satisfy it, from the lowest up.
#[derive(Clone, Copy)]
struct Comparison(u8);

impl Comparison {
    #[inline(always)]
    fn new(cmp: c_int) -> Result<Self> {
        #[cold]
        fn unknown(cmp: c_int) -> Error {
            error!(Argument, "cmp {cmp} is not one of the SHMEM_CMP_ constants")
        }
        Ok(Self(match cmp {
            CMP_LT => 0b001,
            CMP_EQ => 0b010,
            CMP_LE => 0b011,
            CMP_GT => 0b100,
            CMP_NE => 0b101,
            CMP_GE => 0b110,
            _ => return Err(unknown(cmp)),
        }))
    }

    #[inline(always)]
    fn holds<W: Word>(self, seen: W, value: W) -> bool {
        self.0 >> (u8::from(seen >= value) + u8::from(seen > value)) & 1 != 0
    }
}

/// Whether to look once, or until there is something to see.
#[derive(Clone, Copy)]
pub enum Patience {
    Test,
    Wait,
}

impl Patience {
    #[inline(always)]
    fn apply<T>(self, mut poll: impl FnMut() -> Option<T>) -> Result<Option<T>> {
        let job = runtime::current()?.job;
        Ok(match self {
            Self::Wait => Some(job.watch(poll)),
            Self::Test => poll().or_else(|| {
                job.give_way();
                None
            }),
        })
    }
}

pub unsafe fn fetch(word: *const u64) -> Result<u64> {
    runtime::current()?;
    // SAFETY: the standard forbids a program to race on the word with another type.
    Ok(unsafe { rma::local_words::<u64>(word as usize, 1) }?(0))
}

#[inline(always)]
unsafe fn one<W: Word>(patience: Patience, word: *const W, cmp: c_int, value: W) -> Result<Option<W>> {
    // SAFETY: as for `fetch`.
    let (read, comparison) = (unsafe { rma::local_words::<W>(word as usize, 1) }?, Comparison::new(cmp)?);
    patience.apply(|| Some(read(0)).filter(|&seen| comparison.holds(seen, value)))
}

/// Returns the value that satisfied the comparison.
#[inline(never)]
pub unsafe fn until<W: Word>(word: *const W, cmp: c_int, value: W) -> Result<W> {
    // SAFETY: as the caller promises.
    unsafe { one(Patience::Wait, word, cmp, value) }.map(|seen| seen.unwrap_or(value))
}

#[inline(never)]
pub unsafe fn test<W: Word>(word: *const W, cmp: c_int, value: W) -> Result<c_int> {
    // SAFETY: as the caller promises.
    unsafe { one(Patience::Test, word, cmp, value) }.map(|seen| seen.is_some().into())
}

/// What an array's elements are compared with.
#[derive(Clone, Copy)]
pub enum Values<W> {
    One(W),
    Each(*const W),
}

/// An array, its length, the optional flags that exclude elements, the comparison and the values.
pub struct Many<W>(pub *const W, pub usize, pub *const c_int, pub c_int, pub Values<W>);

impl<W: Word> Many<W> {
    /// Two tests on an index below the length: whether it is in the set, and whether its condition holds.
    unsafe fn tests(&self) -> Result<(impl Fn(&usize) -> bool + Copy, impl Fn(&usize) -> bool + Copy)> {
        let &Self(words, count, status, cmp, values) = self;
        // SAFETY: as for `fetch`.
        let (read, comparison) = (unsafe { rma::local_words::<W>(words as usize, count) }?, Comparison::new(cmp)?);
        if let Values::Each(values) = values {
            present(values, count, "cmp_values")?;
        }
        // SAFETY: the caller vouches for `count` flags, if there are any.
        let is_included = move |&index: &usize| status.is_null() || unsafe { *status.add(index) } == 0;
        let value = move |index| match values {
            Values::One(value) => value,
            // SAFETY: the caller vouches for `count` values.
            Values::Each(values) => unsafe { *values.add(index) },
        };
        Ok((is_included, move |&index: &usize| comparison.holds(read(index), value(index))))
    }

    #[inline(never)]
    pub unsafe fn all(self, patience: Patience) -> Result<c_int> {
        // SAFETY: as the caller promises.
        let (is_included, holds) = unsafe { self.tests() }?;
        // What has held once counts, so a long array is gone through only once.
        let mut pending = (0..self.1).filter(is_included).peekable();
        let done = patience.apply(|| {
            while pending.next_if(holds).is_some() {}
            pending.peek().is_none().then_some(())
        });
        Ok(done?.is_some().into())
    }

    #[inline(never)]
    pub unsafe fn any(self, patience: Patience) -> Result<usize> {
        // SAFETY: as the caller promises.
        let (is_included, holds) = unsafe { self.tests() }?;
        let start = random_below(self.1);
        let set = (start..self.1).chain(0..start).filter(is_included);
        let found = if set.clone().next().is_some() { patience.apply(|| set.clone().find(holds))? } else { None };
        Ok(found.unwrap_or(usize::MAX))
    }

    #[inline(never)]
    pub unsafe fn some(self, patience: Patience, indices: *mut usize) -> Result<usize> {
        // SAFETY: as the caller promises.
        let (is_included, holds) = unsafe { self.tests() }?;
        let set = (0..self.1).filter(is_included);
        if set.clone().next().is_none() {
            return Ok(0);
        }
        present(indices, 1, "indices")?;
        let record = |found: usize, index| {
            // SAFETY: the caller vouches for as many places as there are elements.
            unsafe { indices.add(found).write(index) };
            found + 1
        };
        Ok(patience.apply(|| Some(set.clone().filter(holds).fold(0, record)).filter(|&found| found > 0))?.unwrap_or(0))
    }
}

/// Where to start a scan, so that repeated calls report every index that is ready. A cursor would not do:
/// calls on another array could keep moving it back.
fn random_below(bound: usize) -> usize {
    thread_local! {
        static STATE: Cell<u64> = const { Cell::new(0) };
    }
    // Knuth's linear congruential generator, whose high bits are the good ones.
    let state = STATE.get().wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    STATE.set(state);
    ((u128::from(state) * bound as u128) >> 64) as usize
}

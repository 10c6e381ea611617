//! Arrays that every rank can copy to and from.
#![allow(unsafe_code)]

use crate::block::Block;
use crate::engine::copy::{self, Strided};
use crate::engine::{Result, error, memory, rma};
use crate::{Pod, Signal, SymAtomic};

/// An array of the same length on every rank, from [`Job::alloc`](crate::Job::alloc).
///
/// Other ranks may write it at any moment, so it gives out no references, except through
/// [`Job::with_local`](crate::Job::with_local). Dropping it is not collective: the memory stays until every rank
/// has dropped its own.
///
/// Ranks are numbered as in the job. A rank or an index that is out of range is an error, and nothing is copied.
pub struct Sym<'job, T>(pub(crate) Block<'job, T>);

/// Evenly spaced blocks of a [`Sym`]. The private side of the transfer is dense.
#[derive(Clone, Copy, Debug)]
pub struct Stride {
    /// The index of the first block.
    pub start: usize,
    /// The elements from the start of one block to that of the next.
    pub step: usize,
    /// The elements in a block.
    pub block: usize,
}

// For every `unsafe` block here: `Block::at` has checked the range, `Pod` rules out padding and invalid values, and the
// only references into a block come from `with_local`, during which no rank can have a `&Sym` for it.
impl<T: Pod> Sym<'_, T> {
    /// The number of elements on each rank.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Copies `values` to `rank`'s array, starting at `index`.
    #[inline]
    pub fn put(&self, rank: usize, index: usize, values: &[T]) -> Result<()> {
        // SAFETY: see above.
        unsafe { rma::put(self.0.at(index, values.len())?, values.as_ptr().cast(), size_of_val(values), rank) }
    }

    /// Fills `values` from `rank`'s array, starting at `index`.
    #[inline]
    pub fn get(&self, rank: usize, index: usize, values: &mut [T]) -> Result<()> {
        // SAFETY: see above.
        unsafe { rma::get(values.as_mut_ptr().cast(), self.0.at(index, values.len())?, size_of_val(values), rank) }
    }

    /// Writes one element on `rank`.
    #[inline]
    pub fn write(&self, rank: usize, index: usize, value: T) -> Result<()> {
        // SAFETY: see above.
        unsafe { rma::put_value(self.0.at(index, 1)?, value, rank) }
    }

    /// Reads one element on `rank`.
    #[inline]
    pub fn read(&self, rank: usize, index: usize) -> Result<T> {
        // SAFETY: see above.
        unsafe { rma::get_value(self.0.at(index, 1)?, rank) }
    }

    /// Writes one of this rank's own elements.
    #[inline]
    pub fn store(&self, index: usize, value: T) -> Result<()> {
        // SAFETY: see above.
        self.0.at(index, 1).map(|address| unsafe { copy::store(address as *mut T, value) })
    }

    /// Reads one of this rank's own elements.
    #[inline]
    pub fn load(&self, index: usize) -> Result<T> {
        // SAFETY: see above.
        self.0.at(index, 1).map(|address| unsafe { copy::load(address as *const T) })
    }

    /// A [`Sym::put`], then a change to the element `word` of `words` on the same rank. A rank that sees the
    /// change also sees the values.
    #[inline]
    pub fn put_signal(
        &self,
        rank: usize,
        index: usize,
        values: &[T],
        (words, word): (&SymAtomic<'_, u64>, usize),
        signal: Signal,
    ) -> Result<()> {
        words.0.at(word, 1)?;
        self.put(rank, index, values)?;
        match signal {
            Signal::Set(value) => words.set(rank, word, value),
            Signal::Add(value) => words.fetch_add(rank, word, value).map(drop),
        }
    }

    /// The first block's address, and the shape with this array as the destination.
    fn spread(&self, Stride { start, step, block }: Stride, len: usize) -> Result<(usize, Strided)> {
        if block == 0 || step < block || !len.is_multiple_of(block) {
            return Err(error!(Argument, "{len} elements do not make whole blocks of {block} that are {step} apart"));
        }
        let count = len / block;
        let reach = count.checked_sub(1).map_or(0, |last| last.saturating_mul(step).saturating_add(block));
        let address = self.0.at(start, reach)?;
        let step = if count > 1 { step } else { block };
        Ok((address, Strided::of_elements(size_of::<T>(), step as isize, block as isize, block, count)?))
    }

    /// Spreads `values` over blocks of `rank`'s array.
    pub fn put_strided(&self, rank: usize, stride: Stride, values: &[T]) -> Result<()> {
        let (address, shape) = self.spread(stride, values.len())?;
        // SAFETY: see above.
        unsafe { rma::put_strided(address, values.as_ptr().cast(), shape, rank) }
    }

    /// Fills `values` from blocks of `rank`'s array.
    pub fn get_strided(&self, rank: usize, stride: Stride, values: &mut [T]) -> Result<()> {
        let (address, shape) = self.spread(stride, values.len())?;
        let shape = Strided { to_step: shape.from_step, from_step: shape.to_step, ..shape };
        // SAFETY: see above.
        unsafe { rma::get_strided(values.as_mut_ptr().cast(), address, shape, rank) }
    }

    /// Where this process can reach `rank`'s array, for as long as `self` lives. Avoiding races is up to the caller.
    pub fn as_ptr(&self, rank: usize) -> Result<*mut T> {
        let mapped = memory::locate(self.0.address, 0, rank);
        mapped
            .map(|mapped| mapped.address.cast())
            .ok_or_else(|| rma::out_of_range(rank, self.0.owner.runtime.job.ranks()))
    }
}

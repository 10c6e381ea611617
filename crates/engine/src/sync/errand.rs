//! Work in numbered parts, which its owner offers to a rank that may be idle. Whatever that rank does not take, the
//! owner does itself, so it never waits for help to start.

use super::atomic::{AtomicBool, AtomicU64, Ordering::*};

/// What the work is. Its meaning is up to the two sides.
pub type Details = [u64; 4];

/// One errand at a time.
#[derive(Default)]
#[repr(C)]
pub struct Errand {
    /// The parts that nobody has taken: the first in the high half, and their end in the low half.
    untaken: AtomicU64,
    /// How many parts helpers have finished.
    finished: AtomicU64,
    details: [AtomicU64; 4],
    is_owned: AtomicBool,
}

fn halves(word: u64) -> (usize, usize) {
    ((word >> 32) as usize, word as u32 as usize)
}

impl Errand {
    /// Makes the caller the owner, unless there is one. `parts` must fit in 32 bits.
    pub fn offer(&self, details: Details, parts: usize) -> bool {
        // Acquire: OWNERSHIP
        if self.is_owned.swap(true, Acquire) {
            return false;
        }
        self.details.iter().zip(details).for_each(|(place, word)| place.store(word, Relaxed));
        self.finished.store(0, Relaxed);
        self.untaken.swap(parts as u64, Release); // Release: OFFER
        true
    }

    /// For the owner: the last part that nobody has taken.
    pub fn take_last(&self) -> Option<usize> {
        let taken = self.untaken.fetch_update(Relaxed, Relaxed, |word| has_parts(word).then(|| word - 1));
        taken.ok().map(|word| halves(word).1 - 1)
    }

    /// For the owner, once no part is left: ends the errand if the helpers have finished theirs.
    pub fn try_end(&self) -> bool {
        // Acquire: FINISH
        let is_done = self.finished.load(Acquire) as usize == halves(self.untaken.load(Relaxed)).0;
        if is_done {
            self.is_owned.swap(false, Release); // Release: OWNERSHIP
        }
        is_done
    }

    /// Whether [`Errand::help`] is worth calling.
    #[inline(always)]
    pub fn needs_help(&self) -> bool {
        has_parts(self.untaken.load(Relaxed))
    }

    /// Does the first part that nobody has taken, if there is one.
    pub fn help<T>(&self, work: impl FnOnce(Details, usize) -> T) -> Option<T> {
        // Acquire: OFFER
        let word =
            self.untaken.fetch_update(Acquire, Relaxed, |word| has_parts(word).then(|| word + (1 << 32))).ok()?;
        // Only now are the details sure to be those of the part's errand, which cannot end before the part does.
        let result = work(self.details.each_ref().map(|word| word.load(Relaxed)), halves(word).0);
        self.finished.fetch_add(1, Release); // Release: FINISH
        Some(result)
    }
}

#[inline(always)]
fn has_parts(word: u64) -> bool {
    halves(word).0 < halves(word).1
}

//! Private memory for the length of one collective.
//!
//! `malloc` gives long blocks back to the kernel as they are freed, and the next call would fault every page in
//! again, which takes longer than the collective. So a few are kept.

use crate::{Result, lock};
use bytesize::ByteSize;
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;
use std::sync::Mutex;

/// Aligned for any number.
type Unit = MaybeUninit<u128>;

/// How many blocks are kept, and their lengths in units.
const MOST_SPARE: usize = 3;
const KEPT: RangeInclusive<usize> = (32 << 10) / size_of::<Unit>()..=(16 << 20) / size_of::<Unit>();

static SPARE: Mutex<Vec<Vec<Unit>>> = Mutex::new(Vec::new());

pub struct Temporary(Vec<Unit>);

impl Temporary {
    pub fn new(len: usize) -> Result<Self> {
        let (units, mut memory) = (len.div_ceil(size_of::<Unit>()), Vec::new());
        if KEPT.contains(&units) {
            let mut spare = lock(&SPARE);
            memory = spare.iter().rposition(|one| one.capacity() >= units).map_or(memory, |at| spare.remove(at));
        }
        let reserved = memory.try_reserve_exact(units);
        reserved
            .map(|()| Self(memory))
            .map_err(|_| error!(Memory, "cannot allocate {} for a copy", ByteSize(len as u64)))
    }

    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if KEPT.contains(&self.0.capacity()) {
            let mut spare = lock(&SPARE);
            if spare.len() == MOST_SPARE {
                spare.remove(0);
            }
            spare.push(std::mem::take(&mut self.0));
        }
    }
}

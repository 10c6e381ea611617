//! The numbers by which a program names its teams and contexts. A stale or made-up one is found out, not followed.

use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The most objects in one table at a time.
pub const CAPACITY: usize = 1 << 16;

struct Slot<T> {
    /// The slot's index, plus a multiple of the capacity that is never used twice. Zero while the slot is empty.
    handle: AtomicUsize,
    object: AtomicPtr<T>,
}

struct Ledger {
    /// Slots from here on have never been used.
    fresh: usize,
    /// The last handles of slots that are empty again.
    spent: Vec<usize>,
}

/// Looks up with no lock. Its handles are never below [`CAPACITY`], which leaves those for predefined objects.
pub struct Table<T: 'static> {
    slots: &'static [Slot<T>; CAPACITY],
    ledger: Mutex<Ledger>,
}

/// Apart from the table, so that it is all zeros and takes no room in the file.
pub struct Slots<T>([Slot<T>; CAPACITY]);

impl<T> Slots<T> {
    pub const fn new() -> Self {
        Self([const { Slot { handle: AtomicUsize::new(0), object: AtomicPtr::new(ptr::null_mut()) } }; CAPACITY])
    }
}

impl<T: Send + Sync> Table<T> {
    pub const fn new(slots: &'static Slots<T>) -> Self {
        Self { slots: &slots.0, ledger: Mutex::new(Ledger { fresh: 0, spent: Vec::new() }) }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether there is room for `count` more.
    pub fn has_room(&self, count: usize) -> bool {
        let ledger = self.ledger();
        CAPACITY - ledger.fresh + ledger.spent.len() >= count
    }

    /// `None` if the table is full.
    pub fn insert(&self, object: T) -> Option<usize> {
        let Ledger { fresh, spent } = &mut *self.ledger();
        let handle =
            spent.pop().or_else(|| (*fresh < CAPACITY).then(|| std::mem::replace(fresh, *fresh + 1)))? + CAPACITY;
        let slot = &self.slots[handle % CAPACITY];
        slot.object.store(Box::into_raw(Box::new(object)), Relaxed);
        slot.handle.store(handle, Release);
        Some(handle)
    }

    /// # Safety
    /// The object must not be removed while the reference is in use.
    #[inline(always)]
    pub unsafe fn get(&self, handle: usize) -> Option<&'static T> {
        let slot = &self.slots[handle % CAPACITY];
        // SAFETY: a slot with a handle holds an object, which lasts as the caller promises.
        (handle >= CAPACITY && slot.handle.load(Acquire) == handle).then(|| unsafe { &*slot.object.load(Relaxed) })
    }

    /// Removes an object, if the handle is still its own.
    ///
    /// # Safety
    /// No reference to the object may be in use.
    pub unsafe fn remove(&self, handle: usize) -> Option<Box<T>> {
        let (mut ledger, slot) = (self.ledger(), &self.slots[handle % CAPACITY]);
        (handle >= CAPACITY && slot.handle.load(Relaxed) == handle).then(|| {
            slot.handle.store(0, Relaxed);
            ledger.spent.push(handle);
            // SAFETY: the pointer is the box from `insert`, which nobody uses now.
            unsafe { Box::from_raw(slot.object.load(Relaxed)) }
        })
    }

    /// Removes every object.
    ///
    /// # Safety
    /// No reference to any of them may be in use.
    pub unsafe fn clear(&self) {
        let used = self.ledger().fresh;
        for slot in &self.slots[..used] {
            // SAFETY: as the caller promises.
            unsafe { self.remove(slot.handle.load(Relaxed)) };
        }
    }
}

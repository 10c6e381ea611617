//! The objects that a program has made, by their handles. A stale or made-up handle is found out, not followed.

use crate::abi::{self, Constant, Handle};
use crate::{Error, Result, lock};
use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*};
use std::sync::{Arc, Mutex};

// From the top, a handle has two set bits, which no predefined one has, then its kind, a generation and an index.
const MADE: u32 = 0xC000_0000;
const KIND_SHIFT: u32 = 26;
const CAPACITY: u32 = 1 << 22;
const GENERATIONS: u32 = (1 << KIND_SHIFT) - CAPACITY;
const CHUNK: usize = 1 << 11;

/// What a handle can name. The numbers are those that MPICH's handles carry.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Comm = 1,
    Group = 2,
    Datatype = 3,
    File = 4,
    Errhandler = 5,
    Op = 6,
    Info = 7,
    Window = 8,
    Keyval = 9,
    Request = 11,
    Message = 12,
    Session = 14,
    /// A request that has no object.
    Transfer = 15,
}

/// What is the same in all generations of a handle.
pub fn slot_of(handle: Handle) -> u32 {
    handle.0 % CAPACITY
}

impl Kind {
    /// The handle with this generation and index, for a table of another design too.
    #[inline(always)]
    pub const fn handle(self, number: u32) -> Handle {
        Handle(MADE | (self as u32) << KIND_SHIFT | number)
    }

    /// The error for an argument that names no object of this kind.
    #[cold]
    #[inline(never)]
    pub fn invalid(self, handle: Handle, name: &str) -> Error {
        let (class, noun, null): (_, _, Option<(Constant<Handle>, _)>) = match self {
            Self::Comm => (abi::ERR_COMM, "a communicator", Some((abi::COMM_NULL, "COMM"))),
            Self::Group => (abi::ERR_GROUP, "a group", Some((abi::GROUP_NULL, "GROUP"))),
            Self::Datatype => (abi::ERR_TYPE, "a datatype", Some((abi::DATATYPE_NULL, "DATATYPE"))),
            Self::Errhandler => (abi::ERR_ERRHANDLER, "an error handler", Some((abi::ERRHANDLER_NULL, "ERRHANDLER"))),
            Self::Op => (abi::ERR_OP, "an operation", Some((abi::OP_NULL, "OP"))),
            Self::Info => (abi::ERR_INFO, "an info object", Some((abi::INFO_NULL, "INFO"))),
            Self::File => (abi::ERR_FILE, "a file", Some((abi::FILE_NULL, "FILE"))),
            Self::Window => (abi::ERR_WIN, "a window", Some((abi::WIN_NULL, "WIN"))),
            Self::Session => (abi::ERR_SESSION, "a session", Some((abi::SESSION_NULL, "SESSION"))),
            Self::Keyval => (abi::ERR_KEYVAL, "an attribute key", None),
            Self::Request | Self::Transfer => (abi::ERR_REQUEST, "a request", Some((abi::REQUEST_NULL, "REQUEST"))),
            Self::Message => (abi::ERR_REQUEST, "a message", Some((abi::MESSAGE_NULL, "MESSAGE"))),
        };
        let is_ours = handle.0 >> KIND_SHIFT == self.handle(0).0 >> KIND_SHIFT;
        match null {
            Some((null, word)) if null.is(handle) => Error::new(class, format_args!("{name} is MPI_{word}_NULL")),
            _ if is_ours => Error::new(class, format_args!("{name} is {noun} that has been freed")),
            _ => Error::new(class, format_args!("{name} ({:#x}) is not {noun}", handle.0)),
        }
    }
}

struct Slot<T> {
    /// Zero while the slot is empty.
    handle: AtomicU32,
    /// Written only by the slot's one owner, while `handle` is zero.
    object: UnsafeCell<Option<Arc<T>>>,
}

// SAFETY: `handle` orders the accesses to `object`.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}

struct Ledger {
    /// Slots from here on have never been used.
    fresh: u32,
    /// The last handles of slots that are empty again.
    spent: Vec<Handle>,
}

/// Looks up with no lock and no counting. It grows by chunks, which never move.
pub struct Table<T> {
    kind: Kind,
    ledger: Mutex<Ledger>,
    chunks: [AtomicPtr<Slot<T>>; CAPACITY as usize / CHUNK],
}

impl<T: Send + Sync + 'static> Table<T> {
    pub const fn new(kind: Kind) -> Self {
        let chunks = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
        Self { kind, ledger: Mutex::new(Ledger { fresh: 0, spent: Vec::new() }), chunks }
    }

    #[inline(always)]
    fn slot(&self, handle: Handle) -> Option<&'static Slot<T>> {
        let index = (handle.0 % CAPACITY) as usize;
        let chunk = self.chunks[index / CHUNK].load(Acquire);
        // SAFETY: a chunk has that many slots, and is never freed.
        (!chunk.is_null()).then(|| unsafe { &*chunk.add(index % CHUNK) })
    }

    pub fn insert(&'static self, object: impl Into<Arc<T>>) -> Result<Handle> {
        self.reserve().map(|vacancy| vacancy.fill(object))
    }

    /// For an object that knows its handle, or that comes later.
    pub fn reserve(&'static self) -> Result<Vacancy<T>> {
        let Ledger { fresh, spent } = &mut *lock(&self.ledger);
        let handle = match spent.pop() {
            // MPICH gives out the same handle again, and programs have come to use a freed datatype's in its place.
            Some(last) if self.kind == Kind::Datatype => last,
            Some(Handle(last)) => self.kind.handle(last.wrapping_add(CAPACITY) & GENERATIONS | (last % CAPACITY)),
            None if *fresh < CAPACITY => self.kind.handle(std::mem::replace(fresh, *fresh + 1)),
            None => return Err(error!(ERR_NO_MEM, "the program has {CAPACITY} objects of this kind already")),
        };
        let slot = self.slot(handle).unwrap_or_else(|| {
            let empty = |_| Slot { handle: AtomicU32::new(0), object: UnsafeCell::new(None) };
            let chunk = Vec::leak((0..CHUNK).map(empty).collect());
            self.chunks[(handle.0 % CAPACITY) as usize / CHUNK].store(chunk.as_mut_ptr(), Release);
            &chunk[0]
        });
        Ok(Vacancy { table: self, slot, handle })
    }

    /// The reference is good until the handle is removed. Clone it to keep the object beyond the call, or across a
    /// callback that may free it.
    #[inline(always)]
    pub fn find(&self, handle: Handle) -> Option<&'static Arc<T>> {
        let slot = self.slot(handle).filter(|slot| slot.handle.load(Acquire) == handle.0 && handle.0 != 0)?;
        // SAFETY: a slot with a handle holds an object, which the program does not free while it passes it to a call.
        Some(unsafe { (*slot.object.get()).as_ref().unwrap_unchecked() })
    }

    /// [`Self::find`], for the argument called `name`.
    #[inline(always)]
    pub fn get(&self, handle: Handle, name: &str) -> Result<&'static Arc<T>> {
        self.find(handle).ok_or_else(|| self.kind.invalid(handle, name))
    }

    /// Ends the handle. The object lasts while anything else holds it.
    pub fn remove(&self, handle: Handle) -> Option<Arc<T>> {
        let mut ledger = lock(&self.ledger);
        let slot = self.find(handle).and(self.slot(handle))?;
        slot.handle.store(0, Relaxed);
        ledger.spent.push(handle);
        // SAFETY: the slot has no handle now, and we hold the lock.
        unsafe { (*slot.object.get()).take() }
    }

    /// Ends every handle.
    pub fn clear(&self) {
        let used = lock(&self.ledger).fresh;
        for slot in (0..used).filter_map(|index| self.slot(Handle(index))) {
            self.remove(Handle(slot.handle.load(Relaxed)));
        }
    }
}

/// A handle that names nothing yet.
pub struct Vacancy<T: 'static> {
    table: &'static Table<T>,
    slot: &'static Slot<T>,
    pub handle: Handle,
}

impl<T> Vacancy<T> {
    pub fn fill(self, object: impl Into<Arc<T>>) -> Handle {
        let Self { slot, handle, .. } = *ManuallyDrop::new(self);
        // SAFETY: the slot is ours, and nobody reads its object before it has a handle.
        unsafe { *slot.object.get() = Some(object.into()) };
        slot.handle.store(handle.0, Release);
        handle
    }
}

impl<T> Drop for Vacancy<T> {
    fn drop(&mut self) {
        lock(&self.table.ledger).spent.push(self.handle);
    }
}

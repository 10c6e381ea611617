//! Datatypes, as a program sees them: handles, committing, names and attributes.

mod array;
mod build;
mod definition;
mod fortran;
mod map;
mod named;
mod recipe;
mod signature;
mod stored;

pub use array::{Distribution, distributed_array, subarray};
pub use build::*;
pub use definition::{Definition, report};
pub use fortran::{complex_of_kind, integer_of_kind, match_size, real_of_kind};
pub use named::{Class, Float, value_index};
pub use recipe::{contents, envelope};
pub use signature::{count_in, elements_in, set_elements};
pub use stored::ScalarSize;

use crate::abi::{DATATYPE_NULL, Handle, HandlePlace, MAX_OBJECT_NAME, NamedDatatype, TextPlace};
use crate::attribute::Attributes;
use crate::counted::{CountedTable, Hold};
use crate::engine::datatype::Buffer;
use crate::table::Kind;
use crate::{Result, lock};
use std::ffi::{CStr, c_int};
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

static MADE: CountedTable<Arc<Datatype>> = CountedTable::new(Kind::Datatype);
/// Each is made when it is first used.
static NAMED: [OnceLock<Arc<Datatype>>; NamedDatatype::ALL.len()] = [const { OnceLock::new() }; _];

/// What a handle names.
pub struct Datatype {
    /// Fewer elements than this are dense bytes at the buffer's address, and need no further check.
    quick_counts: AtomicU64,
    /// The definition's, here so that a send reads one cache line.
    size: usize,
    definition: Arc<Definition>,
    name: Mutex<Vec<u8>>,
    pub attributes: Attributes,
}

impl Deref for Datatype {
    type Target = Arc<Definition>;

    #[inline(always)]
    fn deref(&self) -> &Arc<Definition> {
        &self.definition
    }
}

/// The datatype in the argument called `datatype`. Clone it to keep it beyond the call.
#[inline(always)]
pub fn get(handle: Handle) -> Result<&'static Arc<Datatype>> {
    argument(handle, "datatype")
}

/// The same for a message of `count` elements. Programs for MPICH pass the null datatype if that is 0.
#[inline(always)]
pub fn of_message(handle: Handle, count: i64) -> Result<&'static Arc<Datatype>> {
    #[cold]
    fn excuse(handle: Handle, count: i64, error: crate::Error) -> Result<&'static Arc<Datatype>> {
        if count == 0 && DATATYPE_NULL.is(handle) { Ok(predefined(NamedDatatype::Byte)) } else { Err(error) }
    }
    get(handle).or_else(|error| excuse(handle, count, error))
}

/// The datatype in the argument called `name`.
#[inline(always)]
pub fn argument(handle: Handle, name: &str) -> Result<&'static Arc<Datatype>> {
    match NamedDatatype::from_handle(handle) {
        Some(which) => Ok(predefined(which)),
        None => MADE.get(handle, name),
    }
}

#[inline(always)]
fn predefined(which: NamedDatatype) -> &'static Arc<Datatype> {
    #[cold]
    #[inline(never)]
    fn make(which: NamedDatatype) -> &'static Arc<Datatype> {
        // Of these two synonyms, programs expect the older.
        let name = if which == NamedDatatype::CFloatComplex { "MPI_C_COMPLEX" } else { which.name() };
        NAMED[which as usize].get_or_init(|| Datatype::new(named::define(which).into(), name))
    }
    NAMED[which as usize].get().unwrap_or_else(|| make(which))
}

/// Gives the program a handle that it must free.
fn publish(definition: impl Into<Arc<Definition>>) -> Result<Handle> {
    MADE.insert(Datatype::new(definition.into(), ""))
}

/// Keeps a handle good after the program has freed it. A named datatype's needs nothing.
pub fn hold(handle: Handle) -> Result<Option<Hold<Arc<Datatype>>>> {
    NamedDatatype::from_handle(handle).is_none().then(|| MADE.hold(handle, "datatype")).transpose()
}

impl Datatype {
    fn new(definition: Arc<Definition>, name: &str) -> Arc<Self> {
        Arc::new(Self {
            quick_counts: definition.quick_counts().into(),
            size: definition.size(),
            definition,
            name: Mutex::new(name.into()),
            attributes: Attributes::default(),
        })
    }

    /// The packed bytes of one element.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The memory of `count` elements at `start`, the argument called `name`. It keeps what it needs of the datatype.
    #[inline(always)]
    pub fn buffer<T>(&self, start: *const T, count: i64, name: &str) -> Result<Buffer> {
        let start = start.cast::<u8>().cast_mut();
        if (count as u64) < self.quick_counts.load(Relaxed) && !definition::is_special(start) {
            return Ok(Buffer::dense(start, count as usize * self.size));
        }
        self.definition.checked_buffer(start, count, name)
    }

    pub fn commit(&self) {
        self.definition.commit();
        self.quick_counts.store(self.definition.quick_counts(), Relaxed);
    }

    pub fn set_name(&self, name: &CStr) {
        *lock(&self.name) = name.to_bytes().iter().take(MAX_OBJECT_NAME.get() as usize - 1).copied().collect();
    }
}

/// Stores a datatype's name, and returns its length.
pub fn name(handle: Handle, place: TextPlace) -> Result<c_int> {
    let store = |name: &[u8]| place.set(name, MAX_OBJECT_NAME.get());
    Ok(if DATATYPE_NULL.is(handle) { store(b"MPI_DATATYPE_NULL") } else { store(&lock(&get(handle)?.name)) })
}

pub fn free(place: HandlePlace) -> Result<()> {
    let held = hold(place.get())?.filter(|datatype| datatype.permanent().is_none());
    let datatype = held.ok_or_else(|| error!(ERR_TYPE, "datatype is predefined, and cannot be freed"))?;
    datatype.attributes.clear(place.get())?;
    datatype.take_back();
    place.set(DATATYPE_NULL.get());
    Ok(())
}

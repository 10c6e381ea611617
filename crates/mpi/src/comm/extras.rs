//! What a communicator has besides its ranks: a name, a handler, hints, attributes and a topology.

use super::Comm;
use crate::abi::{self, COMM_NULL, Handle, MAX_OBJECT_NAME, Place, TextPlace};
use crate::attribute::{self, Attributes};
use crate::engine::job::Job;
use crate::engine::job::program::PROGRAM_NUMBER;
use crate::errhandler::Errhandler;
use crate::info::Info;
use crate::table::Kind;
use crate::topology::Topology;
use crate::{Result, about, codes, lock};
use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The standard's hints. We keep them for `MPI_Comm_get_info`; none would make us faster.
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

#[derive(Default)]
pub struct Extras {
    pub topology: Option<Arc<Topology>>,
    pub attributes: Attributes,
    pub buffer: crate::buffered::Attachment,
    settings: Mutex<Settings>,
}

#[derive(Default)]
struct Settings {
    name: Vec<u8>,
    errhandler: Errhandler,
    assertions: [bool; ASSERTIONS.len()],
}

impl Settings {
    fn take_hints(&mut self, info: &Info) {
        for (assertion, key) in self.assertions.iter_mut().zip(ASSERTIONS) {
            match info.value(key).as_deref().map(<[u8]>::trim_ascii) {
                Some(b"true") => *assertion = true,
                Some(b"false") => *assertion = false,
                _ => {}
            }
        }
    }
}

/// The address of a predefined attribute's value, which programs may keep. The inner `None` is "not set".
fn predefined(keyval: c_int) -> Option<Option<usize>> {
    type Value = fn() -> Option<c_int>;
    const KEYS: [(abi::Constant<c_int>, Value); 7] = [
        (abi::TAG_UB, || Some(c_int::MAX)),
        (abi::HOST, || Some(abi::PROC_NULL.get())),
        (abi::IO, || Some(abi::ANY_SOURCE.get())),
        (abi::WTIME_IS_GLOBAL, || Some(1)),
        (abi::LASTUSEDCODE, || Some(codes::last_class())),
        (abi::UNIVERSE_SIZE, || Job::current().map(|job| job.universe() as c_int)),
        (abi::APPNUM, || std::env::var(PROGRAM_NUMBER).ok()?.parse().ok()),
    ];
    static VALUES: [AtomicI32; KEYS.len()] = [const { AtomicI32::new(0) }; _];
    let ((_, value), place) = KEYS.iter().zip(&VALUES).find(|((key, _), _)| key.is(keyval))?;
    Some(value().map(|value| place.store(value, Relaxed)).map(|()| place.as_ptr() as usize))
}

/// Stores a communicator's name, and returns its length.
pub fn name(handle: Handle, place: TextPlace) -> Result<c_int> {
    let store = |name: &[u8]| place.set(name, MAX_OBJECT_NAME.get());
    if COMM_NULL.is(handle) {
        return Ok(store(b"MPI_COMM_NULL"));
    }
    Ok(store(&lock(&Comm::get(handle, "comm")?.extras.settings).name))
}

impl Extras {
    pub fn new(errhandler: Errhandler, info: Option<&Arc<Info>>) -> Self {
        let mut settings = Settings { errhandler, ..Settings::default() };
        info.inspect(|info| settings.take_hints(info));
        Self { settings: settings.into(), ..Self::default() }
    }
}

impl Comm {
    /// What a communicator that is made from this one starts with.
    pub fn offspring(&self, info: Option<&Arc<Info>>) -> Extras {
        Extras::new(self.errhandler(), info)
    }

    pub fn errhandler(&self) -> Errhandler {
        lock(&self.extras.settings).errhandler.clone()
    }

    pub fn set_errhandler(&self, errhandler: Errhandler) {
        lock(&self.extras.settings).errhandler = errhandler;
    }

    pub fn set_name(&self, name: &[u8]) {
        lock(&self.extras.settings).name = name.trim_ascii_end().into();
    }

    pub fn hints(&self) -> Info {
        let values = lock(&self.extras.settings).assertions.map(|is_set| if is_set { "true" } else { "false" });
        ASSERTIONS.into_iter().zip(values).chain([about::MEMORY_KINDS]).collect()
    }

    pub fn set_hints(&self, info: Option<&Arc<Info>>) {
        info.inspect(|info| lock(&self.extras.settings).take_hints(info));
    }

    /// Every communicator has the predefined attributes.
    pub unsafe fn attribute(&self, keyval: c_int, place: *mut u8, flag: Place<c_int>) -> Result<()> {
        // SAFETY: the caller vouches for the place.
        unsafe {
            match predefined(keyval) {
                Some(value) => attribute::answer(value, place, flag),
                None => self.extras.attributes.get(Kind::Comm, keyval, place, flag),
            }
        }
    }

    pub fn set_attribute(&self, keyval: c_int, value: *mut u8) -> Result<()> {
        self.extras.attributes.set(Kind::Comm, self.handle, keyval, value)
    }

    pub fn delete_attribute(&self, keyval: c_int) -> Result<()> {
        self.extras.attributes.delete(Kind::Comm, self.handle, keyval)
    }
}

//! A window's name, hints and predefined attributes.

use super::Window;
use crate::abi::{self, Handle, MAX_OBJECT_NAME, Place, TextPlace, WIN_NULL};
use crate::engine::window::Part;
use crate::info::Info;
use crate::table::Kind;
use crate::{Result, about, attribute, lock};
use std::ffi::c_int;
use std::sync::{Arc, Mutex};

const GAPS: &str = "alloc_shared_noncontig";

/// A hint's key, its default, and a test of its values.
type Hint = (&'static str, &'static str, fn(&str) -> bool);

/// The standard's hints. We keep them for `MPI_Win_get_info`; only [`GAPS`] changes anything.
const HINTS: [Hint; 7] = [
    ("no_locks", "false", is_truth),
    ("accumulate_ordering", "rar,raw,war,waw", |value| {
        value == "none" || value.split(',').all(|order| ["rar", "raw", "war", "waw"].contains(&order.trim()))
    }),
    ("accumulate_ops", "same_op_no_op", |value| ["same_op", "same_op_no_op"].contains(&value)),
    ("mpi_accumulate_granularity", "0", |value| value.parse::<u64>().is_ok()),
    ("same_size", "false", is_truth),
    ("same_disp_unit", "false", is_truth),
    (GAPS, "false", is_truth),
];

fn is_truth(value: &str) -> bool {
    ["true", "false"].contains(&value)
}

fn hint(info: Option<&Arc<Info>>, key: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&info?.value(key)?).trim().into())
}

/// Whether the parts of a shared window need not follow each other.
pub fn allows_gaps(info: Option<&Arc<Info>>) -> bool {
    hint(info, GAPS).is_some_and(|value| value == "true")
}

pub struct Extras {
    name: Mutex<Vec<u8>>,
    /// Those that the program has set.
    hints: Mutex<[Option<String>; HINTS.len()]>,
    /// The values of the predefined attributes. Programs get the addresses of all but the first.
    base: usize,
    size: i64,
    unit: c_int,
    flavor: c_int,
    model: c_int,
}

impl Extras {
    pub fn new(flavor: c_int, own: Part) -> Self {
        let (base, size) = (own.address.unwrap_or(0), own.len as i64);
        let (unit, model) = (own.unit.try_into().unwrap_or(abi::UNDEFINED.get()), abi::WIN_UNIFIED.get());
        Self { name: Mutex::default(), hints: Mutex::default(), base, size, unit, flavor, model }
    }
}

/// Stores a window's name, and returns its length.
pub fn name(handle: Handle, place: TextPlace) -> Result<c_int> {
    let store = |name: &[u8]| place.set(name, MAX_OBJECT_NAME.get());
    Ok(if WIN_NULL.is(handle) {
        store(b"MPI_WIN_NULL")
    } else {
        store(&lock(&Window::get(handle, "win")?.extras.name))
    })
}

impl Window {
    pub fn set_name(&self, name: &[u8]) {
        *lock(&self.extras.name) = name.trim_ascii_end().into();
    }

    pub fn hints(&self) -> Info {
        let values = lock(&self.extras.hints);
        let pairs =
            HINTS.iter().zip(&*values).map(|(&(key, default, _), set)| (key, set.as_deref().unwrap_or(default)));
        pairs.chain([about::MEMORY_KINDS]).collect()
    }

    pub fn set_hints(&self, info: Option<&Arc<Info>>) {
        for ((key, _, is_valid), value) in HINTS.into_iter().zip(&mut *lock(&self.extras.hints)) {
            *value = hint(info, key).filter(|value| is_valid(value)).or(value.take());
        }
    }

    pub unsafe fn attribute(&self, keyval: c_int, place: *mut u8, flag: Place<c_int>) -> Result<()> {
        let Extras { base, size, unit, flavor, model, .. } = &self.extras;
        let predefined = [
            (abi::WIN_BASE, *base),
            (abi::WIN_SIZE, (&raw const *size).addr()),
            (abi::WIN_DISP_UNIT, (&raw const *unit).addr()),
            (abi::WIN_CREATE_FLAVOR, (&raw const *flavor).addr()),
            (abi::WIN_MODEL, (&raw const *model).addr()),
        ];
        // SAFETY: the caller vouches for the place.
        unsafe {
            match predefined.into_iter().find(|(key, _)| key.is(keyval)) {
                Some((_, value)) => attribute::answer(Some(value), place, flag),
                None => self.attributes.get(Kind::Window, keyval, place, flag),
            }
        }
    }
}

//! The tool interface, `MPI_T`. It has a lifetime of its own, and its errors go to no handler.

pub mod category;
pub mod control;
pub mod performance;

use crate::abi::{self, Constant, Place, TextPlace};
use crate::{Error, Result, environment, lock};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::sync::Mutex;

static TOOLS: Mutex<Tools> = Mutex::new(Tools::new(FIRST_HANDLE));

/// Above the predefined handles. Numbers are never used again, so a stale handle is found out.
const FIRST_HANDLE: usize = 1 << 12;

struct Tools {
    /// Calls to `MPI_T_init_thread` that have had no `MPI_T_finalize`.
    users: usize,
    next_handle: usize,
    /// By handle, a control variable's index.
    controls: BTreeMap<usize, usize>,
    sessions: BTreeMap<usize, performance::Session>,
}

impl Tools {
    const fn new(next_handle: usize) -> Self {
        Self { users: 0, next_handle, controls: BTreeMap::new(), sessions: BTreeMap::new() }
    }

    fn fresh_handle(&mut self) -> usize {
        self.next_handle += 1;
        self.next_handle
    }
}

/// The error with just this code.
pub fn refusal(code: Constant<c_int>) -> Error {
    Error::handled(code.get())
}

/// Makes a call. Any error that is not a [`refusal`] is about an argument.
pub fn enter(routine: &str, call: impl FnOnce() -> Result<()>) -> c_int {
    if routine != "MPI_T_init_thread" && lock(&TOOLS).users == 0 {
        return abi::T_ERR_NOT_INITIALIZED.get();
    }
    call().err().map_or(0, |error| if error.is_handled() { error.code(routine) } else { abi::T_ERR_INVALID.get() })
}

pub fn init(level: c_int) -> Result<()> {
    environment::check_level(level).map(|()| lock(&TOOLS).users += 1)
}

pub fn finalize() {
    let mut tools = lock(&TOOLS);
    tools.users = tools.users.saturating_sub(1);
    if tools.users == 0 {
        *tools = Tools::new(tools.next_handle);
    }
}

/// Where a tool may want a string, and its length.
pub type Text = (Option<TextPlace>, Option<Place<c_int>>);

/// Gives as much of `text` as there is room for, or with no room, how much it needs.
fn tell((place, room): Text, text: &str) {
    let Some(room) = room else { return };
    room.set(
        1 + place
            .filter(|_| room.get() > 0)
            .map_or(text.len() as c_int, |place| place.set(text.as_bytes(), room.get())),
    );
}

/// Stores a value, if the tool wants it.
fn give<T: Copy>(place: Option<Place<T>>, value: T) {
    place.inspect(|place| place.set(value));
}

fn nth<T>(all: &[T], index: c_int) -> Result<&T> {
    all.get(index as usize).ok_or_else(|| refusal(abi::T_ERR_INVALID_INDEX))
}

fn index_of(mut names: impl Iterator<Item: AsRef<str>>, name: &CStr) -> Result<c_int> {
    let index = names.position(|known| known.as_ref().as_bytes() == name.to_bytes());
    index.map(|index| index as c_int).ok_or_else(|| refusal(abi::T_ERR_INVALID_NAME))
}

//! What MPICH's libraries for Fortran and C++ need of the C library below them.

use crate::Result;
use crate::abi::{self, Place, present};
use crate::attribute::{self, Attributes};
use std::ffi::{c_int, c_void};
use std::mem::{transmute, transmute_copy};
use std::sync::OnceLock;

type Destructor = unsafe extern "C" fn(usize);

/// How an operation's or an error handler's function is to be called.
#[derive(Clone, Copy)]
pub enum Convention {
    /// As the standard says for C. That suits Fortran too.
    Plain,
    /// With values in place of pointers, and with this word last. MPICH 5's libraries use it.
    WithState(usize),
    /// By the C++ library's function at this address. MPICH 4's uses it.
    Through(usize),
}

/// The function of an operation or an error handler.
pub struct Callback {
    pub address: usize,
    convention: OnceLock<Convention>,
    destructor: Option<Destructor>,
}

impl Callback {
    pub fn plain(address: *mut u8) -> Self {
        Self { address: address as usize, convention: OnceLock::new(), destructor: None }
    }

    /// # Safety
    /// `destructor` must be null, or a function that takes `state`.
    pub unsafe fn with_state(address: *mut u8, destructor: *mut u8, state: *mut u8) -> Result<Self> {
        present(address, "the function")?;
        // SAFETY: as the caller promises.
        let destructor = unsafe { transmute::<*mut u8, Option<Destructor>>(destructor) };
        Ok(Self { address: address as usize, convention: Convention::WithState(state as usize).into(), destructor })
    }

    pub fn convention(&self) -> Convention {
        self.convention.get().copied().unwrap_or(Convention::Plain)
    }

    pub fn call_through(&self, caller: *mut u8) -> Result<()> {
        present(caller, "the calling function").map(|()| _ = self.convention.set(Convention::Through(caller as usize)))
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        if let (Some(destructor), Convention::WithState(state)) = (self.destructor, self.convention()) {
            // SAFETY: whoever gave us the two vouches for them.
            unsafe { destructor(state) }
        }
    }
}

/// The function of type `F` at `address`.
///
/// # Safety
/// There must be one.
pub unsafe fn function<F: Copy>(address: usize) -> F {
    const { assert!(size_of::<F>() == size_of::<*const c_void>()) };
    // SAFETY: as the caller promises.
    unsafe { transmute_copy(&address) }
}

/// Whether MPICH's code for the kind of an attribute's value says that it is an integer, and not a pointer.
pub fn is_integer(value_kind: c_int) -> bool {
    value_kind & attribute::INTEGER != 0
}

/// Gives an attribute as Fortran sees it: the value itself, where C would get an integer's address. `for_c` asks as C
/// does.
pub unsafe fn get_attribute(
    attributes: &Attributes,
    (keyval, place, flag, value_kind): (c_int, *mut u8, Place<c_int>, c_int),
    for_c: impl FnOnce(c_int) -> Result<()>,
) -> Result<()> {
    // In Fortran a predefined key is one more than in C, where it is odd.
    let keyval = if keyval > 0 && keyval % 2 == 0 && !abi::KEYVAL_INVALID.is(keyval) { keyval - 1 } else { keyval };
    for_c(keyval)?;
    if flag.get() == 0 || !is_integer(value_kind) || abi::WIN_BASE.is(keyval) {
        return Ok(());
    }
    // SAFETY: the caller vouches for the place, which now holds the address of an integer of the attribute's own width.
    unsafe {
        let place = Place::<isize>::behind(place, "attribute_val")?;
        match keyval {
            _ if abi::WIN_SIZE.is(keyval) || attributes.holds_integer(keyval) => {
                place.set(*(place.get() as *const isize))
            }
            // The program's own keys are negative.
            0.. => place.set(*(place.get() as *const c_int) as isize),
            _ => {}
        }
    }
    Ok(())
}

/// The answer of a function that is exported only so that those libraries load.
pub fn unsupported() -> Result<()> {
    Err(error!(ERR_UNSUPPORTED_OPERATION, "this is an extension of MPICH's, which rushmem does not have"))
}

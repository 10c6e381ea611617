//! Error codes.

use std::ffi::c_int;

/// The code for an error of this class.
pub fn record(class: c_int, _message: String) -> c_int {
    class
}

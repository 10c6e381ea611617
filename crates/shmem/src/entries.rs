//! The exported functions. Each passes on its caller's promises, which is why its `unsafe` block is sound.
#![allow(
    non_snake_case,
    unused_variables,
    unused_unsafe,
    dead_code,
    path_statements,
    reason = "one template makes them all"
)]
#![allow(clippy::undocumented_unsafe_blocks, clippy::unnecessary_cast, reason = "one template makes them all")]

use crate::active_set::ActiveSet;
use crate::collective::Buffers;
use crate::constants::*;
use crate::context::ContextHandle;
use crate::engine::collective::Fold;
use crate::engine::heap::Request;
use crate::engine::reduce::{Kernel, LongDouble};
use crate::engine::rma::{Atomic::*, Lock};
use crate::engine::{self, reduce, runtime};
use crate::long_double::jump;
use crate::team::{TeamHandle, Wish};
use crate::wait::{Many, Patience, Values::*};
use crate::{collective, context, finish, memory, output, quick, rma, setup, team, wait};
use num_complex::Complex;
use std::ffi::{c_char, c_int, c_long, c_void};

/// rustc exports only what Rust defines, so a function in C needs a jump to it.
macro_rules! written_in_c {
    ($export:ident = $function:ident) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $export() {
            unsafe extern "C" {
                fn $function();
            }
            std::arch::naked_asm!(jump!(), sym $function)
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/entries.rs"));

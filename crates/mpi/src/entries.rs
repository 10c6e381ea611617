//! The exported functions. Each passes on its caller's promises, which is why its `unsafe` block is sound.
#![allow(unused_variables, unused_unsafe, unused_parens, reason = "one template makes them all")]
#![allow(clippy::all, clippy::undocumented_unsafe_blocks, reason = "one template makes them all")]

use crate::abi::*;
use crate::collective::blocks::{Shape::*, received, sent};
use crate::collective::reduction::Operands;
use crate::collective::{movement, reduction};
use crate::engine::collective::Fold;
use crate::point::Sending;
use crate::request::many::{Manner, Requests};
use crate::table::Kind;
use crate::tool::{category, control, performance};
use crate::window::transfer::{Elements, Target};
use crate::*;
use std::ffi::{CStr, c_int};

/// What a row's expression may give.
trait Outcome {
    fn into_result(self) -> Result<()>;
}

impl Outcome for () {
    #[inline(always)]
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

impl Outcome for Result<()> {
    #[inline(always)]
    fn into_result(self) -> Result<()> {
        self
    }
}

/// Makes a call, and gives its error to the handler of `owner`.
#[inline(always)]
fn enter(routine: &'static &'static str, owner: Handle, call: impl FnOnce() -> Result<()>) -> c_int {
    match call() {
        Ok(()) => 0,
        Err(error) => errhandler::raise(error, routine, owner),
    }
}

include!(concat!(env!("OUT_DIR"), "/entries.rs"));

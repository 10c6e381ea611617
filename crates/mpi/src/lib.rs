//! MPI 5.0 for C and C++. This crate holds MPI's semantics; the engine moves the data.
//!
//! The entry points are generated from the tables in the `mpi-api` crate, and serve both binary interfaces. The whole
//! crate rests on the promises that the standard asks of a program, as far as they are not checked: its pointers lead
//! to as much memory as the call needs, and it frees no object that a call in another thread is being given.
#![allow(unsafe_code)]

#[macro_use]
mod error;

mod abi;
mod about;
mod attribute;
mod binding;
mod buffered;
mod codes;
mod collective;
mod comm;
mod counted;
mod datatype;
mod dynamic;
mod entries;
mod environment;
mod errhandler;
mod file;
mod group;
mod info;
mod memory;
mod op;
mod pack;
mod point;
mod request;
mod session;
mod table;
mod tool;
mod topology;
mod window;

use error::{Error, Result};
use rushmem_engine as engine;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic ends the process, so no lock is ever poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Checks that the argument called `name` is not negative.
fn natural(value: std::ffi::c_int, name: &str) -> Result<usize> {
    value.try_into().map_err(|_| error!(ERR_ARG, "{name} is {value}, and must not be negative"))
}

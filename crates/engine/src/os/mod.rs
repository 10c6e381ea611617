//! What the engine needs from Linux.

pub mod cma;
pub mod cpus;
pub mod descriptor;
pub mod executable;
pub mod exit;
pub mod futex;
pub mod hush;
pub mod knem;
pub mod limits;
pub mod mapping;
pub mod process;
pub mod socket;
pub mod threads;
pub mod unforked;

//! Reads the tables of MPI's functions and constants, and writes from them the C headers, the shims and the Rust
//! entry points, so that none can drift. `tables/README.md` gives the tables' syntax.

mod c;
mod constants;
mod entries;
mod table;
mod types;

pub use c::{header, shim};
pub use constants::rust_constants;
pub use entries::entries;

/// A binary interface.
#[derive(Clone, Copy, PartialEq)]
pub enum Abi {
    /// That of MPICH and its derivatives.
    Mpich,
    /// That of the MPI 5.0 standard.
    Standard,
}

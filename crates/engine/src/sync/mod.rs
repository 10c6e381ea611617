//! Lock-free protocols between processes. Each works on zeroed shared memory, and none of them waits:
//! `job::Waiter` does that. `tests/loom.rs` compiles these files over loom's atomics.

mod bias;
mod biased;
mod doorbell;
mod errand;
mod fair;
mod gate;
pub mod lane;
mod latch;
mod ticket;

pub use biased::Biased;
pub use doorbell::{Doorbell, Interest};
pub use errand::Errand;
pub use fair::{Claim, FairLock, Hold};
pub use gate::{Gate, Round, Seat};
pub use latch::{Latch, Presence, Roll};
pub use ticket::Ticket;

use crate::os::futex;
use std::sync::atomic;

/// Up to this many members of a gate watch each other's stamps. More count their arrivals in a tree this wide.
const GATE_WIDTH: usize = 8;

/// The lengths of a lane's two rings. Powers of two.
pub const LANE_SLOTS: usize = 256;
pub const LANE_BYTES: usize = 256 << 10;

#[inline(always)]
fn compiler_fence() {
    atomic::compiler_fence(atomic::Ordering::SeqCst);
}

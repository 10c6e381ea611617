//! Symmetric memory: where each rank's segments lie in this process, and how an address on one rank becomes the
//! same address on another.

mod layout;
mod place;
mod routes;
mod statics;

pub use layout::{Memory, Segment};
pub use place::{Place, View};
pub use routes::{Mapped, locate, locate_value};
pub use statics::{share_statics, wants_statics};

pub(crate) use layout::Needs;
pub(crate) use routes::{is_reachable, is_routed, set_extent, set_reachable};

/// The kinds of segment, in the order in which an address is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The heap for ordinary data.
    Heap,
    /// The executable's global and static variables.
    Statics,
    /// The heap for blocks that are mainly the target of atomics and signals.
    Signals,
    /// Not symmetric: the heap from which a rank allocates by itself.
    Own,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Heap, Self::Statics, Self::Signals, Self::Own];
}

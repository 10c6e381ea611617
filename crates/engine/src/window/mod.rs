//! Memory that each member of a group lets the others read and write, at any address and of any length.
//!
//! Every transfer is complete on return, and needs nothing of the target's own threads. Memory that the target has
//! from the job's file is used directly. The rest is reached through the kernel, or else through a helper thread.
//! Locks and counters are in a [`control`] block that each member has in its own heap.
#![allow(unsafe_code)]

mod control;
mod create;
mod dynamic;
mod memory;
mod private;
mod synchronize;
mod transfer;
mod update;

pub use crate::sync::Hold;
pub use create::{Contribution, Source};
pub use transfer::{Spot, is_long};
pub use update::Update;

use crate::job::{Job, Tie};
use crate::memory::View;
use crate::runtime::Runtime;
use crate::sync::Gate;
use control::Control;
use crossbeam_utils::CachePadded;
use dynamic::Attachments;
use memory::{Block, Region};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

/// One member's end of a window. Members are named by their numbers in the group.
pub struct Window {
    members: Box<[Member]>,
    me: usize,
    control: Control,
    /// Apart, because all threads write it.
    tally: CachePadded<Tally>,
    job: &'static Job,
    runtime: &'static Runtime,
    gate: Gate<'static>,
    round: AtomicU8,
    /// How many accesses must have ended for the last exposure to be over.
    due: AtomicU32,
    attachments: Option<Attachments>,
    /// This member's control block, and what it has allocated of the window.
    _blocks: Vec<Block>,
    /// The one block of all members whose parts are joined.
    _joint: Option<View>,
    _ties: Vec<Tie>,
}

#[derive(Default)]
struct Tally {
    /// Whether there have been plain stores since the last flush.
    has_stores: AtomicBool,
    flushes: AtomicU8,
}

/// What one member knows of another, or of itself.
struct Member {
    region: Region,
    unit: i64,
    control: Control,
    peer: u32,
    /// What its bit in our control block was when we last began an access to it.
    parity: AtomicBool,
    /// Whether the kernel has refused a copy.
    is_refused: AtomicBool,
    mailbox: OnceLock<View>,
    _control: View,
}

/// One member's part of a window.
#[derive(Clone, Copy)]
pub struct Part {
    /// Where this process has it, unless it is private to another.
    pub address: Option<usize>,
    /// Bytes.
    pub len: usize,
    /// The bytes that a displacement of one stands for.
    pub unit: i64,
}

impl Window {
    /// The number of members.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.members.len()
    }

    /// Which member this rank is.
    pub fn me(&self) -> usize {
        self.me
    }

    /// What `member` brought when the window was made.
    pub fn part(&self, member: usize) -> Part {
        let Member { ref region, unit, .. } = self.members[member];
        Part { address: region.is_mapped().then_some(region.local), len: region.len, unit }
    }

    /// Whether members attach their memory later, so that displacements are addresses.
    pub fn is_dynamic(&self) -> bool {
        self.attachments.is_some()
    }
}

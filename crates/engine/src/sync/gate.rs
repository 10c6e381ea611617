//! The meeting that every collective is made of: each member posts a stamp, then waits for all the others.
//!
//! Nobody can be more than one round ahead of anybody else. So whatever a member publishes with a round needs
//! just two places, used in turn.

use super::GATE_WIDTH as WIDTH;
use super::atomic::{AtomicU64, Ordering};

/// Seats to 128 bytes, the unit in which CPUs fetch and prefetch.
const APART: usize = 4;

#[derive(Default)]
#[repr(C)]
struct Post {
    /// The round in the low byte, and the member's signature above it.
    stamp: AtomicU64,
    /// A payload small enough to travel with the stamp.
    note: AtomicU64,
}

/// One member's posts, which only that member writes; or a counter of the tree.
#[derive(Default)]
#[repr(C, align(32))]
pub struct Seat([Post; 2]);

/// The number of a meeting. The first is the one after the default.
#[derive(Clone, Copy, Default)]
pub struct Round(pub u8);

impl Round {
    #[inline(always)]
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }

    /// Which of the two places this round uses.
    #[inline(always)]
    pub fn side(self) -> usize {
        usize::from(self.0 & 1)
    }
}

/// One member's view of the shared seats.
pub struct Gate<'a> {
    seats: &'a [Seat],
    size: usize,
    me: usize,
    /// Seats from one member's to the next.
    spacing: usize,
    own: &'a Seat,
    /// That of the member after this one.
    next: &'a Seat,
}

impl<'a> Gate<'a> {
    /// How many zeroed seats a gate of `size` members needs.
    pub fn seats(size: usize) -> usize {
        // The members, the word that opens the gate, and the nodes of a tree of any width.
        (2 * size + size.ilog2() as usize + 1) * APART
    }

    /// With `pairs_share`, two members use one cache line, so that the line which brings one stamp takes the other back.
    pub fn new(seats: &'a [Seat], size: usize, me: usize, pairs_share: bool) -> Self {
        assert!(me < size && seats.len() >= Self::seats(size));
        let spacing = if size == 2 && pairs_share { 1 } else { APART };
        Self { seats, size, me, spacing, own: &seats[me * spacing], next: &seats[(me + 1) % size * spacing] }
    }

    #[inline(always)]
    fn post_of(&self, member: usize, round: Round) -> &'a Post {
        &self.seats[member * self.spacing].0[round.side()]
    }

    fn counter(&self, index: usize) -> &AtomicU64 {
        &self.seats[(self.size + index) * APART].0[0].stamp
    }

    /// What `member` brought to `round`. It can be read from when the gate opens until this member arrives again.
    #[inline(always)]
    pub fn note(&self, member: usize, round: Round) -> &'a AtomicU64 {
        &self.post_of(member, round).note
    }

    /// The same, for the member after this one.
    #[inline(always)]
    pub fn next_note(&self, round: Round) -> u64 {
        self.next.0[round.side()].note.load(Ordering::Relaxed)
    }

    /// The low 56 bits of `signature` must be the same on all members. Returns whether this member has to wake
    /// the others once the gate is open.
    #[inline(always)]
    pub fn arrive(&self, round: Round, signature: u64, note: u64) -> bool {
        // With any time between the two stores, a member that is polling would take the line away in it.
        let (post, stamp) = (&self.own.0[round.side()], stamp(round, signature));
        post.note.store(note, Ordering::Relaxed);
        post.stamp.store(stamp, Ordering::Release); // Release: ARRIVAL
        !self.is_tree() || self.climb(round)
    }

    /// The last to reach a node goes on to its parent, so nobody waits to be scheduled just to pass word on.
    #[inline(never)]
    fn climb(&self, round: Round) -> bool {
        let (mut level, mut width, mut place) = (1, self.size, self.me);
        while width > 1 {
            let node = place / WIDTH;
            let counter = self.counter(level + node);
            // Acquire and release: ARRIVAL
            if counter.fetch_add(1, Ordering::AcqRel) as usize + 1 < WIDTH.min(width - node * WIDTH) {
                return false;
            }
            counter.store(0, Ordering::Relaxed);
            (width, place) = (width.div_ceil(WIDTH), node);
            level += width;
        }
        self.counter(0).store(round.0.into(), Ordering::Release); // Release: ARRIVAL
        true
    }

    /// Whether members count their arrivals, instead of each watching all the others.
    #[inline(always)]
    pub fn is_tree(&self) -> bool {
        self.size > WIDTH
    }

    #[inline(always)]
    fn stamp(&self, member: usize, round: Round) -> u64 {
        self.post_of(member, round).stamp.load(Ordering::Acquire) // Acquire: ARRIVAL
    }

    /// Whether every member has arrived. If signatures differ, the gate stays shut for some member, though in a
    /// tree not for every one.
    #[inline(always)]
    pub fn is_open(&self, round: Round, signature: u64) -> bool {
        let expected = stamp(round, signature);
        // Acquire: ARRIVAL
        let next_agrees = || self.next.0[round.side()].stamp.load(Ordering::Acquire) == expected;
        if self.size <= 2 {
            next_agrees()
        } else if self.is_tree() {
            // Acquire: ARRIVAL
            self.counter(0).load(Ordering::Acquire) == u64::from(round.0) && next_agrees()
        } else {
            // With no early exit, the lines are all fetched at once.
            (0..self.size).fold(true, |open, member| open & (self.stamp(member, round) == expected))
        }
    }

    /// A member that has come to `round` with another signature than this one, and both signatures, ours first.
    pub fn dissenter(&self, round: Round) -> Option<(usize, [u64; 2])> {
        let mine = self.stamp(self.me, round);
        (0..self.size).find_map(|member| {
            let theirs = self.stamp(member, round);
            (theirs as u8 == round.0 && theirs != mine).then_some((member, [mine >> 8, theirs >> 8]))
        })
    }
}

#[inline(always)]
fn stamp(round: Round, signature: u64) -> u64 {
    signature << 8 | u64::from(round.0)
}

//! Making a window, which takes one exchange of cards and no system call that depends on its size.

use super::control::Control;
use super::dynamic::Attachments;
use super::memory::{Area, Block, Region};
use super::{Member, Window, private};
use crate::collective::Circle;
use crate::memory::{Place, View};
use crate::runtime::{self, Runtime};
use crate::{RANK, Result};
use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast_slice_mut};

/// Where a member's memory comes from.
#[derive(Clone, Copy)]
pub enum Source {
    /// The caller has it at this address.
    Given(usize),
    /// It is to be allocated with this alignment.
    Fresh(usize),
    /// The same, and directly after that of the last member before this one who asks for it.
    Joint(usize),
    /// It will be attached.
    Later,
}

/// What a member brings to a window.
#[derive(Clone, Copy)]
pub struct Contribution {
    /// Where its memory comes from.
    pub source: Source,
    /// Bytes.
    pub len: usize,
    /// The bytes that a displacement of one stands for.
    pub unit: i64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Card {
    /// The place of the member's control block, or zero if it has failed.
    control: u64,
    area: Area,
    unit: i64,
    /// The alignment that a [`Source::Joint`] asks for, or zero.
    joint: usize,
}

// SAFETY: it is all integers of one size.
unsafe impl Zeroable for Card {}
// SAFETY: likewise.
unsafe impl Pod for Card {}

/// Does all that a member can do alone.
fn prepare(runtime: &'static Runtime, circle: &Circle, part: Contribution, blocks: &mut Vec<Block>) -> Result<Card> {
    let Contribution { source, len, unit } = part;
    let block = Block::zeroed(runtime, Control::len(circle.me(), circle.size()), 1)?;
    // SAFETY: the block is that long, and is kept until this function returns.
    let (control, place) = (unsafe { Control::at(block.address) }, block.place.0);
    blocks.push(block);
    let (address, joint) = match source {
        Source::Given(address) => (address, 0),
        Source::Fresh(align) if len > 0 => {
            blocks.push(Block::new(runtime, len, align)?);
            (blocks[1].address, 0)
        }
        Source::Joint(align) => (0, align),
        Source::Fresh(_) | Source::Later => (0, 0),
    };
    let area = Area::of(runtime, address, len);
    if joint == 0 && circle.size() > 1 && area.is_private(runtime.job, circle.peers().iter().copied()) {
        private::serve(runtime, &control)?;
    }
    Ok(Card { control: place, area, unit, joint })
}

/// Collective. Gives every member's value, unless one has failed. That one brings zeros.
fn gather<T: Pod>(circle: &Circle, own: Result<T>, has_failed: impl Fn(&T) -> bool) -> Result<Vec<T>> {
    let mut all = vec![T::zeroed(); circle.size()];
    circle.collect_bytes(cast_slice_mut(&mut all), bytes_of(own.as_ref().unwrap_or(&T::zeroed())))?;
    own?;
    match all.iter().position(has_failed) {
        Some(member) => Err(error!(State, "{RANK} {member} could not make its part of the window")),
        None => Ok(all),
    }
}

/// Collective. The first member allocates for all whose parts are joined. Returns the block's place and length.
fn join(runtime: &'static Runtime, circle: &Circle, cards: &[Card], blocks: &mut Vec<Block>) -> Result<(Place, usize)> {
    let joined = || cards.iter().filter(|card| card.joint != 0);
    let len = joined().fold(1, |len: usize, card| len.saturating_add(card.area.len));
    let align = joined().map(|card| card.joint).max().unwrap_or(1);
    let block = (circle.me() == 0).then(|| Block::new(runtime, len, align));
    let mut place = block.iter().flatten().next().map_or(0, |block| block.place.0);
    circle.broadcast_bytes(bytes_of_mut(&mut place), 0)?;
    blocks.extend(block.transpose()?);
    if place == 0 {
        return Err(error!(Memory, "{RANK} 0 could not allocate the window's {} bytes", len - 1));
    }
    Ok((Place(place), len))
}

/// Maps what the cards tell of.
fn survey(
    runtime: &Runtime,
    peers: &[u32],
    cards: &[Card],
    joint: Option<(Place, usize)>,
) -> Result<(Box<[Member]>, Option<View>)> {
    let joint = joint.map(|(place, len)| View::of(runtime.job, peers[0], place, len)).transpose()?;
    let mut next = joint.as_ref().map_or(0, |view| view.address);
    let member = |(number, (card, &peer)): (usize, (&Card, &u32))| {
        let view = View::of(runtime.job, peer, Place(card.control), Control::len(number, peers.len()))?;
        let region = match card.joint {
            0 => Region::of(runtime, peer, card.area)?,
            _ => Region::at(next, card.area.len),
        };
        next += if card.joint == 0 { 0 } else { region.len };
        // SAFETY: its owner keeps the block until all members have closed the window, and we keep the view.
        let control = unsafe { Control::at(view.address) };
        let (parity, is_refused, mailbox) = Default::default();
        Ok(Member { region, unit: card.unit, control, peer, parity, is_refused, mailbox, _control: view })
    };
    Ok((cards.iter().zip(peers).enumerate().map(member).collect::<Result<_>>()?, joint))
}

impl Window {
    /// Collective over `circle`, which is not needed afterwards. It fails on all members or on none. One that cannot
    /// go on brings its error.
    ///
    /// # Safety
    /// Given memory must stay valid until the window is closed, and no reference may cover it.
    pub unsafe fn create(circle: &Circle, part: Result<Contribution>) -> Result<Self> {
        let (runtime, me, peers, mut blocks) = (runtime::current()?, circle.me(), circle.peers(), Vec::new());
        let is_dynamic = matches!(part, Ok(Contribution { source: Source::Later, .. }));
        let card = part.and_then(|part| prepare(runtime, circle, part, &mut blocks));
        let cards = gather(circle, card, |card| card.control == 0)?;
        let is_joint = cards.iter().any(|card| card.joint != 0);
        let joint = is_joint.then(|| join(runtime, circle, &cards, &mut blocks)).transpose()?;
        let surveyed = survey(runtime, peers, &cards, joint);
        // Only another job's memory has yet to be mapped, which can fail.
        if peers.iter().any(|&peer| runtime.job.is_guest(peer as usize)) {
            gather(circle, surveyed.as_ref().map(|_| 1u8).map_err(Clone::clone), |&flag| flag == 0)?;
        }
        let (members, joint) = surveyed?;
        let (tally, round, due) = Default::default();
        Ok(Self {
            me,
            control: members[me].control,
            tally,
            job: runtime.job,
            runtime,
            // SAFETY: that is the first member's block, whose view the window keeps.
            gate: unsafe { members[0].control.gate(me, peers.len()) },
            round,
            due,
            attachments: is_dynamic.then(Attachments::new),
            members,
            _blocks: blocks,
            _joint: joint,
            _ties: runtime.job.ties(peers),
        })
    }
}

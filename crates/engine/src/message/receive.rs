//! The receiver's side of a message: what it does with each packet, and with a message that no receive matches yet.

use super::Label;
use super::channel::{Inlet, Item};
use super::fetch::Link;
use super::office::{Office, Stage, Transfer};
use super::packet::{INLINE, NOBODY, Offer, Packet, SHORTEST_PIECE};
use super::traffic::Path;
use crate::copy::{self, Flow};
use crate::datatype::Buffer;
use crate::sync::LANE_SLOTS;

/// How much unmatched data a rank holds for all senders together, and the least that it holds for each.
const HELD: usize = 128 << 20;
const LEAST_HELD: usize = 1 << 20;

/// Where the next pieces of an eager message go.
#[derive(Clone, Copy)]
enum Sink {
    Receive(u32),
    Arrival(u32),
}

/// What a rank has for one that sends to it.
pub struct Sender {
    pub inlet: Inlet,
    sink: Sink,
    /// The memory that its unmatched messages take.
    held: usize,
    pub link: Link,
}

impl Sender {
    pub fn new(inlet: Inlet) -> Self {
        Self { inlet, sink: Sink::Receive(NOBODY), held: 0, link: Link::default() }
    }
}

enum Content {
    Inline([u8; INLINE]),
    /// What has come so far, and the send to tell of the match.
    Stored(Vec<u8>, u32),
    Announced(Offer),
}

/// A message that no receive has matched.
pub struct Arrival {
    pub label: Label,
    pub len: usize,
    pub peer: u32,
    content: Content,
}

impl Arrival {
    /// Its sender and its send, if that waits for a match.
    fn origin(&self) -> Option<(u32, u32)> {
        let (Content::Stored(_, send) | Content::Announced(Offer { send, .. })) = self.content else { return None };
        (send != NOBODY).then_some((self.peer, send))
    }

    /// What it counts for in [`Sender::held`]. Announcements are free, as each has a send that waits.
    fn weight(&self) -> usize {
        if let Content::Announced(_) = self.content { 0 } else { self.len + 2 * size_of::<Self>() }
    }
}

impl Office {
    /// # Safety
    /// The buffer must stay writable until the receive is over.
    #[inline(always)]
    pub unsafe fn start_receive(&mut self, peer: u32, pattern: Label, buffer: Buffer) -> u32 {
        let id = self.transfers.insert(Transfer::new(buffer, pattern, Stage::Posted, peer, 0)) as u32;
        match self.unmatched.find(pattern) {
            Some(arrival) => {
                self.unlist(arrival);
                self.hand_over(arrival, id);
            }
            None => self.posted.push(id, pattern),
        }
        id
    }

    /// Looks for a moment for the next message from `peer`, and takes it if that is simple: it comes in one packet, it
    /// matches, and nothing else is going on. That saves a blocking receive its transfer. Returns the label and the length.
    ///
    /// # Safety
    /// The buffer must be writable.
    #[inline(always)]
    pub unsafe fn catch(&mut self, peer: u32, pattern: Label, buffer: &Buffer) -> Option<(Label, usize)> {
        let is_quiet = self.transfers.is_empty() && self.unmatched.is_empty() && self.backlogged.is_empty();
        let inlet = &mut self
            .senders
            .get_mut(peer as usize)?
            .as_mut()
            .filter(|_| is_quiet && buffer.len <= SHORTEST_PIECE)?
            .inlet;
        let item = self.job.spin(&mut || inlet.peek())?;
        let path = match item.packet {
            None => Path::Inline,
            Some(&Packet::Eager { len, send: NOBODY }) if len == item.len => Path::Ring,
            Some(_) => return None,
        };
        (item.label.matches(pattern) && item.len <= buffer.len).then(|| {
            // SAFETY: the item is in a channel, and the caller vouches for the buffer.
            unsafe { buffer.write(0, item.data, item.len, Flow::Plain) };
            inlet.release(&item);
            self.traffic.count(path, item.len);
            (item.label, item.len)
        })
    }

    /// Takes in what `peer` has sent, until `awaited` is over and no receive is posted. Returns whether there was anything.
    #[inline(always)]
    pub fn drain(&mut self, peer: u32, awaited: u32) -> bool {
        // A fast sender must not keep us from the others.
        for count in 0..LANE_SLOTS {
            let Some(item) = self.senders.get(peer as usize).and_then(|sender| sender.as_ref()?.inlet.peek()) else {
                return count > 0;
            };
            match item.packet {
                None => self.take_inline(peer, &item),
                Some(&packet) => self.take_packet(peer, &item, packet),
            }
            self.sender(peer).inlet.release(&item);
            // A look at an empty slot would cost a miss, and a message with no receive a copy.
            if self.posted.is_empty() && self.transfers.get(awaited as usize).is_some_and(Transfer::is_over) {
                break;
            }
        }
        true
    }

    /// The receive that a new message matches.
    #[inline(always)]
    fn match_up(&mut self, label: Label) -> Option<u32> {
        let id = self.posted.find(label)?;
        self.posted.remove(id);
        Some(id)
    }

    #[inline(always)]
    fn pair(&mut self, id: u32, peer: u32, label: Label, len: usize) -> &mut Transfer {
        let transfer = self.transfer(id);
        (transfer.stage, transfer.peer, transfer.label) = (Stage::Matched, peer, label);
        (transfer.len, transfer.due) = (len, len);
        transfer
    }

    /// Gives a receive the next `len` bytes of its message, and drops those for which it has no room.
    #[inline(always)]
    fn fill(&mut self, id: u32, data: *const u8, len: usize) {
        let Transfer { buffer, moved, due, timing, .. } = self.transfer(id);
        let kept = len.min(buffer.len.saturating_sub(*moved));
        // SAFETY: the data is in a channel or an arrival, and whoever started the receive vouches for its buffer.
        unsafe {
            if *due >= copy::UNCACHED && buffer.layout.is_none() {
                copy::part(buffer.start.wrapping_add(*moved), data, kept, Flow::In, *due);
            } else {
                buffer.write(*moved, data, kept, Flow::Plain);
            }
        }
        *moved += len;
        if moved >= due {
            if timing.is_some() {
                self.time(id);
            }
            self.finish(id, Stage::Complete);
        }
    }

    #[inline(always)]
    fn take_inline(&mut self, peer: u32, &Item { label, data, len, .. }: &Item) {
        self.traffic.count(Path::Inline, len);
        if let Some(id) = self.match_up(label) {
            let Transfer { buffer, .. } = self.pair(id, peer, label, len);
            // SAFETY: the data is in a channel, and whoever started the receive vouches for its buffer.
            unsafe { buffer.write(0, data, len.min(buffer.len), Flow::Plain) };
            self.finish(id, Stage::Complete);
        } else {
            // SAFETY: the slot has that many bytes, and the sender leaves them alone until the release.
            let content = Content::Inline(unsafe { data.cast::<[u8; INLINE]>().read() });
            self.hold(Arrival { label, len, peer, content });
        }
    }

    #[inline(never)]
    fn take_packet(&mut self, peer: u32, item: &Item, packet: Packet) {
        let label = item.label;
        match packet {
            Packet::Eager { len, send } => {
                self.traffic.count(Path::Ring, len);
                let sink = match self.match_up(label) {
                    Some(id) => {
                        self.pair(id, peer, label, len);
                        self.acknowledge(peer, label, send);
                        Sink::Receive(id)
                    }
                    None => {
                        let content = Content::Stored(Vec::with_capacity(len), send);
                        Sink::Arrival(self.hold(Arrival { label, len, peer, content }))
                    }
                };
                self.sender(peer).sink = sink;
                self.take_piece(sink, item);
            }
            Packet::More => {
                let sink = self.sender(peer).sink;
                self.take_piece(sink, item);
            }
            Packet::Announce(offer) => match self.match_up(label) {
                Some(id) => {
                    self.pair(id, peer, label, offer.len);
                    self.fetch(id, offer);
                }
                None => _ = self.hold(Arrival { label, len: offer.len, peer, content: Content::Announced(offer) }),
            },
            Packet::Clear { send, receive, len, place, is_streamed } => {
                self.deliver(send, receive, len, place, is_streamed)
            }
            Packet::Piece { receive } => self.fill(receive, item.data, item.len),
            Packet::Placed { receive } => self.finish(receive, Stage::Complete),
            Packet::Taken { send } => self.taken(send),
            Packet::Recall { send } => self.give_back(peer, label, send),
            Packet::Recalled { send } => self.finish(send, Stage::Cancelled),
        }
    }

    #[inline(always)]
    fn take_piece(&mut self, sink: Sink, item: &Item) {
        match sink {
            Sink::Receive(id) => self.fill(id, item.data, item.len),
            Sink::Arrival(id) => {
                if let Content::Stored(bytes, _) = &mut self.arrivals[id as usize].content {
                    // SAFETY: the sender leaves the piece alone until the release.
                    bytes.extend_from_slice(unsafe { std::slice::from_raw_parts(item.data, item.len) });
                }
            }
        }
    }

    #[inline(always)]
    fn acknowledge(&mut self, peer: u32, label: Label, send: u32) {
        if send != NOBODY {
            self.notify(peer, label, Packet::Taken { send });
        }
    }

    /// Changes how much we hold for `peer`. Past its share, it only announces its messages.
    fn weigh(&mut self, peer: u32, change: isize) {
        let share = (HELD >> self.job.ranks().ilog2()).max(LEAST_HELD);
        let sender = self.sender(peer);
        let was_congested = sender.held > share;
        sender.held = sender.held.wrapping_add_signed(change);
        if was_congested != (sender.held > share) {
            sender.inlet.set_congested(!was_congested);
        }
    }

    #[inline(never)]
    fn hold(&mut self, arrival: Arrival) -> u32 {
        self.weigh(arrival.peer, arrival.weight() as isize);
        let label = arrival.label;
        let id = self.arrivals.insert(arrival) as u32;
        self.unmatched.push(id, label);
        if let Some(recallable) = &mut self.recallable {
            recallable.extend(self.arrivals[id as usize].origin().zip(Some(id)));
        }
        self.wake_threads();
        id
    }

    /// Takes an arrival out of its queue.
    #[inline(never)]
    pub fn unlist(&mut self, arrival: u32) {
        self.unmatched.remove(arrival);
        if let Some(recallable) = &mut self.recallable {
            self.arrivals[arrival as usize].origin().map(|origin| recallable.remove(&origin));
        }
    }

    fn let_go(&mut self, arrival: u32) -> Arrival {
        let arrival = self.arrivals.remove(arrival as usize);
        self.weigh(arrival.peer, -(arrival.weight() as isize));
        arrival
    }

    /// Gives an arrival, which has left its queue, to the receive `id`.
    #[inline(never)]
    pub fn hand_over(&mut self, arrival: u32, id: u32) {
        let Arrival { label, len, peer, content } = self.let_go(arrival);
        self.pair(id, peer, label, len);
        match content {
            Content::Inline(bytes) => self.fill(id, bytes.as_ptr(), len),
            Content::Stored(bytes, send) => {
                self.acknowledge(peer, label, send);
                if bytes.len() < len {
                    self.sender(peer).sink = Sink::Receive(id);
                }
                self.fill(id, bytes.as_ptr(), bytes.len());
            }
            Content::Announced(offer) => self.fetch(id, offer),
        }
    }

    /// Answers [`Packet::Recall`].
    fn give_back(&mut self, peer: u32, label: Label, send: u32) {
        let all = || self.unmatched.ids().filter_map(|id| self.arrivals[id as usize].origin().zip(Some(id))).collect();
        if let Some(&id) = self.recallable.get_or_insert_with(all).get(&(peer, send)) {
            self.unlist(id);
            self.let_go(id);
            self.notify(peer, label, Packet::Recalled { send });
        }
    }
}

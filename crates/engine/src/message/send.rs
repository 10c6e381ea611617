//! The sender's side of a message.

use super::Label;
use super::channel::Outlet;
use super::office::{Office, Stage, Transfer};
use super::packet::{INLINE, NOBODY, Offer, PIECE, Packet, SHORTEST_PIECE};
use crate::copy::{self, Flow, LINE};
use crate::datatype::Buffer;
use crate::memory::Place;
use std::collections::VecDeque;

/// How a send behaves.
#[derive(Clone, Copy, PartialEq)]
pub struct Mode {
    /// It is complete only once a receive has matched it.
    pub is_synchronous: bool,
    /// The caller will wait for it at once, so its data may move in ways that need this rank's help.
    pub is_attended: bool,
}

impl Mode {
    /// That of an ordinary send which is waited for at once.
    pub const BLOCKING: Self = Self { is_synchronous: false, is_attended: true };
}

enum Parcel {
    Message(u32),
    Note(Label, Packet),
    Cancelled,
}

/// What a rank has for one that it sends to.
pub struct Receiver {
    pub outlet: Outlet,
    /// What had no room, in order.
    parcels: VecDeque<Parcel>,
    /// How many have left that queue. It wraps.
    departed: u32,
    /// Announced sends that have been asked for. They go when no parcel waits, so as not to hold one up.
    streams: VecDeque<(u32, Flow)>,
    is_listed: bool,
}

impl Receiver {
    pub fn new(outlet: Outlet) -> Self {
        Self { outlet, parcels: VecDeque::new(), departed: 0, streams: VecDeque::new(), is_listed: false }
    }
}

/// The length of a message's pieces. The receiver copies one out while the sender copies the next in, but each costs
/// a slot's trip between the cores.
#[inline(always)]
fn piece_len(len: usize) -> usize {
    (len / 4).clamp(SHORTEST_PIECE, PIECE).next_multiple_of(LINE)
}

/// Sends as much of a transfer's data as there is room for, and at least one packet. Returns whether that was all.
#[inline(always)]
fn pour(outlet: &mut Outlet, transfer: &mut Transfer, flow: Flow, packet: impl Fn(usize) -> Packet) -> bool {
    loop {
        let len = piece_len(transfer.due).min(transfer.due - transfer.moved);
        if !outlet.has_room(len) {
            return false;
        }
        if transfer.due <= SHORTEST_PIECE {
            // The copy is too short to ask ahead by itself.
            (0..len).step_by(LINE).for_each(|at| copy::prefetch_to_write(outlet.piece().addr() + at));
        }
        // SAFETY: there is room for the piece, and whoever started the send vouches for its buffer.
        unsafe { transfer.buffer.read(transfer.moved, outlet.piece(), len, flow) };
        outlet.send(transfer.label, packet(transfer.moved), len);
        transfer.moved += len;
        if transfer.moved == transfer.due {
            return true;
        }
    }
}

impl Office {
    /// `None` if the send is complete.
    ///
    /// # Safety
    /// The buffer must stay readable until the send is over.
    #[inline(always)]
    pub unsafe fn start_send(&mut self, peer: u32, label: Label, buffer: &Buffer, mode: Mode) -> Option<u32> {
        let is_inline = buffer.len <= self.settings.inline_limit && !mode.is_synchronous;
        let Receiver { outlet, parcels, .. } = self.receiver(peer);
        if is_inline && parcels.is_empty() && outlet.has_room(0) && !outlet.is_congested() {
            // SAFETY: as the caller promises.
            unsafe { outlet.send_inline(label, buffer) };
            return None;
        }
        self.start_other_send(peer, label, buffer, mode)
    }

    #[inline(never)]
    fn start_other_send(&mut self, peer: u32, label: Label, buffer: &Buffer, mode: Mode) -> Option<u32> {
        let id =
            self.transfers.insert(Transfer::new(buffer.clone(), label, Stage::Queued(mode), peer, buffer.len)) as u32;
        if !(self.receiver(peer).parcels.is_empty() && self.dispatch(id)) {
            let Receiver { parcels, departed, .. } = self.hold_back(peer);
            let place = departed.wrapping_add(parcels.len() as u32);
            parcels.push_back(Parcel::Message(id));
            self.transfer(id).partner = place;
        } else if self.transfer(id).is_over() {
            self.transfers.remove(id as usize);
            return None;
        }
        Some(id)
    }

    fn hold_back(&mut self, peer: u32) -> &mut Receiver {
        if !std::mem::replace(&mut self.receiver(peer).is_listed, true) {
            self.backlogged.push(peer);
        }
        self.receiver(peer)
    }

    /// A send, and the channel that it goes by.
    #[inline(always)]
    fn outgoing(&mut self, id: u32) -> (&mut Transfer, &mut Outlet) {
        let transfer = &mut self.transfers[id as usize];
        let receiver = self.receivers[transfer.peer as usize].as_mut().expect("a send opens its channel");
        (transfer, &mut receiver.outlet)
    }

    /// Starts or goes on with a send that has nothing before it. Returns whether the next may go.
    #[inline(always)]
    fn dispatch(&mut self, id: u32) -> bool {
        let eager_limit = self.settings.eager_limit;
        let (transfer, outlet) = self.outgoing(id);
        let len = transfer.len;
        if let Stage::Queued(mode) = transfer.stage {
            if !outlet.has_room(if len > eager_limit { 0 } else { len.min(piece_len(len)) }) {
                return false;
            }
            // To a congested receiver, a message that takes no more memory than its announcement goes as a synchronous one.
            let is_congested = outlet.is_congested();
            let awaits_match = mode.is_synchronous || is_congested;
            if len > eager_limit || is_congested && len > INLINE {
                self.announce(id, mode);
                return true;
            } else if len <= INLINE && !awaits_match {
                // SAFETY: whoever started the send vouches for its buffer.
                unsafe { outlet.send_inline(transfer.label, &transfer.buffer) };
                self.finish(id, Stage::Complete);
                return true;
            }
            transfer.stage = Stage::Flowing { awaits_match };
        }
        let awaits_match = transfer.stage == Stage::Flowing { awaits_match: true };
        let first = Packet::Eager { len, send: if awaits_match { id } else { NOBODY } };
        let is_out = pour(outlet, transfer, Flow::Plain, |moved| if moved == 0 { first } else { Packet::More });
        match (is_out, awaits_match) {
            (true, true) => transfer.stage = Stage::Offered,
            (true, false) => self.finish(id, Stage::Complete),
            (false, _) => {}
        }
        is_out
    }

    #[inline(never)]
    fn announce(&mut self, id: u32, mode: Mode) {
        let Transfer { ref buffer, len, peer, .. } = self.transfers[id as usize];
        let address = if buffer.layout.is_none() && len > 0 { buffer.start.addr() } else { 0 };
        let place = self.place_for(peer, address, len.max(1)).map_or(0, |place| place.0);
        let cookie = if address != 0 && place == 0 { self.declare(address, len) } else { 0 };
        let (transfer, outlet) = self.outgoing(id);
        (transfer.stage, transfer.cookie) = (Stage::Offered, cookie);
        let offer = Offer { len, address, place, cookie, send: id, is_attended: mode.is_attended };
        outlet.send(transfer.label, Packet::Announce(offer), 0);
    }

    /// Sends a packet with no data, now or when there is room.
    pub fn notify(&mut self, peer: u32, label: Label, packet: Packet) {
        let Receiver { outlet, parcels, .. } = self.receiver(peer);
        // An answer may overtake our own messages, but a recall must follow its send.
        if (parcels.is_empty() || !matches!(packet, Packet::Recall { .. })) && outlet.has_room(0) {
            outlet.send(label, packet, 0);
        } else {
            self.hold_back(peer).parcels.push_back(Parcel::Note(label, packet));
        }
    }

    /// Answers [`Packet::Clear`].
    pub fn deliver(&mut self, send: u32, receive: u32, len: usize, place: u64, is_streamed: bool) {
        let transfer = self.transfer(send);
        (transfer.stage, transfer.partner, transfer.due) = (Stage::Matched, receive, len.min(transfer.len));
        let Transfer { peer, label, due, .. } = *transfer;
        if place == 0 {
            self.hold_back(peer).streams.push_back((send, if is_streamed { Flow::Streamed } else { Flow::Plain }));
            self.flush(peer);
        } else {
            // SAFETY: the receiver lends that many bytes there, and whoever started the send vouches for its buffer.
            unsafe { transfer.buffer.read(0, Place(place).trusted_on(peer as usize), due, Flow::Out) };
            self.notify(peer, label, Packet::Placed { receive });
            self.finish(send, Stage::Complete);
        }
    }

    /// Answers [`Packet::Taken`], which can overtake the last pieces of a synchronous send.
    pub fn taken(&mut self, send: u32) {
        match &mut self.transfer(send).stage {
            Stage::Flowing { awaits_match } => *awaits_match = false,
            _ => self.finish(send, Stage::Complete),
        }
    }

    /// Takes a send back, if no receive has matched it.
    pub fn recall(&mut self, id: u32) {
        let Transfer { stage, peer, label, partner: place, .. } = *self.transfer(id);
        if let Stage::Queued(_) = stage {
            let Receiver { parcels, departed, .. } = self.receiver(peer);
            parcels[place.wrapping_sub(*departed) as usize] = Parcel::Cancelled;
            self.finish(id, Stage::Cancelled);
        } else if matches!(stage, Stage::Offered | Stage::Flowing { awaits_match: true }) {
            self.notify(peer, label, Packet::Recall { send: id });
        }
    }

    /// Sends what there is room for. Returns whether there was any.
    fn flush(&mut self, peer: u32) -> bool {
        let start = self.receiver(peer).outlet.mileage();
        while let Some(parcel) = self.receiver(peer).parcels.pop_front() {
            let outlet = &mut self.receiver(peer).outlet;
            let is_out = match parcel {
                Parcel::Message(id) => self.dispatch(id),
                Parcel::Note(label, packet) => outlet.has_room(0).then(|| outlet.send(label, packet, 0)).is_some(),
                Parcel::Cancelled => true,
            };
            if !is_out {
                self.receiver(peer).parcels.push_front(parcel);
                return self.receiver(peer).outlet.mileage() != start;
            }
            let departed = &mut self.receiver(peer).departed;
            *departed = departed.wrapping_add(1);
        }
        while let Some(&(id, flow)) = self.receiver(peer).streams.front() {
            let (transfer, outlet) = self.outgoing(id);
            let piece = Packet::Piece { receive: transfer.partner };
            if !pour(outlet, transfer, flow, |_| piece) {
                break;
            }
            self.receiver(peer).streams.pop_front();
            self.finish(id, Stage::Complete);
        }
        self.receiver(peer).outlet.mileage() != start
    }

    #[inline(never)]
    pub fn flush_all(&mut self) -> bool {
        let (mut has_worked, mut ranks) = (false, std::mem::take(&mut self.backlogged));
        ranks.retain(|&peer| {
            has_worked |= self.flush(peer);
            let receiver = self.receiver(peer);
            receiver.is_listed = !(receiver.parcels.is_empty() && receiver.streams.is_empty());
            receiver.is_listed
        });
        self.backlogged = ranks;
        has_worked
    }
}

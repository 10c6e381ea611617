//! Collective transfers. If the ranks' pieces are small and interleaved, the file is dealt out in windows, and each
//! rank reads or writes one window at a time for all. Otherwise each rank moves its own.

use super::Direction;
use super::agreement::agree;
use super::direct::Transfer;
use super::hints::PAGE;
use crate::engine::datatype::Buffer;
use crate::engine::message::Mode;
use crate::engine::storage::Piece;
use crate::pack::batch::Staging;
use crate::{Result, lock};
use std::ops::Range;

/// Longer runs, or fewer of them, cost less as system calls than as messages.
const LONGEST_RUN: usize = 8 << 10;
const FEWEST_RUNS: usize = 8;
/// Windows are not worth their messages if less than one byte in this many is moved.
const SPARSEST: u64 = 8;
/// Unless the hint asks for less.
const SMALLEST_WINDOW: usize = 64 << 10;

/// An offset in a window, and a length.
type Run = [u32; 2];

/// The terms of an exchange, which are the same on all ranks.
struct Deal {
    /// Where each rank's bytes lie. Empty for one that moves its own.
    spans: Vec<Range<u64>>,
    all: Range<u64>,
    window: usize,
}

impl Deal {
    /// Each offer is a span, the bytes in it, the largest window, and one more word. `None` if it would not pay.
    fn strike(offers: &[[u64; 5]], direction: Direction) -> Option<Self> {
        let made = || offers.iter().filter(|[_, _, len, ..]| *len > 0);
        let all = made().map(|offer| offer[0]).min()?..made().map(|offer| offer[1]).max()?;
        let total = |each: fn(&[u64; 5]) -> u64| made().map(each).fold(0, u64::saturating_add);
        let (span, sum_of_spans) = (all.end - all.start, total(|[start, end, ..]| end - start));
        // Sieving is so quick that it loses only if several ranks would read the same bytes.
        let halves_needed = if direction == Direction::Read { 5 } else { 3 };
        if sum_of_spans / halves_needed < span / 2 || total(|offer| offer[2]) < span / SPARSEST {
            return None;
        }
        let all = all.start - all.start % PAGE as u64..all.end;
        let share = ((all.end - all.start) as usize).div_ceil(offers.len()).max(SMALLEST_WINDOW);
        let window = share.next_multiple_of(PAGE).min(offers.iter().map(|offer| offer[3]).min()? as usize);
        (window > 0).then(|| Self { spans: offers.iter().map(|offer| offer[0]..offer[1]).collect(), all, window })
    }

    /// The window that `server` has in the round that starts at `start`.
    fn window(&self, start: u64, server: usize) -> Range<u64> {
        let edge = |index: usize| self.all.end.min(start + (index * self.window) as u64);
        edge(server)..edge(server + 1)
    }

    fn may_need(&self, client: usize, window: &Range<u64>) -> bool {
        self.spans[client].start.max(window.start) < self.spans[client].end.min(window.end)
    }
}

impl Transfer<'_> {
    /// Collective, and otherwise as [`Self::directly`]. `goes_on` says whether this rank has another transfer to make
    /// in this call, and is changed to say whether any has.
    pub fn together(self, goes_on: &mut bool) -> Result<usize> {
        let Self { file, view, direction, position, buffer } = self;
        let hints = lock(&file.state).hints;
        let is_fine = view.run_len <= LONGEST_RUN && buffer.len > view.run_len * FEWEST_RUNS;
        let reach = is_fine.then(|| view.reach(position, buffer.len).ok()).flatten();
        // A read learns beforehand how much there is. If it cannot, it finds out by itself.
        let len = match direction {
            _ if !reach.as_ref().is_some_and(|reach| reach.rises) => 0,
            Direction::Write => buffer.len,
            Direction::Read if !file.storage.is_regular() => 0,
            Direction::Read => file.size().map_or(0, |size| view.before(size, position, buffer.len)),
        };
        let span = (len > 0).then(|| view.reach(position, len).ok()).flatten().map_or(0..0, |reach| reach.offsets);
        let window = if hints.exchanges { hints.window } else { 0 };
        let offer = [span.start, span.end, len as u64, window as u64, std::mem::take(goes_on).into()];
        let offers = agree(&file.circle, Ok(offer))?;
        *goes_on = offers.iter().any(|offer| offer[4] != 0);
        let Some(deal) = Deal::strike(&offers, direction) else { return self.directly() };
        let served = Exchange::new(self, len, &deal).run();
        agree(&file.circle, served.map(|()| []))?;
        if len > 0 { Ok(len) } else { self.directly() }
    }
}

/// This rank's part. It is a client for its own bytes, and the server of its windows.
struct Exchange<'a> {
    transfer: Transfer<'a>,
    len: usize,
    deal: &'a Deal,
    /// The window, and for a write a bit for each of its bytes that a client has filled.
    image: Vec<u8>,
    filled: Vec<u64>,
    /// As a client, and as a server.
    wanted: Vec<Run>,
    asked: Vec<Run>,
    own: Staging,
    foreign: Staging,
}

/// The ranks that one step has to do with, if any: the one that serves this rank, and the one that it serves.
#[derive(Clone, Copy)]
struct Partners {
    server: Option<usize>,
    client: Option<usize>,
}

fn dense(bytes: &[u8]) -> Buffer {
    Buffer::dense(bytes.as_ptr().cast_mut(), bytes.len())
}

fn dense_mut(bytes: &mut [u8]) -> Buffer {
    Buffer::dense(bytes.as_mut_ptr(), bytes.len())
}

fn bytes_of([offset, len]: Run) -> Range<usize> {
    offset as usize..(offset + len) as usize
}

impl<'a> Exchange<'a> {
    fn new(transfer: Transfer<'a>, len: usize, deal: &'a Deal) -> Self {
        let (image, filled) = (vec![0; deal.window], vec![0; deal.window / 64]);
        // Runs are at least a byte apart. Only the pages that are used take memory.
        let (wanted, asked) = (Vec::new(), Vec::with_capacity(deal.window / 2));
        Self { transfer, len, deal, image, filled, wanted, asked, own: Staging::default(), foreign: Staging::default() }
    }

    /// Takes every step even after an error, so that the other ranks get through.
    fn run(mut self) -> Result<()> {
        let (Transfer { file, direction, .. }, deal) = (self.transfer, self.deal);
        let (me, size, mut result) = (file.circle.me(), file.circle.size(), Ok(()));
        for start in deal.all.clone().step_by(size * deal.window) {
            let window = deal.window(start, me);
            if direction == Direction::Read {
                result = result.and_then(|()| self.load(&window));
            }
            // One partner at a time, so that memory does not grow with the number of ranks.
            for distance in 0..size {
                let (server, client) = ((me + distance) % size, (me + size - distance) % size);
                let theirs = deal.window(start, server);
                let server = deal.may_need(me, &theirs).then_some(server);
                self.step(Partners { server, client: deal.may_need(client, &window).then_some(client) }, &theirs);
            }
            if direction == Direction::Write {
                result = result.and_then(|()| self.store(window.start));
            }
        }
        result
    }

    fn step(&mut self, partners: Partners, window: &Range<u64>) {
        let Transfer { view, position, buffer, direction, .. } = self.transfer;
        let before = |offset| partners.server.map_or(0, |_| view.before(offset, position, self.len));
        let part = before(window.start)..before(window.end);
        self.wanted.clear();
        view.for_each_piece(position + part.start as u64, part.len(), |Piece { offset, len }| {
            self.wanted.push([(offset - window.start) as u32, len as u32]);
        });
        let room = Buffer::dense(self.asked.as_mut_ptr().cast(), self.asked.capacity() * size_of::<Run>());
        let received = swap(self.transfer, partners, &dense(bytemuck::cast_slice(&self.wanted)), room);
        // SAFETY: the message has filled that many.
        unsafe { self.asked.set_len(received / size_of::<Run>()) };

        let mut foreign = self.foreign.room(self.asked.iter().map(|[_, len]| *len as usize).sum());
        let server = partners.server.filter(|_| !part.is_empty());
        let client = partners.client.filter(|_| !foreign.is_empty());
        if direction == Direction::Write {
            // SAFETY: the transfer's maker vouches for the buffer.
            let own = unsafe { self.own.outgoing(buffer, part) };
            swap(self.transfer, Partners { server, client }, &dense(own), dense_mut(foreign));
            for bytes in self.asked.iter().copied().map(bytes_of) {
                self.image[bytes.clone()].copy_from_slice(&foreign[..bytes.len()]);
                foreign = &mut foreign[bytes.len()..];
                mark(&mut self.filled, bytes);
            }
        } else {
            let mut done = 0;
            for bytes in self.asked.iter().copied().map(bytes_of) {
                foreign[done..done + bytes.len()].copy_from_slice(&self.image[bytes.clone()]);
                done += bytes.len();
            }
            let reversed = Partners { server: client, client: server };
            let fill = |own: &mut [u8]| Ok(swap(self.transfer, reversed, &dense(foreign), dense_mut(own)));
            // SAFETY: the transfer's maker vouches for the buffer.
            _ = unsafe { self.own.incoming(buffer, part, fill) };
        }
    }

    fn load(&mut self, window: &Range<u64>) -> Result<()> {
        let (file, image) = (self.transfer.file, &mut self.image[..(window.end - window.start) as usize]);
        match file.checked("read", file.storage.read(window.start, image))? {
            len if len < image.len() => Err(error!(ERR_IO, "{:?} has shrunk while it was being read", file.name)),
            _ => Ok(()),
        }
    }

    /// Writes the bytes that have been filled, and no others.
    fn store(&mut self, start: u64) -> Result<()> {
        let (mut pieces, mut packed, mut next) = (Vec::new(), 0, 0);
        while let Some(first) = find(&self.filled, next, true) {
            next = find(&self.filled, first, false).unwrap_or(self.image.len());
            if first > packed {
                self.image.copy_within(first..next, packed);
            }
            pieces.push(Piece { offset: start + first as u64, len: next - first });
            packed += next - first;
        }
        self.filled.fill(0);
        let file = self.transfer.file;
        file.checked("write", file.storage.write_pieces(&pieces, &self.image[..packed]))
    }
}

/// Sends to the server while it receives from the client. Returns how many bytes have come.
fn swap(transfer: Transfer, Partners { server, client }: Partners, outgoing: &Buffer, room: Buffer) -> usize {
    let circle = &transfer.file.circle;
    // SAFETY: callers keep the memory of both buffers, and both transfers are over on return.
    let (receive, send) = unsafe {
        let receive = client.map(|client| circle.start_receive(Some(client), Some(0), room));
        (receive, server.and_then(|server| circle.start_send(server, 0, outgoing, Mode::BLOCKING)))
    };
    let [received, _] = [receive, send].map(|request| request.map(|request| circle.post().wait(request)));
    received.map_or(0, |delivery| delivery.len.min(delivery.room))
}

/// Sets a range of bits, which is not empty.
fn mark(bits: &mut [u64], range: Range<usize>) {
    let (first, last) = (range.start / 64, (range.end - 1) / 64);
    let (head, tail) = (u64::MAX << (range.start % 64), u64::MAX >> (63 - (range.end - 1) % 64));
    if first == last {
        bits[first] |= head & tail;
    } else {
        bits[first] |= head;
        bits[first + 1..last].fill(u64::MAX);
        bits[last] |= tail;
    }
}

/// The first bit with this value, from the one numbered `from` on.
fn find(bits: &[u64], from: usize, value: bool) -> Option<usize> {
    let mut wanted = u64::MAX << (from % 64);
    (from / 64..bits.len()).find_map(|index| {
        let hits = (if value { bits[index] } else { !bits[index] }) & std::mem::replace(&mut wanted, u64::MAX);
        (hits != 0).then(|| index * 64 + hits.trailing_zeros() as usize)
    })
}

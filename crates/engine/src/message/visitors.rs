//! What an office does for its guests: it sees their messages out, and closes their channels when they have gone.

use super::channel::Inlet;
use super::office::{Office, Stage, Transfer};
use super::packet::NOBODY;
use super::{Context, Post};
use std::ops::Range;

impl Transfer {
    /// Whether it needs more of its peer or of this rank. A receive with no match may never get one.
    fn is_under_way(&self) -> bool {
        !self.is_over() && self.stage != Stage::Posted
    }
}

impl Office {
    /// Ends the job if a guest's has failed, and lets go of those that have ended.
    #[cold]
    pub fn see_to_guests(&mut self, at_once: bool) {
        for guests in self.job.watch_guests(at_once) {
            self.progress(NOBODY);
            if self.close_channels(&guests) {
                self.job.forget(&guests);
            }
        }
    }

    /// Returns false, and leaves them open, while a transfer or a message needs one.
    fn close_channels(&mut self, guests: &Range<usize>) -> bool {
        let is_theirs = |peer: u32| guests.contains(&(peer as usize));
        if self.transfers.iter().any(|(_, transfer)| is_theirs(transfer.peer) && !transfer.is_over())
            || self.arrivals.iter().any(|(_, arrival)| is_theirs(arrival.peer))
        {
            return false;
        }
        self.callers.retain(|&peer| !is_theirs(peer));
        self.backlogged.retain(|&peer| !is_theirs(peer));
        for peer in guests.clone() {
            self.receivers.get_mut(peer).map(Option::take);
            self.senders.get_mut(peer).and_then(Option::take).map(|sender| sender.inlet).map(Inlet::discard);
        }
        true
    }
}

impl Post {
    /// Gives back what is held of other jobs that have ended. Any long wait does that too.
    pub fn tidy(&self) {
        self.office(|office| office.see_to_guests(true));
    }

    /// Waits for the transfers in `context` that nobody else waits for.
    pub fn see_out(&self, context: Context) {
        while self.progress() {}
        self.wait_until_none(|transfer| transfer.label.is_in(context));
    }

    /// The same for those with guests, who take no part in the job's last barriers.
    pub(super) fn settle_with_guests(&self) {
        let job = self.job;
        if job.has_guests() {
            self.wait_until_none(|&Transfer { peer, .. }| job.is_guest(peer as usize) && !job.has_left(peer as usize));
        }
    }

    fn wait_until_none(&self, counts: impl Fn(&Transfer) -> bool) {
        let is_busy = |office: &mut Office| office.transfers.iter().any(|(_, one)| one.is_under_way() && counts(one));
        self.wait_for(|| (!self.office(is_busy)).then_some(()));
    }
}

//! What an office does for its guests: it watches their jobs, and closes their channels when they have gone.

use super::Post;
use super::office::Office;
use super::packet::NOBODY;
use std::ops::Range;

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
            if let Some(sender) = self.senders.get_mut(peer).and_then(Option::take) {
                sender.inlet.discard();
            }
        }
        true
    }
}

impl Post {
    /// Gives back what is held of other jobs that have ended. Any long wait does that too.
    pub fn tidy(&self) {
        self.office(|office| office.see_to_guests(true));
    }
}

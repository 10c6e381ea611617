//! Stopping messages on one rank alone.

use super::office::{Office, Stage, Transfer};
use super::packet::NOBODY;
use super::{Context, Post, Request};
use crate::job::Interest;

impl Office {
    /// Whether a rank that is still running may need this one for a transfer that has started.
    fn is_needed(&self) -> bool {
        let is_running = |peer: u32| peer != NOBODY && self.job.is_running(peer as usize);
        let mut transfers = self.transfers.iter().map(|(_, transfer)| transfer);
        // A receive that nobody has waited for or let go of may never get a message.
        self.backlogged.iter().copied().any(is_running)
            || transfers.any(|transfer| {
                !transfer.is_over()
                    && (transfer.stage != Stage::Posted || transfer.is_abandoned)
                    && is_running(transfer.peer)
            })
    }
}

impl Post {
    /// Waits for the transfers in `context` that nobody else waits for, but for receives that have no message yet.
    pub fn see_out(&self, context: Context) {
        while self.progress() {}
        let is_under_way =
            |(_, one): (_, &Transfer)| one.label.is_in(context) && !one.is_over() && one.stage != Stage::Posted;
        self.wait_for(|| self.office(|office| !office.transfers.iter().any(is_under_way)).then_some(()));
    }

    /// Waits for a transfer with `peer`, and uses the request up. Gives up if the peer finishes first, and ends the job
    /// if the peer's fails first.
    pub(crate) fn wait_while_running(&self, request: Request, peer: usize) {
        let poll = || {
            while self.progress() {}
            self.take(request)
        };
        if self.job.wait_unless(Interest::Protocol, poll, || (!self.job.is_running(peer)).then_some(())).is_err() {
            self.job.share_fate_of(peer);
            self.cancel(request);
            self.abandon(request);
        }
    }

    /// Not collective. Sees out the transfers that nobody waits for. This rank must no longer count as running, or two
    /// ranks with unmatched sends would wait for each other.
    pub(crate) fn settle(&self) {
        self.wait_for(|| self.office(|office| !office.is_needed()).then_some(()));
    }
}

//! Making teams.

use super::{Call, Group, Team};
use crate::{Error, RANK, Result};

/// What a team's first member tells the others, so that they find its block. Never zero.
#[derive(Clone, Copy)]
pub struct Offer(pub u64);

impl Offer {
    const NO_ROOM: Self = Self(u64::MAX);
}

#[cold]
fn no_room() -> Error {
    error!(Memory, "a {RANK} is the first member of too many teams; destroy some")
}

impl Team {
    /// Collective. Each member names the group that it is to be in, if any; all in a group must name the same.
    /// It fails on all members or on none.
    pub fn split(&self, group: Option<Group>) -> Result<Option<Team>> {
        let group = group.filter(|group| group.member(self.job.rank()).is_some());
        let leader = group.and_then(|group| self.group().member(group.rank(0)?));
        let offer = group.filter(|_| leader == Some(self.me())).map_or(0, |group| self.offer(group).0);
        let offers = self.exchange(Call::Split, offer)?;
        // Even on failure each member takes its block and leaves it, so that the block is freed.
        let team = group.zip(leader).map(|(group, leader)| self.accept(group, Offer(offers(leader)))).transpose();
        if (0..self.size()).any(|member| offers(member) == Offer::NO_ROOM.0) { Err(no_room()) } else { team }
    }

    /// For the first member of `group`: allocates a team's block. Every member must then [`Team::accept`] it.
    pub fn offer(&self, group: Group) -> Offer {
        // The size goes along, so that members who disagree on it cannot reach outside the block.
        self.scratch.allocate(group.size()).map_or(Offer::NO_ROOM, |offset| Offer((offset << 4 | group.size()) as u64))
    }

    /// Joins the team of `group`, of which this rank must be a member.
    pub fn accept(&self, group: Group, offer: Offer) -> Result<Team> {
        if offer.0 == Offer::NO_ROOM.0 {
            return Err(no_room());
        }
        let join = || {
            let offset = (offer.0 as usize ^ group.size()).rotate_right(4);
            let block = self.scratch.block(group.rank(0)?, offset, group.size())?;
            Some(Team::new(self.scratch, group, group.member(self.job.rank())?, block))
        };
        join().ok_or_else(|| error!(Mismatch, "the {RANK}s disagree on the members of the new team"))
    }
}

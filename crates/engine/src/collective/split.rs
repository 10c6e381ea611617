//! Making teams.

use super::scratch::{Block, Scratch};
use super::{Call, Group, Team};
use crate::{Error, RANK, Result};

/// What a team's first member tells the others, so that they find its block. Never zero.
#[derive(Clone, Copy)]
pub struct Offer(pub u64);

impl Offer {
    pub(super) const NO_ROOM: Self = Self(u64::MAX);
    const MISMATCH: Self = Self(u64::MAX - 1);
}

#[cold]
fn no_room() -> Error {
    error!(Memory, "a {RANK} is the first member of too many teams; destroy some, or raise `ulimit -v`")
}

#[cold]
fn mismatch() -> Error {
    error!(Mismatch, "the {RANK}s disagree on the members of the new team")
}

impl Team {
    /// Collective. Each member names a part of this team, which all in that part must name too, or says why it
    /// cannot. Returns the part's team to those in it. It fails on all members or on none.
    pub fn split(&self, group: Result<Group>) -> Result<Option<Team>> {
        self.divide(group, |rank| self.group().member(rank), |group, offer| self.accept(group, offer))
    }

    /// The same for any team, with a `group` of its members' numbers in place of ranks.
    pub fn split_members(&self, group: Result<Group>) -> Result<Option<Team>> {
        self.divide(group, Some, |group, offer| {
            let ranks: Vec<_> = group.ranks().map(|member| self.ranks[member] as u32).collect();
            Team::of_list(self.scratch, &ranks, group.member(self.me()).ok_or_else(mismatch)?, offer)
        })
    }

    fn divide(
        &self,
        group: Result<Group>,
        member_of: impl Fn(usize) -> Option<usize>,
        accept: impl FnOnce(Group, Offer) -> Result<Team>,
    ) -> Result<Option<Team>> {
        let named = self.exchange(Call::Split, group.as_ref().map_or(0, |group| group.word()))?;
        let group = group?;
        if let Some(member) = (0..self.size()).find(|&member| named(member) == 0) {
            return Err(error!(Argument, "{RANK} {member} of the team cannot split it"));
        }
        let members = || group.ranks().map(&member_of);
        let is_agreed = members().all(|member| member.is_some_and(|member| named(member) == group.word()));
        let leader =
            members().next().flatten().filter(|_| is_agreed && members().any(|member| member == Some(self.me())));
        let offer = if leader == Some(self.me()) { self.offer(group).0 } else { 0 };
        let offers = self.exchange(Call::Split, if is_agreed { offer } else { Offer::MISMATCH.0 })?;
        // Even on failure each member takes its block and leaves it, so that the block is freed.
        let team = leader.map(|leader| accept(group, Offer(offers(leader)))).transpose();
        let any = |offer: Offer| (0..self.size()).any(|member| offers(member) == offer.0);
        match (any(Offer::MISMATCH), any(Offer::NO_ROOM)) {
            (true, _) => Err(mismatch()),
            (_, true) => Err(no_room()),
            _ => team,
        }
    }

    /// For the first member of `group`: allocates a team's block. Every member must then [`Team::accept`] it.
    pub fn offer(&self, group: Group) -> Offer {
        self.scratch.offer(group.size())
    }

    /// Joins the team of `group`, of which this rank must be a member.
    pub fn accept(&self, group: Group, offer: Offer) -> Result<Team> {
        let (leader, me) = group.rank(0).zip(group.member(self.job.rank())).ok_or_else(mismatch)?;
        Ok(Team::of_group(self.scratch, group, me, self.scratch.offered(leader, group.size(), offer)?))
    }

    /// Joins the team of `ranks`, for which the first has made `offer`.
    pub(super) fn of_list(scratch: &'static Scratch, ranks: &[u32], me: usize, offer: Offer) -> Result<Team> {
        let block = scratch.offered(ranks[0] as usize, ranks.len(), offer)?;
        Ok(Team::new(scratch, ranks.iter().map(|&rank| rank as usize).collect(), me, block))
    }
}

impl Scratch {
    pub(super) fn offer(&self, size: usize) -> Offer {
        // The size goes along, so that members who disagree on it cannot reach outside the block.
        self.allocate(size).map_or(Offer::NO_ROOM, |offset| Offer((offset << 4 | size) as u64))
    }

    fn offered(&self, leader: usize, size: usize, offer: Offer) -> Result<Block> {
        if offer.0 == Offer::NO_ROOM.0 {
            return Err(no_room());
        }
        self.block(leader, (offer.0 as usize ^ size).rotate_right(4), size).ok_or_else(mismatch)
    }
}

//! Making teams out of teams.

use super::{Gate, Team};
use crate::engine::collective::{self, Call, Group};
use crate::engine::message::Context;
use crate::{Result, in_step, unless_out_of_step};

/// The first member draws a new team's context.
fn drawn_by(member: usize) -> u64 {
    if member == 0 { Context::fresh().to_word() } else { 0 }
}

/// Collective. A context for the team that meets at `gate`.
pub(super) fn shared_context(gate: &collective::Team) -> Context {
    Context::from_word(in_step("split", gate.strict_exchange(Call::Split, drawn_by(gate.me())))(0))
}

impl Team {
    /// `group` holds numbers in this team.
    fn form(&self, group: Result<Group>) -> Result<Option<Self>> {
        let gate = unless_out_of_step("split", self.gate().split_members(group.clone()))?;
        let members = group?.ranks().map(|member| self.circle().peers()[member]);
        Ok(gate
            .map(|gate| Self::new(shared_context(&gate), gate.me(), members.collect(), Some(Gate::Split(gate.into())))))
    }

    /// Makes a team of `size` members, from `start` in steps of `stride`, which may be negative. The others get `None`.
    pub fn split(&self, start: usize, stride: isize, size: usize) -> Result<Option<Self>> {
        self.form(Group::all(self.ranks()).subset(start, stride, size))
    }

    /// Lays the members out in rows of `width`, and returns the teams of this one's row and of its column.
    pub fn split_2d(&self, width: usize) -> Result<(Self, Self)> {
        let groups = Group::all(self.ranks()).row_and_column(self.rank(), width);
        let row = self.form(groups.clone().map(|[row, _]| row))?;
        Ok(row.zip(self.form(groups.map(|[_, column]| column))?).expect("a member is in its own row and column"))
    }

    /// Makes a team for each `color`, in the order of the members' `key`s, and among equal keys in that of this team.
    /// A member that gives no colour gets `None`.
    ///
    /// ```
    /// rushmem::run(4, |job| {
    ///     let half = job.split_by(job.rank() as u32 % 2, -(job.rank() as i32)).unwrap();
    ///     assert_eq!(half.gather(&[job.rank()]), [[2, 0], [3, 1]][job.rank() % 2]);
    ///     Ok(())
    /// })?;
    /// # rushmem::Result::Ok(())
    /// ```
    pub fn split_by(&self, color: impl Into<Option<u32>>, key: i32) -> Option<Self> {
        let (color, gate) = (color.into(), self.gate());
        let wish = u64::from(color.unwrap_or(0)) << 32 | u64::from(key as u32);
        let wishes = in_step("split_by", gate.agree(Call::Split, [1], wish));
        let alike = (0..self.ranks()).filter(|&member| wishes(member) >> 32 == wish >> 32);
        let mut members: Vec<_> = alike.map(|member| (wishes(member) as i32, member)).collect();
        // The new teams have no member in common, so they can share one context.
        let answers =
            in_step("split_by", gate.agree(Call::Split, [2], drawn_by(self.rank()) << 1 | u64::from(color.is_some())));
        members.retain(|&(_, member)| answers(member) & 1 == 1);
        members.sort_unstable();
        let me = members.iter().position(|&(_, member)| member == self.rank())?;
        let members = members.iter().map(|&(_, member)| self.circle().peers()[member]).collect();
        Some(Self::new(Context::from_word(answers(0) >> 1), me, members, None))
    }
}

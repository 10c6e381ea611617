//! Groups: ordered sets of processes.

use crate::abi::{self, Array, GROUP_EMPTY, GROUP_NULL, Handle, HandlePlace, PROC_NULL, UNDEFINED};
use crate::engine::job::{Job, Name};
use crate::table::{Kind, Table};
use crate::{Result, natural};
use std::collections::{HashMap, HashSet};
use std::ffi::c_int;
use std::sync::{Arc, LazyLock};

static GROUPS: Table<Group> = Table::new(Kind::Group);
static EMPTY: LazyLock<Arc<Group>> = LazyLock::new(|| Group::from_iter([]).into());

/// Each member as the engine's peer, which for one of this job is its rank. Communicators share the list.
pub struct Group(pub Arc<[u32]>);

impl FromIterator<u32> for Group {
    fn from_iter<I: IntoIterator<Item = u32>>(members: I) -> Self {
        Self(members.into_iter().collect())
    }
}

impl Group {
    pub fn get(handle: Handle, name: &str) -> Result<&'static Arc<Self>> {
        if GROUP_EMPTY.is(handle) { Ok(&EMPTY) } else { GROUPS.get(handle, name) }
    }

    /// Hands the group to the program.
    pub fn publish(self, place: HandlePlace) -> Result<()> {
        place.set(if self.0.is_empty() { GROUP_EMPTY.get() } else { GROUPS.insert(self)? });
        Ok(())
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// This process's number, if it is a member.
    pub fn rank(&self) -> Option<usize> {
        let me = Job::current()?.rank() as u32;
        self.0.iter().position(|&member| member == me)
    }

    fn members(&self) -> impl Iterator<Item = u32> {
        self.0.iter().copied()
    }

    /// Each member's number here, by its peer.
    pub fn numbers(&self) -> HashMap<u32, usize> {
        self.members().zip(0..).collect()
    }

    /// The members that `other` has too, or those that it lacks.
    pub fn filtered(&self, other: &Self, are_shared: bool) -> Self {
        let others: HashSet<_> = other.members().collect();
        self.members().filter(|member| others.contains(member) == are_shared).collect()
    }

    pub fn union(&self, other: &Self) -> Self {
        self.members().chain(other.filtered(self, false).members()).collect()
    }

    pub fn compare(&self, other: &Self) -> c_int {
        match () {
            _ if self.0 == other.0 => abi::IDENT.get(),
            _ if self.size() == other.size() && self.filtered(other, false).size() == 0 => abi::SIMILAR.get(),
            _ => abi::UNEQUAL.get(),
        }
    }

    fn member(&self, rank: c_int, name: &str) -> Result<u32> {
        let member = self.0.get(rank as usize).copied();
        member.ok_or_else(|| error!(ERR_RANK, "{name} holds {rank}, and the group has {} ranks", self.size()))
    }

    pub fn translate(&self, n: c_int, ranks: Array<c_int>, other: &Self, translated: Array<c_int>) -> Result<()> {
        let numbers = other.numbers();
        let translate = |&rank: &c_int| match PROC_NULL.is(rank) {
            true => Ok(rank),
            false => Ok(number_or_undefined(numbers.get(&self.member(rank, ranks.name())?).copied())),
        };
        translated.write(ranks.read(natural(n, "n")?)?.iter().map(translate).collect::<Result<Vec<_>>>()?)
    }

    fn pick(&self, ranks: impl Iterator<Item = c_int>, name: &str) -> Result<Self> {
        let mut is_picked = vec![false; self.size()];
        let pick = |rank| {
            let member = self.member(rank, name)?;
            let is_repeated = std::mem::replace(&mut is_picked[rank as usize], true);
            if is_repeated { Err(error!(ERR_RANK, "{name} holds {rank} twice")) } else { Ok(member) }
        };
        ranks.map(pick).collect()
    }

    pub fn listed(&self, n: c_int, ranks: Array<c_int>) -> Result<Self> {
        self.pick(ranks.read(natural(n, "n")?)?.iter().copied(), ranks.name())
    }

    /// Each range is a first rank, a last one and a stride.
    pub fn ranged(&self, n: c_int, ranges: Array<[c_int; 3]>) -> Result<Self> {
        let ranges = ranges.read(natural(n, "n")?)?.iter().map(|range| range.map(i64::from));
        let is_endless = |&[first, last, stride]: &[i64; 3]| stride == 0 || (last - first) * stride < 0;
        if let Some([first, last, stride]) = ranges.clone().find(is_endless) {
            return Err(error!(ERR_ARG, "ranges cannot get from {first} to {last} with a stride of {stride}"));
        }
        let expand =
            |[first, last, stride]: [i64; 3]| (0..=(last - first) / stride).map(move |step| first + step * stride);
        self.pick(ranges.flat_map(expand).map(|rank| rank as c_int), "ranges")
    }
}

/// The job of a process that has groups.
pub fn job() -> &'static Job {
    Job::current().expect("a group comes from a running library")
}

/// What all processes call a member. They number the members of other jobs differently.
pub fn name(member: u32) -> Name {
    job().name(member as usize)
}

pub fn number_or_undefined(number: Option<usize>) -> c_int {
    number.map_or(UNDEFINED.get(), |number| number as c_int)
}

pub fn free(place: HandlePlace) -> Result<()> {
    Group::get(place.get(), "group")?;
    GROUPS.remove(place.get());
    place.set(GROUP_NULL.get());
    Ok(())
}

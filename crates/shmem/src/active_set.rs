//! Active sets, which name their members anew in every call. Each is given a team, and that is kept for next time.

use crate::collective::Members;
use crate::constants::{SYNC_VALUE, THREAD_MULTIPLE};
use crate::engine::collective::{Call, Group, Offer, Team};
use crate::engine::rma::{self, Atomic};
use crate::engine::runtime::{self, Runtime};
use crate::engine::{Result, error};
use crate::setup;
use std::collections::HashMap;
use std::ffi::{c_int, c_long};
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

/// A PE keeps this many teams of which it is the first member. Further sets get a team for one call, because
/// members cannot agree to drop an old one without meeting.
const MOST_LED: usize = 128;

/// The members, and the `pSync` too if threads may be in several calls on the same members at once.
type Key = (Group, usize);

#[derive(Default)]
struct Kept {
    teams: HashMap<Key, Arc<Team>>,
    led: usize,
}

static KEPT: LazyLock<Mutex<Kept>> = LazyLock::new(Mutex::default);

fn kept() -> MutexGuard<'static, Kept> {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Drops the teams that are kept.
pub fn close() {
    *kept() = Kept::default();
}

/// The last four arguments of a deprecated collective.
#[derive(Clone, Copy)]
pub struct ActiveSet {
    start: c_int,
    log_stride: c_int,
    size: c_int,
    sync: usize,
}

enum SetTeam {
    World(&'static Team),
    Own(Arc<Team>),
}

impl Deref for SetTeam {
    type Target = Team;

    #[inline(always)]
    fn deref(&self) -> &Team {
        match self {
            Self::World(team) => team,
            Self::Own(team) => team,
        }
    }
}

impl Members for ActiveSet {
    const BROADCASTS_TO_ROOT: bool = false;

    #[inline(always)]
    fn team(self) -> Result<impl Deref<Target = Team>> {
        let runtime = runtime::current()?;
        let threaded = setup::level() == THREAD_MULTIPLE;
        rma::check_symmetric(self.sync, 2 * size_of::<c_long>(), true)?;
        if (self.start, self.log_stride, self.size as usize) == (0, 0, runtime.job.ranks()) && !threaded {
            Ok(SetTeam::World(runtime.world))
        } else {
            self.own_team(runtime, threaded).map(SetTeam::Own)
        }
    }
}

impl ActiveSet {
    #[inline(always)]
    pub fn new(start: c_int, log_stride: c_int, size: c_int, sync: *mut c_long) -> Self {
        Self { start, log_stride, size, sync: sync as usize }
    }

    #[inline(never)]
    fn own_team(self, runtime: &Runtime, threaded: bool) -> Result<Arc<Team>> {
        if !(0..31).contains(&self.log_stride) {
            return Err(error!(Argument, "logPE_stride {} is out of range", self.log_stride));
        }
        let group = runtime.world.group().subset(self.start as usize, 1 << self.log_stride, self.size as usize)?;
        let key = (group, if threaded { self.sync } else { 0 });
        if let Some(team) = kept().teams.get(&key) {
            return Ok(team.clone());
        }
        let (team, keep) = self.form(runtime, group)?;
        let team = Arc::new(team);
        if keep {
            kept().teams.insert(key, team.clone());
        }
        Ok(team)
    }

    /// The first member leaves its offer in its own `pSync`, with a label that says which set it is for: the others
    /// may get here while it is still using the same array for another set. Also returns whether to keep the team.
    fn form(self, runtime: &Runtime, group: Group) -> Result<(Team, bool)> {
        let member =
            group.member(runtime.job.rank()).ok_or_else(|| error!(Rank, "this PE is not in the active set"))?;
        let label = |keep: bool| (self.size as u64) << 8 | (self.log_stride as u64) << 1 | u64::from(keep);
        // SAFETY: during a call, `pSync` is the library's.
        let word =
            |index: usize, operation| unsafe { rma::atomic(self.sync + 8 * index, self.start as usize, operation) };
        if member == 0 {
            let keep = {
                let mut kept = kept();
                kept.led += 1;
                kept.led <= MOST_LED
            };
            word(0, Atomic::Set(runtime.world.offer(group).0))?;
            word(1, Atomic::Set(label(keep)))?;
        }
        let is_ours = |found: &Result<u64>| !matches!(found, Ok(found) if *found | 1 != label(true));
        let found = runtime.job.watch(|| Some(word(1, Atomic::Fetch)).filter(is_ours))?;
        let team = runtime.world.accept(group, Offer(word(0, Atomic::Fetch)?))?;
        team.barrier(Call::Split)?;
        // The call itself meets again, so no member is back here before this is done.
        if member == 0 {
            (0..2).try_for_each(|index| word(index, Atomic::Set(SYNC_VALUE as u64)).map(drop))?;
        }
        Ok((team, found == label(true)))
    }
}

//! Teams as a program holds them.

use crate::constants::TEAM_NUM_CONTEXTS;
use crate::engine::collective::{Group, Team};
use crate::engine::{Error, ErrorKind, Result, error, runtime};
use crate::handles::{CAPACITY, Slots, Table};
use crate::{context, output, present, setup};
use std::collections::HashSet;
use std::ffi::{c_int, c_long};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// `shmem_team_t`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct TeamHandle(usize);

/// `shmem_team_config_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Config {
    num_contexts: c_int,
}

struct Entry {
    team: Team,
    config: Config,
    /// The handles of its contexts, which end with it.
    contexts: Mutex<HashSet<usize>>,
}

static SLOTS: Slots<Entry> = Slots::new();
static TEAMS: Table<Entry> = Table::new(&SLOTS);

impl TeamHandle {
    pub const INVALID: Self = Self(0);
    pub const WORLD: Self = Self(1);
    const SHARED: Self = Self(2);

    #[inline(always)]
    fn entry(self) -> Option<&'static Entry> {
        // SAFETY: a program may not destroy a team that another of its threads is using.
        unsafe { TEAMS.get(self.0) }
    }

    #[inline(always)]
    pub fn team(self) -> Result<&'static Team> {
        let runtime = runtime::current()?;
        match self {
            Self::WORLD => Ok(runtime.world),
            Self::SHARED => Ok(runtime.node),
            _ => self.entry().map(|entry| &entry.team).ok_or_else(|| self.unknown()),
        }
    }

    #[cold]
    fn unknown(self) -> Error {
        match self {
            Self::INVALID => error!(Argument, "the team is SHMEM_TEAM_INVALID"),
            _ => error!(Argument, "{:#x} is not a team, or has been destroyed", self.0),
        }
    }

    /// For routines that allow `SHMEM_TEAM_INVALID`.
    pub fn team_if_valid(self) -> Result<Option<&'static Team>> {
        runtime::current()?;
        (self != Self::INVALID).then(|| self.team()).transpose()
    }

    /// The answer, or -1 if there is none.
    pub fn query(self, ask: impl FnOnce(&Team) -> Option<usize>) -> Result<c_int> {
        Ok(self.team_if_valid()?.and_then(ask).map_or(-1, |answer| answer as c_int))
    }

    /// `None` for the predefined teams, which are never destroyed.
    pub fn contexts(self) -> Option<MutexGuard<'static, HashSet<usize>>> {
        Some(self.entry()?.contexts.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn register(team: Option<Team>, config: Config) -> Result<TeamHandle> {
    let Some(team) = team else { return Ok(TeamHandle::INVALID) };
    // Only threads that race for the last slots get here with none left.
    let handle = TEAMS.insert(Entry { team, config, contexts: Mutex::default() });
    handle.map(TeamHandle).ok_or_else(|| error!(State, "this PE is in {CAPACITY} teams already"))
}

/// Destroys all teams. None may be in use.
pub unsafe fn close() {
    // SAFETY: as the caller promises.
    unsafe { TEAMS.clear() }
}

pub unsafe fn get_config(team: TeamHandle, mask: c_long, config: *mut Config) -> Result<c_int> {
    if team.team_if_valid()?.is_none() || mask & !TEAM_NUM_CONTEXTS != 0 {
        return Ok(1);
    } else if mask != 0 {
        // SAFETY: the caller vouches for the place.
        unsafe { output(config, team.entry().map(|entry| entry.config).unwrap_or_default()) }?;
    }
    Ok(0)
}

pub fn translate(from: TeamHandle, pe: c_int, to: TeamHandle) -> Result<c_int> {
    let to = to.team_if_valid()?;
    from.query(|from| to?.group().member(from.group().rank(pe as usize)?))
}

/// For one new team: its configuration, the mask of the fields that count, and the place for its handle.
#[derive(Clone, Copy)]
pub struct Wish(pub *const Config, pub c_long, pub *mut TeamHandle);

impl Wish {
    unsafe fn config(self) -> Result<Config> {
        let Self(config, mask, _) = self;
        if mask & !TEAM_NUM_CONTEXTS != 0 {
            return Err(error!(Argument, "the configuration mask {mask:#x} has unknown bits"));
        } else if mask == 0 {
            return Ok(Config::default());
        }
        present(config, 1, "the configuration")?;
        // SAFETY: the caller vouches for the pointer.
        Ok(unsafe { *config })
    }
}

/// The standard has a split return non-zero when it fails, which it does on all members or on none.
unsafe fn split<const N: usize>(
    parent: TeamHandle,
    wishes: [Wish; N],
    choose: impl FnOnce(&Team) -> Result<[Group; N]>,
) -> Result<c_int> {
    for Wish(_, _, place) in wishes {
        // SAFETY: the caller vouches for the place.
        unsafe { output(place, TeamHandle::INVALID) }?;
    }
    let Some(parent) = parent.team_if_valid()? else { return Ok(1) };
    // SAFETY: the caller vouches for the configurations.
    let configs = wishes.iter().map(|wish| unsafe { wish.config() }).collect::<Result<Vec<_>>>()?;
    let groups = if TEAMS.has_room(N) { choose(parent) } else { Err(error!(Memory, "this PE is in too many teams")) };
    let teams: Result<Vec<_>> = (0..N).map(|index| parent.split(groups.clone().map(|groups| groups[index]))).collect();
    match teams {
        Err(error) if matches!(error.kind(), ErrorKind::OutOfStep | ErrorKind::Mismatch) => return Err(error),
        Err(error) => {
            setup::debug("cannot split a team", &error);
            return Ok(1);
        }
        Ok(teams) => {
            for ((team, config), Wish(_, _, place)) in teams.into_iter().zip(configs).zip(wishes) {
                // SAFETY: as above.
                unsafe { output(place, register(team, config)?) }?;
            }
        }
    }
    Ok(0)
}

pub unsafe fn split_strided(parent: TeamHandle, [start, stride, size]: [c_int; 3], wish: Wish) -> Result<c_int> {
    let choose = |parent: &Team| Ok([parent.group().subset(start as usize, stride as isize, size as usize)?]);
    // SAFETY: as the caller promises.
    unsafe { split(parent, [wish], choose) }
}

pub unsafe fn split_2d(parent: TeamHandle, width: c_int, wishes: [Wish; 2]) -> Result<c_int> {
    // SAFETY: as the caller promises.
    unsafe { split(parent, wishes, |parent| parent.group().row_and_column(parent.me(), width.max(0) as usize)) }
}

pub unsafe fn destroy(team: TeamHandle) -> Result<()> {
    if team == TeamHandle::WORLD || team == TeamHandle::SHARED {
        return Err(error!(Argument, "a predefined team cannot be destroyed"));
    }
    team.team_if_valid()?;
    // SAFETY: a program may not destroy a team while another of its threads is using it or its contexts.
    unsafe {
        if let Some(entry) = TEAMS.remove(team.0) {
            context::forget(entry.contexts.into_inner().unwrap_or_else(PoisonError::into_inner));
        }
    }
    Ok(())
}

//! Contexts. Every transfer is complete when its call returns, so a context only decides how PEs are numbered.

use crate::constants::{CTX_NOSTORE, CTX_PRIVATE, CTX_SERIALIZED};
use crate::engine::collective::Group;
use crate::engine::{Error, Result, error, rma, runtime};
use crate::handles::{Slots, Table};
use crate::team::TeamHandle;
use crate::{output, present};
use std::ffi::{c_int, c_long};

/// `shmem_ctx_t`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct ContextHandle(usize);

struct Context {
    team: TeamHandle,
    group: Group,
}

static SLOTS: Slots<Context> = Slots::new();
static CONTEXTS: Table<Context> = Table::new(&SLOTS);

impl ContextHandle {
    const INVALID: Self = Self(0);
    pub const DEFAULT: Self = Self(1);

    #[inline(always)]
    fn created(self) -> Result<&'static Context> {
        // SAFETY: a program may not destroy a context that another of its threads is using.
        unsafe { CONTEXTS.get(self.0) }.ok_or_else(|| self.unknown())
    }

    #[cold]
    #[inline(never)]
    fn unknown(self) -> Error {
        runtime::current().err().unwrap_or_else(|| match self {
            Self::INVALID => error!(Argument, "the context is SHMEM_CTX_INVALID"),
            _ => error!(Argument, "{:#x} is not a context, or has been destroyed", self.0),
        })
    }

    /// For routines that allow `SHMEM_CTX_INVALID`.
    #[inline(always)]
    pub fn check(self) -> Result<()> {
        if self == Self::INVALID || self == Self::DEFAULT { Ok(()) } else { self.created().map(drop) }
    }

    /// The rank that is `pe` on this context. For the default one the engine checks the range.
    #[inline(always)]
    pub fn find_rank(self, pe: c_int) -> Option<usize> {
        // SAFETY: as for `created`.
        if self == Self::DEFAULT { Some(pe as usize) } else { unsafe { CONTEXTS.get(self.0) }?.group.rank(pe as usize) }
    }

    /// The same, or why there is none.
    #[inline]
    pub fn rank(self, pe: c_int) -> Result<usize> {
        self.find_rank(pe).map_or_else(|| Err(rma::out_of_range(pe as usize, self.created()?.group.size())), Ok)
    }
}

pub unsafe fn create(team: TeamHandle, options: c_long, place: *mut ContextHandle) -> Result<c_int> {
    let group = team.team_if_valid()?.map(|team| team.group());
    let known = options & !(CTX_SERIALIZED | CTX_PRIVATE | CTX_NOSTORE) == 0;
    let handle = group.filter(|_| known).and_then(|group| CONTEXTS.insert(Context { team, group }));
    if let Some(mut contexts) = team.contexts() {
        contexts.extend(handle);
    }
    // SAFETY: the caller vouches for the place.
    unsafe { output(place, handle.map_or(ContextHandle::INVALID, ContextHandle)) }.map(|()| handle.is_none().into())
}

pub unsafe fn destroy(context: ContextHandle) -> Result<()> {
    if context == ContextHandle::DEFAULT {
        return Err(error!(Argument, "the default context cannot be destroyed"));
    } else if context != ContextHandle::INVALID {
        if let Some(mut contexts) = context.created()?.team.contexts() {
            contexts.remove(&context.0);
        }
        // SAFETY: as for `created`.
        unsafe { forget([context.0]) };
    }
    Ok(())
}

/// Completes and ends contexts, none of which may be in use.
pub unsafe fn forget(handles: impl IntoIterator<Item = usize>) {
    rma::quiet();
    // SAFETY: as the caller promises.
    handles.into_iter().for_each(|handle| drop(unsafe { CONTEXTS.remove(handle) }));
}

/// Ends all contexts, none of which may be in use.
pub unsafe fn close() {
    // SAFETY: as the caller promises.
    unsafe { CONTEXTS.clear() }
}

pub unsafe fn get_team(context: ContextHandle, place: *mut TeamHandle) -> Result<c_int> {
    let team = match context {
        ContextHandle::INVALID => TeamHandle::INVALID,
        ContextHandle::DEFAULT => TeamHandle::WORLD,
        _ => context.created()?.team,
    };
    // SAFETY: the caller vouches for the place.
    unsafe { output(place, team) }.map(|()| (team == TeamHandle::INVALID).into())
}

pub unsafe fn quiet_pes(context: ContextHandle, pes: *const c_int, count: usize) -> Result<()> {
    if context == ContextHandle::INVALID {
        return Ok(());
    }
    context.check().and(present(pes, count, "target_pes"))?;
    let ranks = runtime::current()?.job.ranks();
    for index in 0..count {
        // SAFETY: the caller vouches for `count` numbers.
        let rank = context.rank(unsafe { *pes.add(index) })?;
        if rank >= ranks {
            return Err(rma::out_of_range(rank, ranks));
        }
    }
    rma::quiet();
    Ok(())
}

//! The engine's one state in a process, and its counted start and end.
#![allow(unsafe_code)]

use crate::collective::{Call, Scratch, Team};
use crate::error::Context;
use crate::heap::{Heap, OwnHeap};
use crate::job::{self, Job, State};
use crate::memory::{self, Memory, Needs};
use crate::message::Post;
use crate::os::process;
use crate::{Result, lock, rma};
use bytesize::ByteSize;
use std::sync::{Mutex, OnceLock};

/// Everything that a front needs.
pub struct Runtime {
    /// This process's place in the job.
    pub job: &'static Job,
    /// The job's memory.
    pub memory: &'static Memory,
    /// The team of all ranks.
    pub world: &'static Team,
    /// The team of the ranks that share memory with this one, which is all of them. It meets apart from the world.
    pub node: &'static Team,
    /// The symmetric heap.
    pub heap: Heap,
    /// The heap from which this rank allocates by itself.
    pub own_heap: OwnHeap,
}

impl Runtime {
    /// One line on how this rank is set up.
    pub fn describe(&self) -> String {
        let Memory { heap_size, heap, statics, mailboxes, .. } = self.memory;
        let [heap_size, statics] = [*heap_size, statics.len()].map(|bytes| ByteSize(bytes as u64));
        format!(
            "process {}; a heap of up to {heap_size} at {:#x}; {statics} of static data, {}; waits {}",
            std::process::id(),
            heap.start(self.job.rank()),
            if mailboxes.is_some() { "reached through a helper thread" } else { "mapped" },
            if self.job.is_crowded() { "yield at once, as CPUs are shared" } else { "spin first" },
        )
    }
}

/// Mappings last as long as the process, so that starting again is cheap and no pointer into them dangles.
static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();

/// Calls to [`enter`] that have had no [`leave`].
static USERS: Mutex<usize> = Mutex::new(0);

/// What keeps this rank running: those users, which count as one, and each [`attach`] that has had no [`detach`].
/// Unlike `USERS`, it is not locked during a barrier.
static HOLDS: Mutex<usize> = Mutex::new(0);

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

extern "C" fn after_fork_in_child() {
    memory::set_reachable(0);
}

fn start(statics: bool) -> Result<Runtime> {
    let job = Job::join()?;
    let (team, scratch) = Scratch::needs(job.ranks());
    let memory = leak(Memory::map(job, &Needs { statics, teams: 2 * team, scratch, mailbox: rma::MAILBOX })?);
    rma::install(job, memory)?;
    // SAFETY: the handler makes one atomic store.
    unsafe { process::on_fork(None, None, Some(after_fork_in_child)) }.cannot("prepare for fork")?;
    let scratch = Scratch::install(job, memory.scratch);
    let [world, node] = [0, team].map(|offset| leak(Team::world(scratch, memory.teams + offset)));
    Ok(Runtime { job, memory, world, node, heap: Heap::new(world, memory), own_heap: OwnHeap::new(memory, job.rank()) })
}

/// Collective the first time.
fn started(statics: bool) -> Result<&'static Runtime> {
    if job::is_forked() {
        return Err(job::not_running());
    }
    RUNTIME.get_or_init(|| start(statics)).as_ref().map_err(Clone::clone)
}

fn hold(job: &Job) {
    let mut holds = lock(&HOLDS);
    if *holds == 0 {
        job.board.advance(job.rank(), State::Finished, State::Running);
        memory::set_reachable(job.ranks());
    }
    *holds += 1;
}

fn release(job: &Job) {
    let mut holds = lock(&HOLDS);
    *holds -= 1;
    if *holds == 0 {
        job.board.advance(job.rank(), State::Running, State::Finished);
        Post::started().inspect(|post| post.settle());
        memory::set_reachable(0);
    }
}

fn open_post(job: &'static Job) -> Result<()> {
    let _one_at_a_time = lock(&HOLDS);
    Post::open(job).map(drop)
}

/// Starts the engine, or counts one more user of it. Collective when it starts. The first call in a process
/// decides whether the executable's variables are symmetric.
pub fn enter(statics: bool) -> Result<&'static Runtime> {
    let runtime = started(statics)?;
    let mut users = lock(&USERS);
    if *users == 0 {
        runtime.heap.open()?;
        hold(runtime.job);
        runtime.world.barrier(Call::Initialize)?;
    }
    *users += 1;
    Ok(runtime)
}

/// The runtime, between the first [`enter`] and the last [`leave`], or while anything is attached.
#[inline]
pub fn current() -> Result<&'static Runtime> {
    match RUNTIME.get() {
        Some(Ok(runtime)) if memory::is_reachable() => Ok(runtime),
        _ => Err(job::not_running()),
    }
}

/// Whether [`current`] would succeed.
pub fn is_running() -> bool {
    memory::is_reachable()
}

/// Undoes one [`enter`], after a barrier. The last one frees the heap.
///
/// # Safety
/// After the last one, nothing may use a block of the heap.
pub unsafe fn leave() -> Result<()> {
    let runtime = current()?;
    let mut users = lock(&USERS);
    let is_last = users.checked_sub(1).ok_or_else(job::not_running)? == 0;
    drop(runtime.world.strict_exchange(if is_last { Call::Finalize } else { Call::Barrier }, 0)?);
    *users -= 1;
    if is_last {
        release(runtime.job);
        // SAFETY: every rank has made the caller's promise.
        unsafe { runtime.heap.close() }?;
    }
    Ok(())
}

/// Like [`enter`], and starts messages too.
pub fn enter_messages() -> Result<&'static Runtime> {
    let runtime = enter(memory::wants_statics())?;
    open_post(runtime.job).map(|()| runtime)
}

/// Undoes one [`enter_messages`], once what has been sent has arrived.
///
/// # Safety
/// As for [`leave`].
pub unsafe fn leave_messages() -> Result<()> {
    let world = current()?.world;
    Post::current().close(|| world.barrier(Call::Finalize))?;
    // SAFETY: as the caller promises.
    unsafe { leave() }
}

/// Starts messages for a user that ranks need not have in equal numbers. It is collective only if the engine has never
/// started in this process. The symmetric heap and the world's team are not for such a user.
pub fn attach() -> Result<&'static Runtime> {
    let runtime = started(memory::wants_statics())?;
    open_post(runtime.job)?;
    hold(runtime.job);
    Ok(runtime)
}

/// Undoes one [`attach`]. Not collective. The last user waits until no running rank needs this one for a transfer.
pub fn detach() {
    Job::current().inspect(|job| release(job));
}

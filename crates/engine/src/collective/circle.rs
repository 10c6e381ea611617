//! Ranks that exchange messages, in a context of their own.

use super::dense::with_dense;
use super::plan::Plan;
use super::{Call, Fold, Offer, Schedule, Scratch, Spacing, Team};
use crate::Result;
use crate::datatype::Buffer;
use crate::job::{Job, Tie};
use crate::message::{Context, Delivery, Label, MAX_TAG, Mode, Post, Purpose, Request};
use crate::reduce::Reducer;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// Tags from here on are those of schedules that are kept, so that the others cannot come round to them.
pub const KEPT: u32 = 1 << 31;

/// How many circles with this rank as their first member have a team, and the most that may. A team's stages can take
/// a quarter of a megabyte for each member, and a program may have tens of thousands of circles.
static LED: AtomicUsize = AtomicUsize::new(0);
const MOST_LED: usize = 64;

/// Any ranks in any order, as one of them sees them; or another group, as seen from outside. It takes no shared
/// memory until a collective is faster with some.
pub struct Circle {
    post: &'static Post,
    context: Context,
    me: usize,
    peers: Arc<[u32]>,
    is_inside: bool,
    /// To the jobs of the peers that are guests.
    ties: Vec<Tie>,
    /// How many collectives have been planned. Atomic only so that a program which breaks the rule on threads stays
    /// memory-safe.
    planned: AtomicU32,
    team: OnceLock<Option<Box<Team>>>,
}

impl Circle {
    /// From this length of block on, messages win over a team's stages by their single copy.
    pub const TEAM_BLOCK: usize = 512 << 10;

    /// `peers` are the ranks of those who are addressed, and `me` is this rank's number in its own group. Groups that
    /// have a member in common need different contexts. Messages must have been started.
    pub fn new(context: Context, me: usize, peers: Arc<[u32]>) -> Self {
        let is_inside = peers.get(me).map(|&rank| rank as usize) == Job::current().map(Job::rank);
        let ties = Job::current().map(|job| job.ties(&peers)).unwrap_or_default();
        Self {
            post: Post::current(),
            context,
            me,
            peers,
            is_inside,
            ties,
            planned: AtomicU32::new(0),
            team: OnceLock::new(),
        }
    }

    /// Where its messages go through.
    #[inline(always)]
    pub fn post(&self) -> &'static Post {
        self.post
    }

    /// What keeps its messages apart.
    #[inline(always)]
    pub fn context(&self) -> Context {
        self.context
    }

    /// This rank's number in its own group.
    #[inline(always)]
    pub fn me(&self) -> usize {
        self.me
    }

    /// The same, if that is the group which is addressed.
    #[inline(always)]
    pub fn own(&self) -> Option<usize> {
        self.is_inside.then_some(self.me)
    }

    /// The ranks of those who are addressed.
    #[inline(always)]
    pub fn peers(&self) -> &Arc<[u32]> {
        &self.peers
    }

    /// How many they are.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.peers.len()
    }

    /// The pattern for the program's messages from `source` with `tag`, or from any and with any.
    #[inline(always)]
    pub fn pattern(&self, source: Option<usize>, tag: Option<u32>) -> Label {
        Label::new(self.context, Purpose::Program, source, tag)
    }

    /// Starts to send one of the program's messages to `member`. `None` if that is complete already.
    ///
    /// # Safety
    /// As for [`Post::start_send`].
    #[inline(always)]
    pub unsafe fn start_send(&self, member: usize, tag: u32, buffer: &Buffer, mode: Mode) -> Option<Request> {
        // SAFETY: as the caller promises.
        unsafe { self.post.start_send(self.peers[member], self.pattern(Some(self.me), Some(tag)), buffer, mode) }
    }

    /// Starts to receive one.
    ///
    /// # Safety
    /// As for [`Post::start_receive`].
    #[inline(always)]
    pub unsafe fn start_receive(&self, source: Option<usize>, tag: Option<u32>, buffer: Buffer) -> Request {
        // SAFETY: as the caller promises.
        unsafe { self.post.start_receive(source.map(|member| self.peers[member]), self.pattern(source, tag), buffer) }
    }

    /// Receives one, and waits for that.
    ///
    /// # Safety
    /// As for [`Post::start_receive`].
    #[inline(always)]
    pub unsafe fn receive(&self, source: Option<usize>, tag: Option<u32>, buffer: Buffer) -> Delivery {
        // SAFETY: as the caller promises.
        unsafe { self.post.receive(source.map(|member| self.peers[member]), self.pattern(source, tag), buffer) }
    }

    /// Sends `bytes` to `member`, where no receive of the program's can match them.
    pub fn send_private(&self, member: usize, tag: u32, bytes: &[u8]) {
        let label = Label::new(self.context, Purpose::Private, Some(self.me), Some(tag));
        let (buffer, mode) = (Buffer::dense(bytes.as_ptr().cast_mut(), bytes.len()), Mode::BLOCKING);
        // SAFETY: the bytes are borrowed until the send is over.
        if let Some(request) = unsafe { self.post.start_send(self.peers[member], label, &buffer, mode) } {
            self.post.wait(request);
        }
    }

    /// Receives what `member` has given to [`Circle::send_private`].
    pub fn receive_private(&self, member: usize, tag: u32) -> Vec<u8> {
        let pattern = Label::new(self.context, Purpose::Private, Some(member), Some(tag));
        let (claim, delivery) = self.post.wait_for(|| self.post.claim(pattern));
        let mut bytes = vec![0; delivery.len];
        // SAFETY: the vector outlives the receive.
        self.post.wait(unsafe { self.post.receive_claimed(claim, Buffer::dense(bytes.as_mut_ptr(), bytes.len())) });
        bytes
    }

    /// From here on, a failure of its members' jobs is no reason to end this one.
    pub fn untie(&self) {
        self.ties.iter().for_each(Tie::slacken);
    }

    /// A last barrier, which does without members that have finished. A member may fail as soon as it has left, and
    /// this job ends only if one fails before.
    pub fn part(&self) {
        let (post, size, nothing) = (self.post, self.size(), Buffer::dense(std::ptr::null_mut(), 0));
        let label = |member| Label::new(self.context, Purpose::Private, Some(member), Some(MAX_TAG - 1));
        let swap = |to: Range<usize>, from: Range<usize>| {
            // SAFETY: there are no buffers.
            let receive =
                |member| unsafe { post.start_receive(Some(self.peers[member]), label(member), nothing.clone()) };
            // SAFETY: likewise.
            let send =
                |member| unsafe { post.start_send(self.peers[member], label(self.me), &nothing, Mode::BLOCKING) };
            let mut requests: Vec<_> = from.map(|member| (receive(member), member)).collect();
            requests.extend(to.filter_map(|member| Some((send(member)?, member))));
            requests
                .into_iter()
                .for_each(|(request, member)| post.wait_while_running(request, self.peers[member] as usize));
        };
        self.untie();
        if !self.is_inside {
            return swap(0..size, 0..size);
        }
        for distance in (0..).map(|power| 1 << power).take_while(|&distance| distance < size) {
            let (to, from) = ((self.me + distance) % size, (self.me + size - distance) % size);
            swap(to..to + 1, from..from + 1);
        }
    }

    /// Starts to add a collective to `schedule`. All members must plan theirs in the same order, but may run them in any.
    /// `is_kept` says that it may be run long after the next ones.
    pub fn plan<'a>(&'a self, schedule: &'a mut Schedule, is_kept: bool) -> Plan<'a> {
        let serial = self.planned.load(Relaxed);
        self.planned.store((serial + 1) % (KEPT - 1), Relaxed);
        Plan { circle: self, tag: if is_kept { KEPT + serial } else { serial }, schedule }
    }

    /// Plans a collective and runs it to its end.
    ///
    /// # Safety
    /// As for [`Schedule::perform`].
    #[inline(never)]
    pub unsafe fn perform(&self, collective: impl FnOnce(&mut Plan)) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { Schedule::perform(|schedule| collective(&mut self.plan(schedule, false))) }
    }

    /// Collective the first time. The members' team, unless there is no room for one.
    #[inline(always)]
    fn team(&self) -> Option<&Team> {
        self.team.get().unwrap_or_else(|| self.form_team()).as_deref()
    }

    #[cold]
    fn form_team(&self) -> &Option<Box<Team>> {
        let may_lead = self.me == 0 && LED.load(Relaxed) < MOST_LED;
        let team = (self.is_inside && self.size() > 1 && self.ties.is_empty())
            .then(|| self.team_if(may_lead).ok().map(Box::new))
            .flatten();
        LED.fetch_add(usize::from(may_lead && team.is_some()), Relaxed);
        self.team.get_or_init(|| team)
    }

    /// Collective. Makes a team of the members, of which this rank must be one. It fails on all or on none.
    pub fn new_team(&self) -> Result<Team> {
        self.team_if(self.me == 0)
    }

    /// `leads` is true for the first member if it agrees.
    fn team_if(&self, leads: bool) -> Result<Team> {
        let scratch = Scratch::current().ok_or_else(crate::job::not_running)?;
        let mut offer = if leads { scratch.offer(self.size()) } else { Offer::NO_ROOM }.0;
        let buffer = Buffer::dense((&raw mut offer).cast(), size_of::<u64>());
        // SAFETY: the word outlives the broadcast.
        unsafe { self.perform(|plan| plan.broadcast(&buffer, 0)) }?;
        Team::of_list(scratch, &self.peers, self.me, Offer(offer))
    }

    /// Waits for all members, or for all of the other group.
    #[inline(always)]
    pub fn barrier(&self) -> Result<()> {
        match self.team() {
            Some(team) => team.barrier(Call::Barrier),
            // SAFETY: it has no buffers.
            None => unsafe { self.perform(|plan| plan.barrier()) },
        }
    }

    /// Copies the buffer of `root` to those of the others.
    ///
    /// # Safety
    /// The buffer must be valid.
    #[inline(always)]
    pub unsafe fn broadcast(&self, buffer: &Buffer, root: usize) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            // In a team the root waits for the others, which pays only if that saves the tree's steps.
            match (buffer.len > 1 << 10 && self.size() > 2).then(|| self.team()).flatten() {
                Some(team) => with_dense(buffer, buffer, |to, _| {
                    team.run(team.broadcast(to, to, buffer.len, root)).map(|()| root != self.me)
                }),
                None => self.perform(|plan| plan.broadcast(buffer, root)),
            }
        }
    }

    /// Folds every member's `from` into the `to` of all.
    ///
    /// # Safety
    /// The buffers must be valid, of one length, and the same or apart.
    #[inline(always)]
    pub unsafe fn reduce(&self, to: &Buffer, from: &Buffer, reducer: &Reducer) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            if let Reducer::Kernel(kernel) = *reducer
                && kernel.size.is_power_of_two()
                && let Some(team) = self.team()
            {
                let count = from.len >> kernel.size.trailing_zeros();
                return with_dense(to, from, |to, from| {
                    team.run(team.reduce(to, from, count, kernel, Fold::All)).map(|()| true)
                });
            }
            self.perform(|plan| plan.reduce(to, from, None, reducer))
        }
    }

    /// Gives every member the `from` of all, one after another in `to`. Without a `from`, each has its own there already.
    ///
    /// # Safety
    /// The buffers must be valid and apart, and `to` as long as all members' `from`.
    #[inline(always)]
    pub unsafe fn collect(&self, to: &Buffer, from: Option<&Buffer>, len: usize) -> Result<()> {
        let own = |all: *mut u8| all.wrapping_add(self.me * len);
        // SAFETY: as the caller promises.
        unsafe {
            with_dense(to, from.unwrap_or(to), |to, source| {
                let from = if from.is_some() { source } else { own(to) };
                match (len < Self::TEAM_BLOCK).then(|| self.team()).flatten() {
                    Some(team) => team.run(team.collect(to, from, |_| len)),
                    None => self.perform(|plan| {
                        let to = Buffer::dense(to, len * self.size());
                        plan.collect(&Buffer::dense(from, len), |member| to.part(member * len..(member + 1) * len));
                    }),
                }
                .map(|()| true)
            })
        }
    }

    /// Sends each member its block of `len` bytes of `from`, and gets its block for this one in `to`.
    ///
    /// # Safety
    /// The buffers must be valid, the same or apart, and hold a block for each member.
    #[inline(always)]
    pub unsafe fn all_to_all(&self, to: &Buffer, from: &Buffer, len: usize) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            with_dense(to, from, |to, from| {
                match (len < Self::TEAM_BLOCK).then(|| self.team()).flatten() {
                    Some(team) => team.run(team.all_to_all(to, from, len, Spacing::DENSE)),
                    None => self.perform(|plan| {
                        let [to, from] = [to, from].map(|start| Buffer::dense(start, len * self.size()));
                        let from = if from.start == to.start { plan.schedule.snapshot(&from) } else { from };
                        let bytes_of = |member| member * len..(member + 1) * len;
                        plan.exchange(
                            |member| Some(from.part(bytes_of(member))),
                            |member| Some(to.part(bytes_of(member))),
                        );
                    }),
                }
                .map(|()| true)
            })
        }
    }

    /// [`Circle::broadcast`] on plain bytes.
    pub fn broadcast_bytes(&self, bytes: &mut [u8], root: usize) -> Result<()> {
        // SAFETY: the bytes are borrowed until the end.
        unsafe { self.broadcast(&Buffer::dense(bytes.as_mut_ptr(), bytes.len()), root) }
    }

    /// [`Circle::collect`] on plain bytes.
    pub fn collect_bytes(&self, all: &mut [u8], own: &[u8]) -> Result<()> {
        assert_eq!(all.len(), own.len() * self.size());
        let from = Buffer::dense(own.as_ptr().cast_mut(), own.len());
        // SAFETY: the bytes are borrowed until the end.
        unsafe { self.collect(&Buffer::dense(all.as_mut_ptr(), all.len()), Some(&from), own.len()) }
    }
}

impl Drop for Circle {
    fn drop(&mut self) {
        if self.me == 0 && self.team.get().is_some_and(Option::is_some) {
            LED.fetch_sub(1, Relaxed);
        }
    }
}

//! Partitioned transfers.
//!
//! The two requests are matched as they are made, by a [`Plan`] that the sender sends in the twin of the
//! communicator's context. From then on each of the sender's partitions is a message, in a context that the pair has
//! to itself, with its number as the tag. So the receiver can post a receive for each, straight into its buffer.

use super::object::{Activity, OBJECTS, Object};
use super::{Request, from_nobody};
use crate::abi::{self, Array, Handle, HandlePlace, Status, StatusPlace};
use crate::comm::{Comm, talk};
use crate::engine::collective::Circle;
use crate::engine::copy::Flow;
use crate::engine::datatype::Buffer;
use crate::engine::message::{self, Context, Mode, Post};
use crate::{Result, datatype, lock, natural, point};
use std::ffi::c_int;
use std::ops::Range;
use std::sync::{Arc, Mutex};

const UNATTENDED: Mode = Mode { is_synchronous: false, is_attended: false };

/// How the sender cuts up its data.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Plan {
    context: u64,
    partitions: usize,
    /// Packed bytes in each.
    len: usize,
}

/// One of the sender's partitions, at either end.
enum Part {
    /// Not yet marked as ready.
    Held,
    Moving(message::Request),
    /// It ends within one of the receiver's elements, so it goes there through a packed copy.
    Detoured(message::Request, Box<[u8]>),
    Over,
}

#[derive(Default)]
struct State {
    /// With the circle that the partitions go through. A receiver has none until the sender's has come.
    plan: Option<(Plan, Circle)>,
    is_active: bool,
    parts: Vec<Part>,
    /// How many of the first parts are known to be over.
    over: usize,
}

pub struct Partitioned {
    is_send: bool,
    /// `None` for `MPI_PROC_NULL`.
    peer: Option<usize>,
    tag: u32,
    partitions: usize,
    buffer: Buffer,
    /// Of an element.
    size: usize,
    extent: isize,
    state: Mutex<State>,
}

// SAFETY: the buffer is only an address of the program's, which any thread may use.
unsafe impl Sync for Partitioned {}

fn circle(comm: &Comm, context: Context) -> Circle {
    Circle::new(context, comm.rank(), comm.circle.peers().clone())
}

/// `MPI_Psend_init` or `MPI_Precv_init`.
pub fn init(
    is_send: bool,
    (buf, partitions, count, datatype): (*const u8, c_int, i64, Handle),
    (peer, tag): (c_int, c_int),
    comm: &Arc<Comm>,
    place: HandlePlace,
) -> Result<()> {
    let peer = point::member(peer, if is_send { "dest" } else { "source" }, comm)?;
    let (tag, partitions, elements) = (talk::tag(tag)?, natural(partitions, "partitions")?, datatype::get(datatype)?);
    let len = elements.packed_size(count, "buf")?;
    let buffer = elements.buffer(buf, count.saturating_mul(partitions as i64), "buf")?;
    let (size, extent, state) = (elements.size(), elements.extent() as isize, Mutex::default());
    let transfer = Arc::new(Partitioned { is_send, peer, tag, partitions, buffer, size, extent, state });
    place.set(OBJECTS.insert(Object::of_partitioned(comm.handle, transfer.clone()))?);

    let (comm, twin) = (comm.clone(), circle(comm, comm.circle.context().twin()));
    let mut plan = Plan::default();
    if is_send {
        plan = Plan { context: Context::fresh().to_word(), partitions, len };
    }
    let adopt = move |plan: Plan| transfer.adopt(plan, circle(&comm, Context::from_word(plan.context)));
    if is_send || peer.is_none() {
        adopt(plan);
    }
    let Some(peer) = peer else { return Ok(()) };
    // This outlasts a request that is freed, so that later ones still match in order.
    Activity::spawn(async move {
        let room = Buffer::dense((&raw mut plan).cast(), size_of::<Plan>());
        // SAFETY: the plan is pinned in this task until its transfer is over, and any bytes are a plan.
        let started = unsafe {
            match is_send {
                true => twin.start_send(peer, tag, &room, UNATTENDED),
                false => Some(twin.start_receive(Some(peer), Some(tag), room)),
            }
        };
        if let Some(request) = started {
            twin.post().completion(request).await;
        }
        if !is_send {
            adopt(plan);
        }
        Ok(Status::empty())
    });
    Ok(())
}

impl Partitioned {
    fn adopt(&self, plan: Plan, circle: Circle) {
        let mut state = lock(&self.state);
        state.plan = Some((plan, circle));
        self.lay_out(&mut state);
    }

    /// The packed bytes of the buffer that belong to one of the sender's partitions.
    fn bytes(&self, plan: &Plan, index: usize) -> Range<usize> {
        let [start, end] = [index, index + 1].map(|index| self.buffer.len.min(index * plan.len));
        start..end
    }

    /// `None` unless they are whole elements, or dense.
    fn slice(&self, bytes: Range<usize>) -> Option<Buffer> {
        if self.buffer.layout.is_none() || bytes.is_empty() {
            return Some(self.buffer.part(bytes));
        }
        let start = self.buffer.start.wrapping_offset((bytes.start / self.size) as isize * self.extent);
        let is_whole = bytes.start.is_multiple_of(self.size) && bytes.end.is_multiple_of(self.size);
        is_whole.then(|| Buffer { start, len: bytes.len(), layout: self.buffer.layout.clone() })
    }

    /// Begins a round, if the request is active and has its plan.
    fn lay_out(&self, state: &mut State) {
        let State { plan: Some((plan, circle)), is_active: true, parts, .. } = state else { return };
        parts.extend((0..plan.partitions).map(|index| {
            if self.is_send {
                return Part::Held;
            }
            // SAFETY: the program vouches for its buffer, and a part keeps its copy until the receive is over.
            let receive = |buffer| unsafe { circle.start_receive(self.peer, Some(index as u32), buffer) };
            let bytes = self.bytes(plan, index);
            self.slice(bytes.clone()).map(receive).map(Part::Moving).unwrap_or_else(|| {
                let mut copy = vec![0; bytes.len()].into_boxed_slice();
                Part::Detoured(receive(Buffer::dense(copy.as_mut_ptr(), copy.len())), copy)
            })
        }));
    }

    pub fn start(self: &Arc<Self>) -> Activity {
        let mut state = lock(&self.state);
        state.is_active = true;
        self.lay_out(&mut state);
        Activity::Partitioned(self.clone())
    }

    /// Makes no progress.
    fn is_part_over(&self, plan: &Plan, parts: &mut [Part], index: usize) -> bool {
        match &parts[index] {
            Part::Held => return false,
            Part::Moving(request) | Part::Detoured(request, _) if Post::current().take(*request).is_none() => {
                return false;
            }
            // SAFETY: the program vouches for its buffer, within which the bytes lie.
            Part::Detoured(_, copy) => unsafe {
                self.buffer.write(self.bytes(plan, index).start, copy.as_ptr(), copy.len(), Flow::Local);
            },
            Part::Moving(_) | Part::Over => {}
        }
        parts[index] = Part::Over;
        true
    }

    pub fn is_over(&self) -> bool {
        let State { plan: Some((plan, _)), parts, over, .. } = &mut *lock(&self.state) else { return false };
        while *over < parts.len() && self.is_part_over(plan, parts, *over) {
            *over += 1;
        }
        *over == parts.len()
    }

    /// See [`Activity::conclude`].
    #[inline(never)]
    pub fn conclude(&self, last: bool, status: StatusPlace) -> Result<()> {
        Post::current().wait_for(|| self.is_over().then_some(()));
        let mut state = lock(&self.state);
        let sent = state.plan.as_ref().map_or(0, |(plan, _)| plan.partitions * plan.len);
        if last {
            (state.is_active, state.over) = (false, 0);
            state.parts.clear();
        }
        status.set(match self.peer {
            _ if self.is_send => Status::empty(),
            None => from_nobody(),
            Some(peer) => {
                let (source, tag) = (peer as c_int, self.tag as c_int);
                Status { source, tag, bytes: sent.min(self.buffer.len), is_cancelled: false }
            }
        });
        // MPICH does, and programs look.
        status.set_error(0);
        Ok(message::fits(sent, self.buffer.len)?)
    }

    fn index(&self, partition: c_int, name: &str) -> Result<usize> {
        let index = Some(partition as usize).filter(|&index| index < self.partitions);
        index.ok_or_else(|| error!(ERR_ARG, "{name} is {partition}, and request has {} partitions", self.partitions))
    }

    /// Marks all or none. No index may come twice.
    fn mark(&self, indices: impl Iterator<Item = usize> + Clone) -> Result<()> {
        let (mut state, mut is_any_moving) = (lock(&self.state), false);
        let State { plan: Some((plan, circle)), is_active: true, parts, .. } = &mut *state else {
            return Err(error!(ERR_REQUEST, "request is not active"));
        };
        if let Some(index) = indices.clone().find(|&index| !matches!(parts[index], Part::Held)) {
            return Err(error!(ERR_ARG, "partition {index} has been marked as ready already"));
        }
        for index in indices {
            let buffer = self.slice(self.bytes(plan, index)).expect("the sender's partitions are whole elements");
            // SAFETY: the program vouches for its buffer.
            let started =
                self.peer.and_then(|peer| unsafe { circle.start_send(peer, index as u32, &buffer, UNATTENDED) });
            is_any_moving |= started.is_some();
            parts[index] = started.map_or(Part::Over, Part::Moving);
        }
        drop(state);
        // The program may not call again for long, and earlier partitions may be waiting for room or for our help.
        if is_any_moving {
            Post::current().progress();
        }
        Post::current().wake_threads();
        Ok(())
    }

    /// Makes no progress.
    fn has_arrived(&self, index: usize) -> bool {
        let State { plan, is_active: true, parts, .. } = &mut *lock(&self.state) else { return true };
        let Some((plan, _)) = plan else { return false };
        // Empty partitions still arrive one by one, so they are measured as if they had a length.
        let (ours, theirs) = match self.buffer.len / self.partitions {
            ours if ours > 0 && plan.len > 0 => (ours, plan.len),
            _ => (plan.partitions, self.partitions),
        };
        let end = ((index + 1) * ours).div_ceil(theirs).min(parts.len());
        (index * ours / theirs..end).all(|part| self.is_part_over(plan, parts, part))
    }
}

/// Does `work` on the partitioned send or receive that `handle` names.
fn with<T>(handle: Handle, is_send: bool, work: impl FnOnce(&Partitioned) -> Result<T>) -> Result<T> {
    let wrong = || error!(ERR_REQUEST, "request is not a partitioned {}", if is_send { "send" } else { "receive" });
    let Request::Object(object) = Request::get(handle, "request")? else { return Err(wrong()) };
    // Once the last partition is marked, another thread may complete the request and free it.
    let (transfer, owner) =
        (object.partitioned().filter(|transfer| transfer.is_send == is_send).cloned(), object.owner);
    transfer.ok_or_else(wrong).and_then(|transfer| work(&transfer)).map_err(|error| error.on(owner))
}

pub fn mark_one(partition: c_int, request: Handle) -> Result<()> {
    with(request, true, |send| send.mark(std::iter::once(send.index(partition, "partition")?)))
}

pub fn mark_range(low: c_int, high: c_int, request: Handle) -> Result<()> {
    with(request, true, |send| match i64::from(high) - i64::from(low) {
        -1 => send.mark(0..0),
        ..-1 => Err(error!(ERR_ARG, "partition_low ({low}) is above partition_high ({high})")),
        _ => send.mark(send.index(low, "partition_low")?..=send.index(high, "partition_high")?),
    })
}

pub fn mark_list(length: c_int, partitions: Array<c_int>, request: Handle) -> Result<()> {
    with(request, true, |send| {
        let partitions = partitions.read(natural(length, "length")?)?;
        let indices = partitions.iter().map(|&one| send.index(one, "an element of array_of_partitions"));
        let mut indices = indices.collect::<Result<Vec<_>>>()?;
        indices.sort_unstable();
        match indices.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(error!(ERR_ARG, "array_of_partitions has partition {} twice", pair[0])),
            None => send.mark(indices.into_iter()),
        }
    })
}

pub fn has_arrived(request: Handle, partition: c_int) -> Result<bool> {
    if abi::REQUEST_NULL.is(request) {
        return Ok(true);
    }
    with(request, false, |receive| {
        let index = receive.index(partition, "partition")?;
        Ok(Post::current().test(|| receive.has_arrived(index).then_some(())).is_some())
    })
}

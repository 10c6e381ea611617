//! Chooses a copy method by timing real copies.
//!
//! The fastest differs severalfold with the CPU model and with how far apart two ranks' cores are. A virtual
//! machine hides that distance and changes it at will, so the methods are tried again now and then.

use super::x86::Method;
use super::{Contest, Flow, UNCACHED};
use std::cell::RefCell;
use std::time::Instant;

/// Shorter copies are over before the other methods have started.
const SMALLEST: usize = 2 << 10;
/// From this length on, a copy pushes its own lines out of a core's cache, whatever the method.
const SPILLING: usize = 1 << 20;
const CLASSES: usize = (UNCACHED / SMALLEST).ilog2() as usize + 1;

const METHODS: [Method; 3] = [Method::String, Method::Vector, Method::Streaming];

/// What a method's time is multiplied by. The clock misses what it costs a reader to find the data further away:
/// streamed lines are in memory, and on some CPUs so are those of a string copy.
fn handicap(method: Method, flow: Flow, whole: usize) -> f32 {
    match (method, flow) {
        _ if whole >= UNCACHED => 1.0,
        (Method::String, _) if whole >= SPILLING => 1.1,
        (Method::Streaming, _) | (Method::String, Flow::Out | Flow::Followed) => 1.5,
        (Method::String, _) => 1.25,
        _ => 1.0,
    }
}

type Class = RefCell<Contest<{ METHODS.len() }, 3>>;

thread_local! {
    /// By flow that is left to us, and by power of two in size.
    static KNOWN: [[Class; CLASSES]; 4] = const { [const { [const { RefCell::new(Contest::NEW) }; CLASSES] }; 4] };
}

/// See [`super::in_parts`].
pub fn in_parts(whole: usize, flow: Flow, copy: impl Fn(Flow)) {
    if !(SPILLING..UNCACHED).contains(&whole) {
        return copy(flow);
    }
    // A part's speed then depends on where the last whole copy left the lines, so only whole ones can be compared.
    with_best(whole, whole, flow, |method| {
        copy(match method {
            Method::Vector => Flow::Plain,
            Method::String => Flow::String,
            Method::Streaming => Flow::Streamed,
        });
    });
}

/// Calls `copy` once, with the method to use for `len` bytes of a copy of `whole`.
#[inline(always)]
pub fn with_best(len: usize, whole: usize, flow: Flow, copy: impl Fn(Method)) {
    match flow {
        Flow::Streamed => return copy(Method::Streaming),
        Flow::String => return copy(Method::String),
        _ if whole < SMALLEST || matches!(flow, Flow::Plain) => return copy(Method::Vector),
        _ => {}
    }
    KNOWN.with(|known| {
        let class = &known[flow as usize][(whole.min(UNCACHED) / SMALLEST).ilog2() as usize];
        let turn = class.borrow_mut().turn();
        let method = METHODS[turn.method];
        if !turn.is_timed {
            return copy(method);
        }
        // The fences keep earlier stores out of the measurement, and this copy's stores in it.
        let drain = || std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        drain();
        let start = Instant::now();
        copy(method);
        drain();
        class
            .borrow_mut()
            .record(turn.method, start.elapsed().as_nanos() as f32 / len as f32 * handicap(method, flow, whole));
    });
}

//! Chooses a copy method by timing real copies.
//!
//! The fastest differs severalfold with the CPU model and with how far apart two ranks' cores are. A virtual
//! machine hides that distance and changes it at will, so the methods are tried again now and then.

use super::Flow;
use super::x86::Method;
use std::cell::Cell;
use std::time::Instant;

/// Shorter copies are over before the other methods have started.
const SMALLEST: usize = 1 << 10;
/// Copies from this length on are alike, in that the caches cannot hold them.
pub const UNCACHED: usize = 8 << 20;
const CLASSES: usize = (UNCACHED / SMALLEST).ilog2() as usize + 1;

const METHODS: [Method; 3] = [Method::String, Method::Vector, Method::Streaming];
/// Copies per method in a trial. The first pays for the state in which the method before left the caches.
const TRIES: u32 = 3;
const TRIAL: u32 = TRIES * METHODS.len() as u32;
/// Copies before the first trial, and at most between two. The gap grows with each trial.
const SHORTEST_GAP: u32 = 32;
const LONGEST_GAP: u32 = 4096;

/// What is known about copies of one flow and one power of two in size.
#[derive(Clone, Copy)]
struct Class {
    best: Method,
    /// Copies left until the end of the next trial.
    countdown: u32,
    gap: u32,
    /// The best method of the trial under way, and its time per byte.
    leader: (Method, f32),
}

impl Class {
    const NEW: Self = Self::resting(Method::String, SHORTEST_GAP);

    const fn resting(best: Method, gap: u32) -> Self {
        Self { best, countdown: gap + TRIAL, gap, leader: (best, f32::INFINITY) }
    }

    fn on_trial(&self) -> Method {
        METHODS[((TRIAL - self.countdown) / TRIES) as usize]
    }

    fn record(mut self, cost: f32) -> Self {
        let method = self.on_trial();
        if !(TRIAL - self.countdown).is_multiple_of(TRIES) && cost < self.leader.1 {
            self.leader = (method, cost);
        }
        self.countdown -= 1;
        if self.countdown == 0 { Self::resting(self.leader.0, LONGEST_GAP.min(4 * self.gap)) } else { self }
    }
}

/// What a method's time is multiplied by. The clock misses what it costs a reader to find the data further away:
/// streamed lines are in memory, and on some CPUs so are those of a string copy.
fn handicap(method: Method, flow: Flow, whole: usize) -> f32 {
    match (method, flow) {
        _ if whole >= UNCACHED => 1.0,
        (Method::Streaming, _) | (Method::String, Flow::Out | Flow::Followed) => 1.5,
        _ => 1.0,
    }
}

thread_local! {
    static KNOWN: [[Cell<Class>; CLASSES]; 4] = const { [const { [const { Cell::new(Class::NEW) }; CLASSES] }; 4] };
}

/// Calls `copy` once, with the method to use for `len` bytes of a copy of `whole`.
#[inline(always)]
pub fn with_best(len: usize, whole: usize, flow: Flow, copy: impl Fn(Method)) {
    if whole < SMALLEST {
        return copy(Method::Vector);
    }
    KNOWN.with(|known| {
        let cell = &known[flow as usize][(whole.min(UNCACHED) / SMALLEST).ilog2() as usize];
        let class = cell.get();
        if class.countdown > TRIAL {
            cell.set(Class { countdown: class.countdown - 1, ..class });
            return copy(class.best);
        }
        // The fences keep earlier stores out of the measurement, and this copy's stores in it.
        let drain = || std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        drain();
        let start = Instant::now();
        copy(class.on_trial());
        drain();
        cell.set(
            class.record(start.elapsed().as_nanos() as f32 / len as f32 * handicap(class.on_trial(), flow, whole)),
        );
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_trial(mut class: Class, [string, vector, streaming]: [f32; 3]) -> Class {
        class.countdown = TRIAL;
        for _ in 0..TRIAL {
            let time = match class.on_trial() {
                Method::String => string,
                Method::Vector => vector,
                Method::Streaming => streaming,
            };
            class = class.record(time * handicap(class.on_trial(), Flow::In, SMALLEST));
        }
        class
    }

    #[test]
    fn the_fastest_method_wins_but_streaming_must_win_clearly() {
        assert_eq!(after_trial(Class::NEW, [2.0, 1.0, 0.9]).best, Method::Vector);
        assert_eq!(after_trial(Class::NEW, [2.0, 1.0, 0.5]).best, Method::Streaming);
    }

    #[test]
    fn trials_grow_rare_but_still_notice_a_change() {
        let settled = (0..20).fold(Class::NEW, |class, _| after_trial(class, [1.0, 2.0, 3.0]));
        assert_eq!((settled.best, settled.gap), (Method::String, LONGEST_GAP));
        assert_eq!(after_trial(settled, [3.0, 1.0, 3.0]).best, Method::Vector);
    }
}

//! Models of the lock-free protocols. The real source files are compiled here over loom's atomics, and loom tries
//! the interleavings and the stale reads that the memory model allows.
#![allow(dead_code, unsafe_code)]

#[path = "../src/sync/bias.rs"]
mod bias;
#[path = "../src/sync/doorbell.rs"]
mod doorbell;
#[path = "../src/sync/errand.rs"]
mod errand;
#[path = "../src/sync/fair.rs"]
mod fair;
#[path = "../src/sync/gate.rs"]
mod gate;
#[path = "../src/sync/lane.rs"]
mod lane;
#[path = "../src/sync/latch.rs"]
mod latch;
#[path = "../src/sync/ticket.rs"]
mod ticket;

use doorbell::{Doorbell, Interest};
use errand::Errand;
use fair::{FairLock, Hold};
use gate::{Gate, Round, Seat};
use latch::{Latch, Presence};
use loom::cell::UnsafeCell;
use loom::sync::atomic::{self, AtomicBool, AtomicU64, Ordering::*};
use loom::thread;
use std::sync::Arc;
use std::time::Duration;
use ticket::Ticket;

/// So that three members make a tree.
const GATE_WIDTH: usize = 2;
/// So that a few messages go round both rings.
const LANE_SLOTS: usize = 2;
const LANE_BYTES: usize = 4;

/// The real bell has no fence, and makes up for it with a short first sleep. With a fence no timeout may be needed,
/// which is what the model checks.
fn compiler_fence() {
    atomic::fence(SeqCst);
}

/// A futex that never times out.
mod futex {
    use loom::sync::atomic::{AtomicU32, Ordering::Relaxed};
    use loom::sync::{Condvar, Mutex};

    loom::lazy_static! {
        static ref QUEUE: (Mutex<()>, Condvar) = Default::default();
    }

    pub fn prepare() {
        let _ = &*QUEUE;
    }

    pub fn wait(word: &AtomicU32, seen: u32, _: Option<std::time::Duration>) {
        let held = QUEUE.0.lock().unwrap();
        if word.load(Relaxed) == seen {
            drop(QUEUE.1.wait(held));
        }
    }

    pub fn wake_all(_: &AtomicU32) {
        let _held = QUEUE.0.lock().unwrap();
        QUEUE.1.notify_all();
    }
}

/// Runs `member` on that many threads, which share what `make` returns.
fn model<S: 'static>(threads: usize, make: impl Fn() -> S + Send + Sync + 'static, member: fn(&S, usize)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(move || {
        let shared = Arc::new(make());
        let spawn = |me| {
            let shared = shared.clone();
            thread::spawn(move || member(&shared, me))
        };
        let others: Vec<_> = (1..threads).map(spawn).collect();
        member(&shared, 0);
        others.into_iter().for_each(|other| other.join().unwrap());
    });
}

fn spin_until(mut done: impl FnMut() -> bool) {
    while !done() {
        thread::yield_now();
    }
}

struct Team {
    seats: Vec<Seat>,
    /// Each member's two stages. Loom fails the test if accesses to one are not ordered.
    stages: Vec<[UnsafeCell<u8>; 2]>,
}

fn team(size: usize) -> Team {
    Team {
        seats: (0..Gate::seats(size)).map(|_| Seat::default()).collect(),
        stages: (0..size).map(|_| Default::default()).collect(),
    }
}

impl Team {
    fn arrive(&self, me: usize, round: Round) -> Gate<'_> {
        let gate = Gate::new(&self.seats, self.stages.len(), me, true);
        // SAFETY: loom checks that there is no race.
        self.stages[me][round.side()].with_mut(|stage| unsafe { *stage = round.0 });
        gate.arrive(round, 5, round.0.into());
        gate
    }

    fn read(&self, gate: &Gate, round: Round) {
        for (member, stages) in self.stages.iter().enumerate() {
            // SAFETY: loom checks that there is no race.
            assert_eq!(stages[round.side()].with(|stage| unsafe { *stage }), round.0);
            assert_eq!(gate.note(member, round).load(Relaxed), round.0.into());
        }
    }
}

#[test]
fn a_pair_reuses_its_two_stages_without_a_race() {
    model(
        2,
        || team(2),
        |team, me| {
            for round in (1..=3).map(Round) {
                let gate = team.arrive(me, round);
                spin_until(|| gate.is_open(round, 5));
                team.read(&gate, round);
            }
        },
    );
}

#[test]
fn a_tree_opens_only_when_all_have_arrived() {
    model(
        3,
        || team(3),
        |team, me| {
            let gate = team.arrive(me, Round(1));
            // Loom cannot be fair to two threads that spin, so only one insists.
            if me == 0 {
                spin_until(|| gate.is_open(Round(1), 5));
            }
            if gate.is_open(Round(1), 5) {
                team.read(&gate, Round(1));
            }
        },
    );
}

#[test]
fn members_in_different_calls_find_each_other_out() {
    model(
        2,
        || team(2),
        |team, me| {
            let (gate, signature) = (Gate::new(&team.seats, 2, me, false), me as u64);
            gate.arrive(Round(1), signature, 0);
            spin_until(|| gate.dissenter(Round(1)) == Some((1 - me, [signature, 1 - signature])));
            assert!(!gate.is_open(Round(1), signature));
        },
    );
}

#[test]
fn no_sleeper_misses_a_ring() {
    let make = || {
        futex::prepare();
        (Doorbell::default(), AtomicBool::new(false))
    };
    model(3, make, |(bell, done), me| {
        if me == 0 {
            done.store(true, Relaxed);
            return bell.ring(Interest::Memory);
        }
        loop {
            let armed = bell.arm(Interest::Memory);
            if done.load(Relaxed) {
                break;
            }
            bell.sleep(armed, Duration::MAX);
        }
    });
}

#[test]
fn a_lock_excludes_while_its_counts_wrap() {
    let last = (1 << 24) - 1;
    model(
        2,
        move || (AtomicU64::new(last * Ticket::TAKE + last), UnsafeCell::new(0)),
        |(word, guarded), _| {
            for _ in 0..2 {
                let ticket = Ticket(word.fetch_add(Ticket::TAKE, AcqRel)).next();
                spin_until(|| Ticket(word.fetch_add(0, AcqRel)).serving() == ticket);
                // SAFETY: loom checks that there is no race.
                guarded.with_mut(|count| unsafe { *count += 1 });
                if let Some(carry) = Ticket(word.fetch_add(Ticket::RELEASE, AcqRel)).carry() {
                    word.fetch_add(carry, AcqRel);
                }
            }
        },
    );
}

#[test]
fn each_part_of_each_errand_is_done_once() {
    let make = || (Errand::default(), <[[UnsafeCell<u8>; 2]; 2]>::default());
    model(2, make, |(errand, parts), me| {
        // SAFETY: loom checks that there is no race.
        let work = |errand: u64, part: usize| parts[errand as usize][part].with_mut(|times| unsafe { *times += 1 });
        for number in 0..2 {
            if me == 1 {
                errand.help(|details, part| work(details[3], part));
                continue;
            }
            assert!(errand.offer([number; 4], 2));
            while let Some(part) = errand.take_last() {
                work(number, part);
            }
            spin_until(|| errand.try_end());
            // SAFETY: likewise.
            assert!(parts[number as usize].iter().all(|part| part.with(|times| unsafe { *times == 1 })));
        }
    });
}

#[derive(Default)]
struct Lane {
    slots: [lane::Slot; LANE_SLOTS],
    receipt: lane::Receipt,
    /// The ring, and its slack.
    bytes: [UnsafeCell<u8>; LANE_BYTES + 2],
}

#[test]
fn a_lane_delivers_in_order_and_reuses_its_rings_without_a_race() {
    model(2, Lane::default, |lane, me| {
        let (mut writer, mut reader) = (lane::Writer::default(), lane::Reader::default());
        for (number, len) in [(1, 3), (2, 2), (3, 0), (4, 1)] {
            if me == 0 {
                spin_until(|| writer.has_room(&lane.receipt, len));
                // SAFETY: loom checks that there is no race.
                lane.bytes[writer.offset()..][..len]
                    .iter()
                    .for_each(|byte| byte.with_mut(|byte| unsafe { *byte = number }));
                let slot = &lane.slots[writer.slot()];
                slot.tag.store(number.into(), Relaxed);
                writer.publish(slot, len as u16, len);
            } else {
                let slot = &lane.slots[reader.slot()];
                spin_until(|| reader.poll(slot).is_some());
                assert_eq!((reader.poll(slot), slot.tag.load(Relaxed)), (Some(len as u16), number.into()));
                for byte in &lane.bytes[reader.offset()..][..len] {
                    // SAFETY: likewise.
                    assert_eq!(byte.with(|byte| unsafe { *byte }), number);
                }
                reader.release(&lane.receipt, len);
            }
        }
    });
}

#[test]
fn a_biased_lock_admits_one_thread_while_its_bias_is_taken_away() {
    model(
        2,
        || (bias::Bias::towards(1), loom::sync::Mutex::new(()), UnsafeCell::new(0)),
        |(bias, shared, count), me| {
            for _ in 0..2 {
                let held = (!bias.enter(me + 1)).then(|| shared.lock().unwrap());
                held.as_ref().inspect(|_| bias.revoke(compiler_fence, thread::yield_now));
                // SAFETY: loom checks that there is no race.
                count.with_mut(|count| unsafe { *count += 1 });
                if held.is_none() {
                    bias.leave();
                }
            }
        },
    );
}

#[test]
fn readers_of_a_fair_lock_never_meet_a_writer() {
    model(2, <(FairLock, UnsafeCell<u8>)>::default, |(lock, value), me| {
        for hold in [[Hold::Shared, Hold::Exclusive], [Hold::Exclusive, Hold::Shared]][me] {
            let claim = lock.request(hold);
            spin_until(|| lock.is_granted(claim));
            // Loom checks that there is no race.
            if hold == Hold::Shared {
                value.with(drop)
            } else {
                value.with_mut(drop)
            }
            lock.release(hold);
        }
    });
}

#[test]
fn a_writer_that_gives_up_its_turn_frees_readers_and_meets_none() {
    model(2, <(FairLock, UnsafeCell<u8>)>::default, |(lock, value), me| {
        if me == 0 {
            // The first of two readers stays until the second has been in.
            for claim in [(); 2].map(|()| lock.request(Hold::Shared)) {
                spin_until(|| lock.is_granted(claim));
                value.with(drop);
            }
            return [(); 2].into_iter().for_each(|()| _ = lock.release(Hold::Shared));
        }
        let mut is_granted = false;
        while !is_granted {
            let claim = lock.request(Hold::Exclusive);
            spin_until(|| lock.is_granted(claim) || lock.holds_up_readers(claim));
            is_granted = lock.is_granted(claim);
            if is_granted {
                value.with_mut(drop);
            }
            lock.release(Hold::Exclusive);
        }
    });
}

#[test]
fn a_loop_under_a_latch_never_meets_an_atomic() {
    model(2, <(Latch, Presence, UnsafeCell<u8>)>::default, |(latch, presence, value), me| {
        for _ in 0..2 {
            if me == 1 && presence.enter(me, latch, 0) {
                // To loom, an atomic is like a read: it may race only with others of its kind.
                value.with(drop);
                presence.leave();
                continue;
            }
            spin_until(|| latch.try_take());
            if me == 1 {
                latch.enrolled.add(me);
            } else {
                latch.enrolled.take(2).into_iter().flatten().for_each(|_| spin_until(|| !presence.is_at(0)));
                value.with_mut(drop);
            }
            latch.release();
        }
    });
}

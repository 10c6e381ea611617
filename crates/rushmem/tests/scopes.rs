//! Requests between real processes, and every way of leaving their scope.

mod common;

use common::{LENS, LONG, ends_the_job, kind, neighbours, on_several_jobs, panic_quietly, words};
use rushmem::{ErrorKind, Job, Max, Sum, run, scope, wait_any};
use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn forgotten_requests_are_over_when_their_scope_is() {
    on_several_jobs(|job| {
        let (left, right) = neighbours(job);
        for len in LENS {
            let (mut values, mut received, mut sums) = (words(job.rank(), len), vec![0; len], vec![1u32; len]);
            scope(|scope| {
                forget(Box::new(job.start_send(scope, right, 0, &values)?));
                forget(Box::new(job.start_reduce(scope, Sum, &mut sums)));
                forget(Box::new(job.start_receive(scope, left, 0, &mut received)?));
                Ok(())
            })?;
            values.fill(0);
            assert!(received == words(left, len) && sums == vec![job.ranks() as u32; len]);
        }
        Ok(())
    });
}

#[test]
fn a_buffer_that_is_given_back_can_be_lent_again() {
    on_several_jobs(|job| {
        let ((left, right), mut slot) = (neighbours(job), [0]);
        Ok(scope(|scope| {
            let mut slot = &mut slot[..];
            for round in 0..1000 {
                let receive = job.start_receive(scope, None, None, slot)?;
                job.send(right, round, &[round])?;
                while round % 100 == 0 && !receive.test() {}
                let (filled, status) = receive.wait()?;
                assert_eq!((filled[0], status.tag, status.source), (round, round, left));
                slot = filled;
            }
            Ok(())
        })?)
    });
}

#[test]
fn waiting_for_any_finds_the_one_that_is_over() {
    let job = run(2, |job| {
        if job.rank() == 1 {
            job.receive::<u8>(0, 1, &mut [])?;
            job.receive_vec::<u8>(0, 9)?;
            return Ok(job.send(0, 2, &[2u8])?);
        }
        let mut slot = [0u8];
        Ok(scope(|scope| {
            let receive = job.start_receive(scope, 1, 2, &mut slot)?;
            let send = job.start_send_synchronous::<u8>(scope, 1, 1, &[])?;
            assert_eq!(wait_any(&[receive.as_ref(), send.as_ref()]), Some(1));
            assert!(send.test() && !receive.test());
            send.wait()?;
            job.send::<u8>(1, 9, &[])?;
            let mut receives = vec![receive];
            assert_eq!(wait_any(&receives), Some(0));
            assert_eq!(receives.remove(0).wait()?.0, [2]);
            assert_eq!(wait_any(&receives), None);
            Ok(())
        })?)
    });
    job.unwrap();
}

#[test]
fn only_what_has_not_been_matched_is_cancelled() {
    on_several_jobs(|job| {
        let ((left, right), long, mut slots) = (neighbours(job), words(0, LONG), [[0u8]; 3]);
        let [first, second, third] = &mut slots;
        scope(|scope| {
            let (receive, send) = (job.start_receive(scope, left, 0, first)?, job.start_send(scope, right, 1, &long)?);
            assert!(receive.cancel() && send.cancel() && send.cancel());
            assert_eq!([kind(receive.wait()), kind(send.wait())], [Some(ErrorKind::State); 2]);
            job.barrier();
            job.send(right, 0, &[7u8])?;
            job.probe::<u8>(left, 0)?;
            let receive = job.start_receive(scope, left, 0, second)?;
            assert!(!receive.cancel());
            assert_eq!(receive.wait()?.0, [7]);
            job.start_receive(scope, None, None, third)?;
            scope.cancel();
            Ok(())
        })?;
        assert_eq!((slots, job.try_probe::<u8>(None, None)?), ([[0], [7], [0]], None));
        Ok(())
    });
}

#[test]
fn a_scope_reports_a_truncation_that_nobody_waited_for() {
    on_several_jobs(|job| {
        let ((left, right), long, mut short) = (neighbours(job), words(0, LONG), [9u64; 3]);
        let result = scope(|scope| {
            job.start_receive(scope, left, 0, &mut short[..2])?;
            job.start_send(scope, right, 0, &long).map(drop)
        });
        assert_eq!((kind(result), short), (Some(ErrorKind::Truncated), [0, 1, 9]));
        Ok(())
    });
}

#[test]
fn after_an_error_or_a_caught_panic_no_peer_reaches_the_buffers() {
    on_several_jobs(|job| {
        let (left, right) = neighbours(job);
        for panics in [false, true] {
            let (values, mut received) = (words(1, LONG), vec![0u64; LONG]);
            let fail = || {
                scope(|scope| {
                    job.start_send(scope, right, 0, &values)?;
                    job.start_receive(scope, left, 1, &mut received)?;
                    if panics { panic_quietly() } else { job.send(usize::MAX, 0, &[0]) }
                })
            };
            assert_eq!(catch_unwind(AssertUnwindSafe(fail)).ok().and_then(kind), (!panics).then_some(ErrorKind::Rank));
            job.barrier();
            assert_eq!(job.try_probe::<u8>(None, 0)?, None);
            job.barrier();
            job.send_receive(right, 1, &[5u64], left, 1, &mut [0u64])?;
            assert!(received.iter().all(|&word| word == 0));
        }
        Ok(())
    });
}

#[test]
fn an_error_waits_for_a_transfer_that_has_been_matched() {
    let job = run(2, |job| {
        let mut values = words(job.rank(), 10 * LONG);
        if job.rank() == 0 {
            return Ok(job.send(1, 0, &values)?);
        }
        job.probe::<u64>(0, 0)?;
        let result = scope(|scope| job.start_receive(scope, 0, 0, &mut values).and_then(|_| job.send(2, 0, &[0])));
        assert!(result.is_err() && values == words(0, 10 * LONG));
        Ok(())
    });
    job.unwrap();
}

#[test]
fn a_failure_in_a_scope_never_hangs_the_job() {
    fn panic_while_sending(job: &Job) -> common::Outcome {
        let long = words(0, LONG);
        Ok(scope(|scope| job.start_send(scope, 1, 0, &long).map(|_| panic_quietly()))?)
    }
    let listen = |job: &Job| Ok(job.receive_vec::<u8>(0, 1).map(drop)?);
    let stay_away = |_: &Job| loop {
        std::thread::park();
    };
    assert!(ends_the_job([panic_while_sending, listen]));
    assert!(ends_the_job([panic_while_sending, stay_away]));
    let fail_in_a_barrier = |job: &Job| {
        let _ = scope(|scope| {
            job.start_barrier(scope);
            job.send(2, 0, &[0])
        });
        job.exit(9)
    };
    assert!(ends_the_job([fail_in_a_barrier, listen]));
}

#[test]
fn collectives_run_together_and_end_in_any_order() {
    on_several_jobs(|job| {
        let (me, ranks) = (job.rank(), job.ranks());
        for len in LENS.map(|len| len.min(LONG / 2)) {
            let (mine, parts) = (words(me, len), Vec::from_iter((0..ranks).flat_map(|to| words(me * ranks + to, len))));
            let (mut spread, mut largest) = (mine.clone(), mine.clone());
            let (mut all, mut transposed) = (vec![0; len * ranks], vec![0; len * ranks]);
            scope(|scope| {
                let spread = job.start_broadcast(scope, len % ranks, &mut spread)?;
                let largest = job.start_reduce(scope, Max, &mut largest);
                let barrier = job.start_barrier(scope);
                job.start_gather_into(scope, &mine, &mut all)?;
                job.start_all_to_all(scope, &parts, &mut transposed)?;
                assert_eq!(job.gather_to(0, &[me])?, (me == 0).then(|| Vec::from_iter(0..ranks)));
                assert!(!barrier.cancel());
                barrier.wait()?;
                assert!(*largest.wait() == words(ranks - 1, len) && *spread.wait() == words(len % ranks, len));
                Ok(())
            })?;
            assert!(all == Vec::from_iter((0..ranks).flat_map(|from| words(from, len))));
            assert!(transposed == Vec::from_iter((0..ranks).flat_map(|from| words(from * ranks + me, len))));
        }
        Ok(())
    });
}

#[test]
fn a_started_barrier_is_not_over_before_all_have_started_it() {
    let job = run(2, |job| {
        Ok(scope(|scope| {
            if job.rank() == 1 {
                job.receive::<u8>(0, 0, &mut [])?;
                return job.start_barrier(scope).wait();
            }
            let barrier = job.start_barrier(scope);
            assert!((0..100).all(|_| !barrier.test()));
            job.send::<u8>(1, 0, &[])
        })?)
    });
    job.unwrap();
}

#[test]
fn ranks_that_start_different_collectives_end_the_job() {
    fn reduce<T: rushmem::Element, const LEN: usize>(job: &Job) -> common::Outcome
    where
        Sum: rushmem::Operation<T>,
    {
        let mut values = [T::zeroed(); LEN];
        scope(|scope| Ok(job.start_reduce(scope, Sum, &mut values).wait().len()))?;
        job.exit(9)
    }
    fn broadcast_own(job: &Job) -> common::Outcome {
        let mut values = [0u64];
        scope(|scope| job.start_broadcast(scope, job.rank(), &mut values).map(drop))?;
        job.exit(9)
    }
    assert!(ends_the_job([reduce::<u64, 2>, reduce::<u64, 1>]));
    assert!(ends_the_job([reduce::<u64, 0>, reduce::<u64, 1>]));
    assert!(ends_the_job([reduce::<u64, 1>, reduce::<f64, 1>]));
    assert!(ends_the_job([reduce::<u64, 1>, broadcast_own]));
    assert!(ends_the_job([broadcast_own; 2]));
}

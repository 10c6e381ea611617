//! Mistakes that only some members make, and a user's code in the middle of a collective.

mod common;

use common::{Outcome, ends_the_job, kind, panic_quietly};
use rushmem::{ErrorKind, Job, Sum, run, scope};

/// Rank 1 waits for a message that never comes, and rank 0 for the collective.
fn then_listen<T>(job: &Job, _ignored: rushmem::Result<T>) -> Outcome {
    job.receive::<u8>(None, None, &mut [])?;
    job.exit(9)
}

/// A root, or an extra length, that is right on rank 0 alone.
fn bad(job: &Job) -> usize {
    2 * job.rank()
}

#[test]
fn the_next_call_of_a_member_with_bad_arguments_does_not_stand_in_for_that_one() {
    let broadcast_twice = |job: &Job| {
        let _ = job.broadcast(bad(job), &mut [1]);
        if job.rank() == 1 {
            job.broadcast(0, &mut [2])?;
            job.exit(9)
        }
        then_listen(job, Ok(()))
    };
    assert!(ends_the_job([broadcast_twice; 2]));
}

#[test]
fn bad_arguments_on_one_member_leave_none_waiting() {
    let cases: [fn(&Job) -> Outcome; 11] = [
        |job| then_listen(job, job.broadcast(bad(job), &mut [0])),
        |job| then_listen(job, job.gather_into(&[0], &mut vec![0; 2 + bad(job)])),
        |job| then_listen(job, job.all_to_all(&[0; 2], &mut vec![0; 2 + bad(job)])),
        |job| then_listen(job, job.all_to_all_varying(&[0], &[1, bad(job)])),
        |job| then_listen(job, job.gather_to(bad(job), &[0])),
        |job| then_listen(job, job.scatter(bad(job), &[0; 2], &mut [0])),
        |job| then_listen(job, job.reduce_into(Sum, &[0], &mut vec![0; 1 + bad(job)])),
        |job| then_listen(job, job.reduce_to(bad(job), Sum, &mut [0])),
        |job| then_listen(job, scope(|scope| job.start_broadcast::<u8>(scope, bad(job), &mut []).map(drop))),
        |job| {
            let mut all = vec![0u8; bad(job)];
            then_listen(job, scope(|scope| job.start_gather_into(scope, &[], &mut all).map(drop)))
        },
        |job| {
            let mut received = vec![0u8; bad(job)];
            then_listen(job, scope(|scope| job.start_all_to_all(scope, &[], &mut received).map(drop)))
        },
    ];
    for (index, case) in cases.into_iter().enumerate() {
        assert!(ends_the_job([case; 2]), "case {index}");
    }
}

#[test]
fn members_that_all_have_bad_arguments_stay_in_step() {
    let job = run(5, |job| {
        let (mut blocking, mut started) = ([job.rank()], [job.rank()]);
        assert_eq!(kind(job.broadcast(5 + job.rank(), &mut blocking)), Some(ErrorKind::Rank));
        job.broadcast(3, &mut blocking)?;
        scope(|scope| {
            assert_eq!(kind(job.start_broadcast::<u8>(scope, 5 + job.rank(), &mut [])), Some(ErrorKind::Rank));
            job.start_broadcast(scope, 4, &mut started)?;
            assert_eq!(kind(job.start_broadcast::<u8>(scope, 5, &mut [])), Some(ErrorKind::Rank));
            Ok(())
        })?;
        assert_eq!((blocking, started), ([3], [4]));
        Ok(())
    });
    job.unwrap();
}

#[test]
fn a_collective_call_in_a_closure_ends_the_job() {
    /// Of five members, the first folds while the others wait for its messages.
    fn check(call: fn(&Job)) {
        let job = run(5, |job| {
            job.reduce_with(&mut [0], |left, _| {
                call(job);
                left
            });
            Ok(())
        });
        assert_eq!(kind(job), Some(ErrorKind::Job(1)));
    }
    check(|job| job.barrier());
    check(|job| drop(job.alloc::<u8>(1)));
    check(|job| job.reclaim());
    check(|job| drop(scope(|scope| job.start_barrier(scope).wait())));
}

#[derive(Copy, PartialEq, Debug)]
#[repr(transparent)]
struct Unclonable(u8);

#[allow(clippy::non_canonical_clone_impl, reason = "safe code can do this")]
impl Clone for Unclonable {
    fn clone(&self) -> Self {
        panic_quietly()
    }
}

#[allow(unsafe_code)]
// SAFETY: it is a byte.
unsafe impl bytemuck::Zeroable for Unclonable {}
#[allow(unsafe_code)]
// SAFETY: likewise.
unsafe impl rushmem::Pod for Unclonable {}

/// A panic there could be caught, and would leave this member half way through the call.
#[test]
fn making_room_for_what_arrives_runs_no_clone() {
    let job = run(2, |job| {
        let values = [Unclonable(1), Unclonable(2)];
        assert_eq!(job.gather(&values[job.rank()..][..1]), values);
        assert!(job.gather_to(0, &values[job.rank()..][..1])?.is_none_or(|all| all == values));
        assert_eq!(job.all_to_all_varying(&values, &[1, 1])?.0, [values[job.rank()]; 2]);
        job.send(1 - job.rank(), 0, &values)?;
        assert_eq!(job.receive_vec::<Unclonable>(None, 0)?.0, values);
        Ok(())
    });
    job.unwrap();
}

#[test]
fn a_thread_that_holds_standard_output_does_not_keep_the_job_from_ending() {
    let disagree = |job: &Job| {
        let (team, _held) = (job.split(0, 1, 2)?.unwrap(), std::io::stdout().lock());
        std::thread::spawn(move || team.broadcast(team.rank(), &mut [0])).join().unwrap()?;
        job.exit(9)
    };
    assert!(ends_the_job([disagree; 2]));
}

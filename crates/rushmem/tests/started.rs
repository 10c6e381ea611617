//! Collectives in a scope, against what plain loops give.

mod common;

use common::teams::{on_several_teams, sum_of, values};
use common::{LONG, Outcome, ends_the_job, kind, on_several_jobs, panic_quietly, words};
use rushmem::{ErrorKind, Job, Scope, Sum, Team, run, scope};
use std::cell::OnceCell;

#[test]
fn a_root_gathers_scatters_and_reduces_at_once() {
    on_several_teams(|team, len| {
        let (me, root, uneven) = (team.rank(), len % team.ranks(), |rank| values(rank, len * (rank % 3) / 2));
        let (mine, all) = (uneven(me), Vec::from_iter((0..team.ranks()).flat_map(uneven)));
        let (mut part, mut sums) = (vec![0.0; mine.len()], values(me, len));
        scope(|scope| {
            let gathered = team.start_gather_to(scope, root, &mine)?;
            let scattered = team.start_scatter(scope, root, if me == root { &all } else { &[] }, &mut part)?;
            team.start_reduce_to(scope, root, Sum, &mut sums)?;
            assert!(*scattered.wait() == mine && gathered.wait().as_ref() == (me == root).then_some(&all));
            Ok(())
        })?;
        assert!(sums == if me == root { sum_of(0..team.ranks(), len) } else { values(me, len) });
        Ok(())
    });
}

#[test]
fn parts_may_differ_in_length() {
    on_several_teams(|team, len| {
        let (me, ranks) = (team.rank(), team.ranks());
        let part = |from: usize, to: usize| values(from * ranks + to, len * ((from + 2 * to) % 3) / 4);
        let outgoing = Vec::from_iter((0..ranks).map(|to| part(me, to)));
        let incoming = Vec::from_iter((0..ranks).map(|from| part(from, me)));
        let lens = |parts: &[Vec<f32>]| Vec::from_iter(parts.iter().map(Vec::len));
        let start = |rank: usize| len * rank * rank / (ranks * ranks);
        let (joined, terms, mut sums) = (outgoing.concat(), values(me, len), vec![0.0; start(me + 1) - start(me)]);
        scope(|scope| {
            let exchanged = team.start_all_to_all_varying(scope, &joined, &lens(&outgoing))?;
            let gathered = team.start_gather(scope, &outgoing[0]);
            let sums = team.start_reduce_scatter(scope, Sum, &terms, &mut sums);
            assert!(*sums.wait() == sum_of(0..ranks, len)[start(me)..start(me + 1)]);
            assert!(gathered.wait() == Vec::from_iter((0..ranks).flat_map(|from| part(from, 0))));
            assert!(exchanged.wait() == (incoming.concat(), lens(&incoming)));
            Ok(())
        })
    });
}

#[test]
fn scans_and_closures_fold_from_the_left() {
    on_several_teams(|team, len| {
        let (me, factor) = (team.rank(), Box::new(3));
        let triples = |rank: usize| Vec::from_iter((0..len / 8).map(|index| [rank as u32, index as u32, 1]));
        let mix =
            |left: [u32; 3], right: [u32; 3]| [left[1] ^ right[0], left[0].wrapping_mul(*factor), left[2] + right[2]];
        let step = |left: Vec<_>, right| left.into_iter().zip(right).map(|(left, right)| mix(left, right)).collect();
        let fold = |ranks| (0..ranks).map(triples).reduce(step);
        let (mut all, mut so_far, mut sums) = (triples(me), triples(me), values(me, len));
        scope(|scope| {
            team.start_reduce_with(scope, &mut all, mix);
            team.start_scan_with(scope, &mut so_far, mix);
            team.start_scan(scope, Sum, &mut sums);
            Ok(())
        })?;
        assert!(Some(all) == fold(team.ranks()) && Some(so_far) == fold(me + 1) && sums == sum_of(0..me + 1, len));
        Ok(())
    });
}

#[test]
fn a_result_that_nobody_wants_is_kept_until_it_is_complete() {
    on_several_jobs(|job| {
        let mine = words(job.rank(), LONG);
        let all = scope(|scope| {
            drop(job.start_gather(scope, &mine));
            std::mem::forget(job.start_gather_to(scope, 0, &mine)?);
            Ok(job.start_gather(scope, &mine).wait())
        })?;
        assert!(all == Vec::from_iter((0..job.ranks()).flat_map(|rank| words(rank, LONG))));
        Ok(())
    });
}

#[test]
fn a_closure_runs_while_any_thread_waits_for_something_else() {
    let waits: [fn(&Job) -> rushmem::Result<()>; 3] = [
        |job| job.broadcast(0, &mut [0]),
        |job| job.send_receive::<u8, u8>(1 - job.rank(), 0, &[], None, 0, &mut []).map(drop),
        |job| {
            let messenger = job.messenger();
            let swap = || messenger.send_receive::<u8, u8>(1 - messenger.rank(), 0, &[], None, 0, &mut []).map(drop);
            std::thread::scope(|threads| threads.spawn(swap).join().unwrap())
        },
    ];
    let job = run(2, |job| {
        for wait in waits {
            let mut digits = vec![job.rank() + 1; LONG];
            scope(|scope| {
                let request = job.start_reduce_with(scope, &mut digits, |left, right| 10 * left + right);
                // Rank 0 comes to the other wait only once rank 1, which is in it, has done its share.
                if job.rank() == 0 {
                    request.wait();
                }
                wait(job)
            })?;
            assert!(digits == [12; LONG]);
        }
        Ok(())
    });
    job.unwrap();
}

#[test]
fn bad_arguments_are_errors() {
    let job = run(2, |job| {
        Ok(scope(|scope| {
            let failures = [
                (kind(job.start_reduce_to::<u8, _>(scope, 2, Sum, &mut [])), ErrorKind::Rank),
                (kind(job.start_gather_to(scope, 2, &[0])), ErrorKind::Rank),
                (kind(job.start_scatter(scope, 2, &[0], &mut [])), ErrorKind::Rank),
                (kind(job.start_all_to_all_varying(scope, &[0], &[1])), ErrorKind::Argument),
                (kind(job.start_all_to_all_varying(scope, &[0], &[2, usize::MAX])), ErrorKind::Argument),
            ];
            for (index, (found, expected)) in failures.into_iter().enumerate() {
                assert_eq!(found, Some(expected), "case {index}");
            }
            assert_eq!(job.start_gather(scope, &[7]).wait(), [7, 7]);
            Ok(())
        })?)
    });
    job.unwrap();
}

/// Starts something on a word that it may write, and leaves it to the scope.
type Start = for<'scope> fn(&'scope Job, &'scope Scope<'scope, '_>, &'scope mut [u32]);

fn then_finish(job: &Job, start: Start) -> Outcome {
    let mut word = [0];
    scope(|scope| {
        start(job, scope, &mut word);
        Ok(())
    })?;
    job.barrier();
    job.exit(9)
}

#[test]
fn members_that_disagree_or_panic_end_the_job() {
    let cases: [Start; 12] = [
        |job, scope, word| _ = job.start_reduce_to(scope, job.rank(), Sum, word),
        |job, scope, word| _ = job.start_reduce_to(scope, 2 * job.rank(), Sum, word),
        |job, scope, word| _ = job.start_gather_to(scope, job.rank(), word),
        |job, scope, word| _ = job.start_gather_to(scope, 2 * job.rank(), word),
        |job, scope, word| _ = job.start_scatter(scope, job.rank(), &[0; 2], word),
        |job, scope, word| _ = job.start_scatter(scope, 0, &[0; 3], word),
        |job, scope, word| _ = job.start_reduce_scatter(scope, Sum, &[0; 3], word),
        |job, scope, word| _ = job.start_all_to_all_varying(scope, word, &[1, job.rank()]),
        |job, scope, word| match job.rank() {
            0 => _ = job.start_gather(scope, word),
            _ => _ = job.start_gather(scope, &[0u8; 4]),
        },
        |job, scope, word| match job.rank() {
            0 => _ = job.start_scan_with(scope, word, u32::max),
            _ => _ = job.start_reduce_with(scope, word, u32::max),
        },
        |job, scope, word| _ = job.start_reduce_with(scope, &mut word[job.rank()..], u32::max),
        |job, scope, word| _ = job.start_reduce_with(scope, word, |_, _| panic_quietly()),
    ];
    for (index, case) in cases.into_iter().enumerate() {
        assert_eq!(kind(run(2, |job| then_finish(job, case))), Some(ErrorKind::Job(1)), "case {index}");
    }
}

/// A thread's own variables are within reach of any closure, and this one runs in the middle of the team's meeting.
#[test]
fn a_closure_cannot_enter_the_meeting_that_it_has_interrupted() {
    thread_local!(static TEAM: OnceCell<Team> = const { OnceCell::new() });
    fn meet() {
        TEAM.with(|team| team.get().unwrap().barrier());
    }
    let reenter = |job: &Job| {
        TEAM.with(|team| _ = team.set(job.split(0, 1, 2).unwrap().unwrap()));
        let mut word = [0];
        scope(|scope| {
            job.start_reduce_with(scope, &mut word, |left, _| {
                meet();
                left
            });
            meet();
            Ok(())
        })?;
        job.exit(9)
    };
    assert!(ends_the_job([reenter; 2]));
}

//! How a job starts and ends. The failures here print their causes, as they would for a user.

use rushmem::{ErrorKind, Job, Result, Sum, run};

fn status(result: Result<()>) -> u8 {
    match result.map_err(|error| error.kind()) {
        Ok(()) => 0,
        Err(ErrorKind::Job(status)) => status,
        Err(kind) => panic!("the job did not run: {kind:?}"),
    }
}

/// The status of a job in which rank 1 does `deed` while the others wait for it.
fn status_when(deed: fn(&Job) -> std::result::Result<(), Box<dyn std::error::Error>>) -> u8 {
    status(run(3, |job| {
        if job.rank() == 1 {
            deed(job)?;
        }
        job.barrier();
        Ok(())
    }))
}

#[test]
fn a_rank_that_fails_ends_the_job_and_later_jobs_still_run() {
    assert_eq!(status_when(|_| Err("expected by the test".into())), 1);
    assert_eq!(status_when(|job| job.exit(7)), 7);
    assert_eq!(status_when(|_| std::process::exit(0)), 1);
    assert_eq!(status_when(|_| std::panic::resume_unwind(Box::new(()))), 1);
    assert_eq!(status_when(|_| Ok(())), 0);
}

#[test]
fn ranks_in_different_calls_end_the_job() {
    assert_eq!(status_when(|job| Ok(job.broadcast(0, &mut [0u8])?)), 1);
    let borrowing_different_arrays = run(2, |job| {
        let mut arrays = [job.alloc::<u8>(1)?, job.alloc(1)?];
        job.with_local(&mut arrays[job.rank()], |_| job.exit(9))
    });
    assert_eq!(status(borrowing_different_arrays), 1);
}

#[test]
fn a_job_inside_a_job_is_refused() {
    assert_eq!(
        status_when(|job| job.exit(u8::from(run(2, |_| Ok(())).unwrap_err().kind() == ErrorKind::State) + 4)),
        5
    );
}

#[test]
fn ranks_that_never_come_to_the_call_are_an_error() {
    if std::env::var_os("RUSHMEM_RANK").is_none() {
        assert_eq!(run(2, |_| Ok(())).unwrap_err().kind(), ErrorKind::State);
    }
}

#[test]
fn a_job_needs_a_rank() {
    assert_eq!(run(0, |_| Ok(())).unwrap_err().kind(), ErrorKind::Argument);
}

#[test]
fn a_failure_during_a_borrow_ends_the_job_though_a_peer_waits() {
    for panics in [false, true] {
        let job = run(2, |job| {
            let (never, mut array) = (job.alloc_atomic::<u32>(1)?, job.alloc::<u8>(1)?);
            job.try_with_local(&mut array, |_| match job.rank() {
                0 if panics => std::panic::resume_unwind(Box::new(())),
                0 => Err("expected by the test".into()),
                _ => Ok(never.wait_until(0, |value| value != 0)?),
            });
            Ok(())
        });
        assert_eq!(status(job), 1);
    }
}

#[test]
fn ranks_that_disagree_on_a_type_or_a_kind_of_gather_end_the_job() {
    let status_of = |calls: [fn(&Job); 2]| {
        status(run(2, |job| {
            calls[job.rank()](job);
            Ok(())
        }))
    };
    assert_eq!(status_of([|job| job.reduce(Sum, &mut [1u64]), |job| job.reduce(Sum, &mut [1f64])]), 1);
    assert_eq!(status_of([|job| drop(job.gather(&[1u8])), |job| drop(job.gather_into::<u8>(&[], &mut []))]), 1);
}

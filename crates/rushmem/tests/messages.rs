//! Blocking messages between real processes.

mod common;

use common::{LENS, LONG, kind, neighbours, on_several_jobs, words};
use rushmem::{ErrorKind, MAX_TAG, Selection, Status, Stride, run};

#[test]
fn messages_of_every_length_go_round_a_ring_from_and_to_either_memory() {
    on_several_jobs(|job| {
        let (left, right) = neighbours(job);
        for (len, kinds) in LENS.into_iter().flat_map(|len| (0..4).map(move |kinds| (len, kinds))) {
            let (mut private, mut mapped) = (vec![0; 2 * len + 1], job.alloc_buffer::<u64>(2 * len + 1)?);
            assert!(mapped.iter().all(|&word| word == 0));
            let (private, mapped) = (private.split_at_mut(len), mapped.split_at_mut(len));
            let (from, to) =
                (if kinds & 1 == 0 { private.0 } else { mapped.0 }, if kinds & 2 == 0 { private.1 } else { mapped.1 });
            from.copy_from_slice(&words(job.rank(), len));
            let status = job.send_receive(right, MAX_TAG, from, left, None, to)?;
            assert_eq!(status, Status { source: left, tag: MAX_TAG, len });
            assert!(to[..len] == words(left, len) && to[len] == 0);
        }
        Ok(())
    });
}

#[test]
fn wildcards_take_each_senders_messages_in_order() {
    on_several_jobs(|job| {
        if job.rank() > 0 {
            return Ok(LENS
                .into_iter()
                .zip(0..)
                .try_for_each(|(len, tag)| job.send(0, tag, &words(job.rank(), len)))?);
        }
        let mut seen = vec![0; job.ranks()];
        for _ in 0..(job.ranks() - 1) * LENS.len() {
            let probed = job.probe::<u64>(None, None)?;
            let (values, status) = job.receive_vec::<u64>(None, None)?;
            assert_eq!((status, status.tag as usize), (probed, seen[status.source]));
            assert!(values == words(status.source, LENS[seen[status.source]]));
            seen[status.source] += 1;
        }
        assert_eq!(job.try_probe::<u8>(None, None)?, None);
        Ok(())
    });
}

#[test]
fn a_synchronous_send_waits_for_its_receive() {
    let job = run(2, |job| {
        let has_returned = job.alloc_atomic::<u32>(1)?;
        if job.rank() == 0 {
            job.send_synchronous(1, 0, &[5u8])?;
            return Ok(has_returned.set(1, 0, 1)?);
        }
        while job.try_probe::<u8>(0, 0)?.is_none() {}
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert_eq!(has_returned.load(0)?, 0);
        assert_eq!(job.receive_vec::<u8>(0, 0)?.0, [5]);
        Ok(())
    });
    job.unwrap();
}

#[test]
fn a_message_that_does_not_suit_its_receive_is_an_error_and_the_next_one_works() {
    let job = run(2, |job| {
        for len in LENS.into_iter().skip(1) {
            if job.rank() == 0 {
                job.send(1, 0, &words(0, len))?;
                (0..2).try_for_each(|_| job.send(1, 0, &vec![1u8; 8 * len - 1]))?;
                continue;
            }
            let mut values = vec![u64::MAX; len];
            assert_eq!(kind(job.receive(0, 0, &mut values[..len - 1])), Some(ErrorKind::Truncated));
            assert!(values[..len - 1] == words(0, len - 1) && values[len - 1] == u64::MAX);
            assert_eq!(kind(job.probe::<u64>(0, 0)), Some(ErrorKind::Mismatch));
            assert_eq!(kind(job.receive(0, 0, &mut values)), Some(ErrorKind::Mismatch));
            assert_eq!(kind(job.receive_vec::<u64>(0, 0)), Some(ErrorKind::Mismatch));
        }
        let other = 1 - job.rank();
        assert_eq!(job.send_receive::<(), ()>(other, 1, &[(); 3], other, 1, &mut [(); 3])?.len, 0);
        assert_eq!(kind(job.send_receive(other, 1, &[1u8], other, 1, &mut [(); 3])), Some(ErrorKind::Truncated));
        Ok(())
    });
    job.unwrap();
}

#[test]
fn bad_arguments_are_errors_and_send_nothing() {
    let job = run(1, |job| {
        let stride = |start, step, block| Stride { start, step, block };
        let column = Selection::strided(stride(1, 2, 1), 2)?;
        let failures = [
            (kind(job.send(1, 0, &[0])), ErrorKind::Rank),
            (kind(job.send(0, MAX_TAG + 1, &[0])), ErrorKind::Argument),
            (kind(job.receive(usize::MAX, 0, &mut [0])), ErrorKind::Rank),
            (kind(job.try_probe::<u8>(0, u32::MAX)), ErrorKind::Argument),
            (kind(job.send_receive(0, 0, &[0], 1, 0, &mut [0])), ErrorKind::Rank),
            (kind(job.send_selected(0, 0, &[0; 3], &column)), ErrorKind::Address),
            (kind(job.receive_selected(0, 0, &mut [0; 3], &column)), ErrorKind::Address),
            (kind(Selection::<u8>::strided(stride(0, 1, 2), 2)), ErrorKind::Argument),
            (kind(Selection::<u64>::strided(stride(0, 1 << 60, 1), 3)), ErrorKind::Argument),
            (kind(Selection::<u8>::ranges([0..1 << 62, 0..1 << 62])), ErrorKind::Argument),
            (kind(job.alloc_buffer::<u64>(usize::MAX)), ErrorKind::Memory),
        ];
        for (index, (found, expected)) in failures.into_iter().enumerate() {
            assert_eq!(found, Some(expected), "case {index}");
        }
        assert_eq!(job.try_probe::<u8>(None, None)?, None);
        Ok(())
    });
    job.unwrap();
}

#[test]
fn selections_move_just_their_elements() {
    on_several_jobs(|job| {
        let (left, right) = neighbours(job);
        for (count, step) in [(0, 3), (1, 3), (5, 2), (5, 3), (LONG / 4, 5)] {
            let (len, start) = (count * 5 + 1, |index| 1 + index * step);
            let sources = Selection::strided(Stride { start: 1, step, block: 2 }, count)?;
            let ranges = (0..count).rev().map(|index| index * 4 + index % 2..index * 4 + index % 2 + 2);
            let (targets, values) = (Selection::ranges(ranges.clone())?, words(job.rank(), len));
            let (mut received, mut expected, theirs) = (vec![0; len], vec![0; len], words(left, len));
            job.send_receive_selected(right, 0, (&values, &sources), left, 0, (&mut received, &targets))?;
            for (index, range) in ranges.enumerate() {
                expected[range].copy_from_slice(&theirs[start(index)..][..2]);
            }
            assert!(received == expected);

            received.fill(0);
            rushmem::scope(|scope| {
                job.start_receive_selected(scope, left, 0, &mut received, &targets)?;
                job.start_send_selected(scope, right, 0, &values, &sources).map(drop)
            })?;
            assert!(received == expected);
        }
        Ok(())
    });
}

#[test]
fn threads_talk_at_once_while_their_team_is_in_collectives() {
    on_several_jobs(|job| {
        let ((left, right), messenger) = (neighbours(job), job.messenger());
        let talk = |tag: u32| {
            for len in LENS.into_iter().cycle().take(18).map(|len| len.min(LONG)) {
                let values = words(messenger.rank() + tag as usize, len);
                let (received, _) = rushmem::scope(|scope| {
                    messenger.start_send(scope, right, tag, &values)?;
                    messenger.receive_vec::<u64>(left, tag)
                })?;
                assert!(received == words(left + tag as usize, len));
            }
            rushmem::Result::Ok(())
        };
        std::thread::scope(|threads| {
            let threads = [0, 1, 2].map(|tag| threads.spawn(move || talk(tag)));
            (0..20).for_each(|_| job.barrier());
            Ok(threads.into_iter().try_for_each(|thread| thread.join().unwrap())?)
        })
    });
}

#[test]
fn each_team_has_its_own_messages_and_numbers() {
    let job = run(3, |job| {
        let teams = [job.split(2, -1, 3)?.unwrap(), job.split_by(0, -(job.rank() as i32)).unwrap()];
        let teams = [&teams[0], &teams[1], job];
        for (index, team) in teams.iter().enumerate() {
            team.send(0, 0, &[index, job.rank()])?;
        }
        for (index, team) in teams.iter().enumerate().rev().filter(|(_, team)| team.rank() == 0) {
            for _ in 0..3 {
                let (values, status) = team.receive_vec::<usize>(None, None)?;
                assert_eq!(values, [index, team.to_job_rank(status.source).unwrap()]);
            }
        }
        Ok(())
    });
    job.unwrap();
}

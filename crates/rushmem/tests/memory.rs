//! Symmetric arrays, atomics and locks, between real processes.

use rushmem::{ErrorKind, Job, Signal, Stride, Sum, run};
use std::collections::HashSet;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn on_several_sizes(work: fn(&Job) -> Outcome) {
    for ranks in [1, 2, 3, 7] {
        run(ranks, work).unwrap();
    }
}

fn neighbours(job: &Job) -> (usize, usize) {
    ((job.rank() + job.ranks() - 1) % job.ranks(), (job.rank() + 1) % job.ranks())
}

#[test]
fn puts_and_gets_move_just_their_range() {
    on_several_sizes(|job| {
        let (previous, next) = neighbours(job);
        let values = |rank: usize, len| (0..len).map(|index| (rank * 7 + index) as u16 | 1).collect::<Vec<_>>();
        for len in [0, 1, 4, 1000, 300_001] {
            let mut array = job.alloc::<u16>(len + 2)?;
            array.put(next, 1, &values(job.rank(), len))?;
            job.with_local(&mut array, |local| assert_eq!(*local, [&[0], &*values(previous, len), &[0]].concat()));
            let mut fetched = vec![0; len];
            array.get(next, 1, &mut fetched)?;
            assert_eq!(fetched, values(job.rank(), len));
        }
        Ok(())
    });
}

#[test]
fn single_elements_of_any_size_arrive() {
    on_several_sizes(|job| {
        let ((previous, next), me) = (neighbours(job), job.rank());
        let array = job.alloc::<[u8; 3]>(2)?;
        array.store(0, [me as u8; 3])?;
        array.write(next, 1, [me as u8, 1, 2])?;
        job.barrier();
        assert_eq!([array.read(next, 0)?, array.load(1)?], [[next as u8; 3], [previous as u8, 1, 2]]);
        // SAFETY: the element exists, and nobody writes it any more.
        #[allow(unsafe_code)]
        let direct = unsafe { *array.as_ptr(next)? };
        assert_eq!(direct, [next as u8; 3]);
        Ok(())
    });
}

#[test]
fn strided_transfers_skip_the_gaps() {
    on_several_sizes(|job| {
        let (mut array, stride) = (job.alloc::<i32>(9)?, Stride { start: 1, step: 3, block: 2 });
        array.put_strided(neighbours(job).1, stride, &[1, 2, 3, 4, 5, 6])?;
        job.with_local(&mut array, |local| assert_eq!(local, [0, 1, 2, 0, 3, 4, 0, 5, 6]));
        let mut fetched = [0; 4];
        array.get_strided(0, Stride { start: 2, step: 2, block: 1 }, &mut fetched)?;
        assert_eq!(fetched, [2, 3, 0, 6]);
        Ok(())
    });
}

#[test]
fn bad_ranks_and_indices_are_errors_that_change_nothing() {
    run(2, |job| {
        let (mut array, words) = (job.alloc::<u64>(4)?, job.alloc_atomic::<u64>(1)?);
        let strided = |start, step, block| array.put_strided(0, Stride { start, step, block }, &[1, 2]);
        let failures = [
            (array.put(2, 0, &[1]), ErrorKind::Rank),
            (array.put(2, 0, &[]), ErrorKind::Rank),
            (array.as_ptr(2).map(drop), ErrorKind::Rank),
            (array.put(0, 3, &[1, 2]), ErrorKind::Address),
            (array.write(0, usize::MAX, 1), ErrorKind::Address),
            (array.load(4).map(drop), ErrorKind::Address),
            (array.put_signal(0, 0, &[1], (&words, 1), Signal::Add(1)), ErrorKind::Address),
            (strided(0, usize::MAX, 1), ErrorKind::Address),
            (strided(1, 3, 1), ErrorKind::Address),
            (strided(0, 1, 0), ErrorKind::Argument),
            (words.set(0, 1, 1), ErrorKind::Address),
            (words.wait_any(0..0, |_, _| true).map(drop), ErrorKind::Argument),
        ];
        for (index, (result, kind)) in failures.into_iter().enumerate() {
            assert_eq!(result.map_err(|error| error.kind()), Err(kind), "case {index}");
        }
        job.with_local(&mut array, |local| assert_eq!(local, [0; 4]));
        Ok(())
    })
    .unwrap();
}

#[test]
fn an_allocation_fails_on_all_ranks_together() {
    run(3, |job| {
        assert_eq!(job.alloc::<u64>(usize::MAX).err().map(|error| error.kind()), Some(ErrorKind::Memory));
        assert_eq!(job.alloc::<u8>(1 + job.rank() / 2).err().map(|error| error.kind()), Some(ErrorKind::Mismatch));
        let other_width =
            if job.rank() == 0 { job.alloc_atomic::<u64>(1).err() } else { job.alloc_atomic::<u32>(2).err() };
        assert_eq!(other_width.map(|error| error.kind()), Some(ErrorKind::Mismatch));
        assert_eq!(job.alloc::<u8>(5)?.len(), 5);
        Ok(())
    })
    .unwrap();
}

#[test]
fn an_array_is_reused_only_once_every_rank_has_dropped_it() {
    run(3, |job| {
        let mut arrays = [job.alloc::<u64>(8)?, job.alloc(8)?, job.alloc(8)?].map(Some);
        let addresses = arrays.each_ref().map(|array| array.as_ref().unwrap().as_ptr(0).unwrap());
        arrays.iter().flatten().try_for_each(|array| array.store(0, 9))?;
        let kept = arrays[job.rank().min(1)].take().unwrap();
        drop(arrays);
        job.reclaim();

        let fresh = [job.alloc::<u64>(8)?, job.alloc(8)?];
        assert_eq!(fresh[0].as_ptr(0)?, addresses[2]);
        assert!(!addresses.contains(&fresh[1].as_ptr(0)?));
        assert_eq!([kept.read(0, 0)?, kept.read(2, 0)?, fresh[0].load(0)?], [9, 9, 0]);
        drop(kept);
        job.reclaim();
        assert_eq!(job.alloc::<u64>(8)?.as_ptr(0)?, addresses[0]);
        Ok(())
    })
    .unwrap();
}

#[test]
fn allocating_and_dropping_in_a_loop_reuses_memory() {
    run(2, |job| {
        for len in [1, 1 << 20] {
            let places = (0..1000).map(|_| job.alloc::<u8>(len)?.as_ptr(0)).collect::<Result<HashSet<_>, _>>()?;
            assert_eq!(places.len(), 2);
            job.reclaim();
        }
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_thread_can_drop_an_array_while_another_waits_for_peers() {
    run(2, |job| {
        let (dropped, array) = (job.alloc_atomic::<u64>(1)?, job.alloc::<u8>(1)?);
        std::thread::scope(|scope| {
            if job.rank() == 0 {
                scope.spawn(|| {
                    std::thread::sleep(std::time::Duration::from_millis(50));
                    drop(array);
                    dropped.set(1, 0, 1)
                });
            } else {
                dropped.wait_until(0, |value| value == 1)?;
            }
            job.reclaim();
            Ok(())
        })
    })
    .unwrap();
}

#[test]
fn a_signal_comes_after_its_data() {
    on_several_sizes(|job| {
        let ((_, next), len) = (neighbours(job), 5000);
        let (array, signals) = (job.alloc::<u64>(len)?, job.alloc_atomic::<u64>(3)?);
        let mut seen = vec![0; len];
        for round in 1..=50 {
            let signal = if round % 2 == 0 { Signal::Add(1) } else { Signal::Set(round) };
            array.put_signal(next, 0, &vec![round; len], (&signals, 2), signal)?;
            assert_eq!(signals.wait_any(1..3, |_, value| value == round)?, (2, round));
            array.get(job.rank(), 0, &mut seen)?;
            assert!(seen.iter().all(|&value| value == round));
            job.barrier();
        }
        Ok(())
    });
}

#[test]
fn each_atomic_returns_the_earlier_value() {
    on_several_sizes(|job| {
        let (next, words, floats) = (neighbours(job).1, job.alloc_atomic::<i32>(1)?, job.alloc_atomic::<f64>(1)?);
        let earlier = [
            words.swap(next, 0, 12)?,
            words.compare_swap(next, 0, 11, 99)?,
            words.compare_swap(next, 0, 12, -2)?,
            words.fetch_add(next, 0, 16)?,
            words.fetch_and(next, 0, 7)?,
            words.fetch_or(next, 0, 3)?,
            words.fetch_xor(next, 0, 5)?,
            words.fetch(next, 0)?,
        ];
        assert_eq!(earlier, [0, 12, 12, -2, 14, 6, 7, 2]);
        floats.set(next, 0, 1.5)?;
        assert_eq!(floats.wait_until(0, |value| value > 1.0)?, 1.5);
        Ok(())
    });
}

#[test]
fn a_lock_admits_one_thread_of_one_rank() {
    on_several_sizes(|job| {
        let (lock, total) = (job.alloc_lock()?, job.alloc::<usize>(1)?);
        let add = || {
            for _ in 0..200 {
                let _held = lock.lock();
                total.write(0, 0, total.read(0, 0).unwrap() + 1).unwrap();
            }
        };
        std::thread::scope(|scope| [scope.spawn(add), scope.spawn(add)].map(drop));
        job.barrier();
        assert_eq!(total.read(0, 0)?, 400 * job.ranks());
        let held = lock.try_lock();
        assert_eq!(job.reduce_value(Sum, usize::from(held.is_some())), 1);
        Ok(())
    });
}

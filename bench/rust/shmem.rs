//! The cases of shmem.c, through the Rust API. Rust has no symmetric static data, so those cases are left out.

mod timing;

use rushmem::{Job, Result, Stride, Sum, Sym};
use std::hint::black_box;
use timing::{Timer, consume, produce};

const LARGEST: usize = 32 << 20;
const SIZES: [usize; 5] = [8, 4 << 10, 64 << 10, 1 << 20, LARGEST];
const BURST: usize = 1024;

fn one_sided(job: &Job, timer: &Timer, source: &mut [i64], target: &mut Sym<i64>) -> Result<()> {
    let (rank, partner) = (job.rank(), job.rank() ^ 1);
    let (flag, counter) = (job.alloc_atomic::<i64>(16)?, job.alloc_atomic::<i64>(16)?);
    for bytes in SIZES {
        let source = &mut source[..bytes / 8];
        timer.measure("pingpong", bytes, 2, |serial| {
            for leg in 0..2 {
                if rank % 2 == leg {
                    produce(source, serial);
                    target.put(partner, 0, source)?;
                    flag.set(partner, 0, serial)?;
                } else {
                    flag.wait_until(0, |seen| seen == serial)?;
                    let differ = |differing, index| target.load(index).map(|word| differing | word ^ serial);
                    assert!((0..source.len()).step_by(8).try_fold(0, differ)? == 0, "stale or torn data");
                }
            }
            Ok(())
        })?;
    }
    timer.measure("scatter", 8, BURST, |serial| {
        (0..BURST).try_for_each(|index| target.write(partner, index * 7, serial))?;
        rushmem::quiet();
        target.read(partner, (BURST - 1) * 7).map(|last| assert_eq!(last, serial))
    })?;
    timer.measure("strided", 64 << 10, 1, |serial| {
        source[0] = serial;
        target.put_strided(partner, Stride { start: 0, step: 2, block: 1 }, &source[..8 << 10])?;
        rushmem::quiet();
        target.read(partner, 0).map(|first| assert_eq!(first, serial))
    })?;
    job.with_local(target, |target| target.fill(rank as i64));
    for bytes in SIZES.into_iter().step_by(2) {
        let fetched = &mut source[..bytes / 8];
        timer.measure("get", bytes, 1, |_| {
            target.get(partner, 0, fetched).map(|()| assert_eq!(fetched[bytes / 8 - 1], partner as i64))
        })?;
    }
    let mut done = 0..;
    timer.measure("fetch_add", 8, 1, |_| {
        counter.fetch_add(partner, 0, 1).map(|old| assert_eq!(Some(old), done.next()))
    })?;
    let lock = job.alloc_lock()?;
    timer.measure("lock", 8, 1, |serial| {
        let (_held, mine) = (lock.lock(), serial * job.ranks() as i64 + rank as i64);
        target.write(0, 8, mine)?;
        rushmem::quiet();
        target.read(0, 8).map(|seen| assert_eq!(seen, mine))
    })
}

fn collectives(job: &Job, timer: &Timer, source: &mut [i64], target: &mut [i64]) -> Result<()> {
    timer.measure("barrier", 0, 1, |_| {
        job.barrier();
        Ok(())
    })?;
    for bytes in SIZES.into_iter().take(4) {
        let (source, target) = (&mut source[..bytes / 8], &mut target[..bytes / 8]);
        timer.measure("reduce", bytes, 1, |serial| {
            produce(source, serial);
            job.reduce_into(Sum, source, target)?;
            consume(target, serial * job.ranks() as i64);
            job.barrier();
            Ok(())
        })?;
    }
    for bytes in [8, 1 << 20] {
        let values = if job.rank() == 0 { &mut source[..bytes / 8] } else { &mut target[..bytes / 8] };
        timer.measure("broadcast", bytes, 1, |serial| {
            if job.rank() == 0 {
                produce(values, serial);
            }
            job.broadcast(0, values)?;
            if job.rank() != 0 {
                consume(values, serial);
            }
            job.barrier();
            Ok(())
        })?;
    }
    for bytes in [64, 256 << 10] {
        let (source, target) = (&mut source[..bytes / 8 * job.ranks()], &mut target[..bytes / 8 * job.ranks()]);
        timer.measure("alltoall", bytes, 1, |serial| {
            produce(source, serial);
            job.all_to_all(source, target)?;
            consume(target, serial);
            job.barrier();
            Ok(())
        })?;
    }
    timer.measure("malloc", 4096, 1, |_| job.alloc::<u8>(4096).map(|array| drop(black_box(array))))
}

fn main() -> Result<()> {
    rushmem::run(2, |job| {
        assert!(job.ranks() % 2 == 0 && job.ranks() <= 128, "needs an even number of ranks, at most 128");
        let timer = Timer::new(job)?;
        let (mut source, mut target) = (job.alloc(LARGEST / 8)?, job.alloc(LARGEST / 8)?);
        job.try_with_local(&mut source, |source| {
            one_sided(job, &timer, source, &mut target)?;
            job.try_with_local(&mut target, |target| Ok(collectives(job, &timer, source, target)?));
            Ok(())
        });
        Ok(())
    })
}

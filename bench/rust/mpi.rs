//! The cases of mpi.c, through the Rust API. Rust has no windows, so `fetch_add` is left out.

mod timing;

use rushmem::{Job, Result, Selection, Stride, Sum, scope};
use std::hint::black_box;
use timing::{Timer, consume, produce};

const LARGEST: usize = 32 << 20;
const SIZES: [usize; 6] = [8, 256, 4 << 10, 64 << 10, 1 << 20, LARGEST];
const WINDOW: usize = 64;
const BACKLOG: usize = 1024;

struct Cases<'a> {
    job: &'a Job,
    timer: &'a Timer<'a>,
    source: &'a mut [i64],
    target: &'a mut [i64],
}

impl Cases<'_> {
    fn bounce(&mut self, name: &str, bytes: usize, touched: usize) -> Result<()> {
        let (job, partner, words) = (self.job, self.job.rank() ^ 1, bytes / 8);
        let (source, target) = (&mut self.source[..words], &mut self.target[..words]);
        self.timer.measure(name, bytes, 2, |serial| {
            for leg in 0..2 {
                if job.rank() % 2 == leg {
                    produce(&mut source[..touched / 8], serial);
                    source[words - 1] = serial;
                    job.send(partner, 0, source)?;
                } else {
                    job.receive(partner, 0, target)?;
                    consume(&target[..touched / 8], serial);
                    assert_eq!(target[words - 1], serial, "last word");
                }
            }
            Ok(())
        })
    }

    fn stream(&mut self, bytes: usize) -> Result<()> {
        let (job, partner, words) = (self.job, self.job.rank() ^ 1, bytes / 8);
        let (source, target) = (&mut self.source[..WINDOW * words], &mut self.target[..WINDOW * words]);
        self.timer.measure("stream", bytes, WINDOW, |serial| {
            scope(|scope| {
                for ((from, to), value) in source.chunks_mut(words).zip(target.chunks_mut(words)).zip(serial..) {
                    from[0] = value;
                    if job.rank() % 2 == 1 {
                        job.start_receive(scope, partner, 1, to)?;
                    } else {
                        job.start_send(scope, partner, 1, from)?;
                    }
                }
                Ok(())
            })?;
            if job.rank() % 2 == 1 {
                assert!((0..WINDOW).all(|index| target[index * words] == serial + index as i64), "stream order");
                job.send::<u8>(partner, 2, &[])
            } else {
                job.receive::<u8>(partner, 2, &mut []).map(drop)
            }
        })
    }

    /// Receives are posted in the opposite order to the sends: the cost of matching.
    fn backlog(&mut self) -> Result<()> {
        let (job, partner, target) = (self.job, self.job.rank() ^ 1, &mut self.target[..BACKLOG]);
        self.timer.measure("backlog", 8, BACKLOG, |serial| {
            scope(|scope| {
                for (tag, slot) in target.chunks_mut(1).enumerate().rev() {
                    job.start_receive(scope, partner, tag as u32, slot)?;
                }
                (0..BACKLOG).try_for_each(|tag| job.send(partner, tag as u32, &[serial + tag as i64]))
            })?;
            assert!(target.iter().zip(serial..).all(|(&word, value)| word == value), "tag match");
            Ok(())
        })
    }

    fn halo(&mut self, bytes: usize) -> Result<()> {
        let (job, source, target) = (self.job, &mut self.source[..bytes / 8], &mut self.target[..bytes / 8]);
        self.timer.measure("halo", bytes, 1, |serial| {
            let (rank, ranks) = (job.rank(), job.ranks());
            produce(source, serial);
            job.send_receive((rank + 1) % ranks, 3, source, (rank + ranks - 1) % ranks, 3, target)?;
            consume(target, serial);
            Ok(())
        })
    }

    fn strided(&mut self, bytes: usize) -> Result<()> {
        let (job, partner) = (self.job, self.job.rank() ^ 1);
        let (source, target) = (&mut self.source[..2 * bytes / 8], &mut self.target[..2 * bytes / 8]);
        let every_other = Selection::strided(Stride { start: 0, step: 2, block: 1 }, bytes / 8)?;
        self.timer.measure("strided", bytes, 1, |serial| {
            produce(source, serial);
            job.send_receive_selected(partner, 4, (source, &every_other), partner, 4, (target, &every_other))?;
            consume(target, serial);
            Ok(())
        })
    }

    fn allreduce(&mut self, bytes: usize) -> Result<()> {
        let job = self.job;
        let mine: &mut [f64] = bytemuck::cast_slice_mut(&mut self.source[..bytes / 8]);
        let sums: &mut [f64] = bytemuck::cast_slice_mut(&mut self.target[..bytes / 8]);
        self.timer.measure("allreduce", bytes, 1, |serial| {
            mine.iter_mut().step_by(8).for_each(|value| *value = serial as f64);
            job.reduce_into(Sum, mine, sums)?;
            let expected = serial as f64 * job.ranks() as f64;
            assert!(sums.iter().step_by(8).fold(true, |is_right, &sum| is_right & (sum == expected)), "sum");
            Ok(())
        })
    }

    fn broadcast(&mut self, bytes: usize) -> Result<()> {
        let (job, target) = (self.job, &mut self.target[..bytes / 8]);
        self.timer.measure("bcast", bytes, 1, |serial| {
            let root = serial as usize % job.ranks();
            if job.rank() == root {
                produce(target, serial);
            }
            job.broadcast(root, target).map(|()| consume(target, serial))
        })
    }

    fn all_to_all(&mut self, bytes: usize) -> Result<()> {
        let (job, words) = (self.job, bytes / 8 * self.job.ranks());
        let (source, target) = (&mut self.source[..words], &mut self.target[..words]);
        self.timer.measure("alltoall", bytes, 1, |serial| {
            produce(source, serial);
            job.all_to_all(source, target).map(|()| consume(target, serial))
        })
    }

    fn gather(&mut self, bytes: usize) -> Result<()> {
        let job = self.job;
        let (source, target) = (&mut self.source[..bytes / 8], &mut self.target[..bytes / 8 * job.ranks()]);
        self.timer.measure("allgather", bytes, 1, |serial| {
            produce(source, serial);
            job.gather_into(source, target).map(|()| consume(target, serial))
        })
    }

    fn on_private_memory(&mut self) -> Result<()> {
        let (job, timer, blocks) = (self.job, self.timer, [64, 4 << 10, 256 << 10]);
        SIZES.into_iter().try_for_each(|bytes| self.bounce("pingpong", bytes, 8))?;
        SIZES[2..].iter().try_for_each(|&bytes| self.bounce("used_pingpong", bytes, bytes))?;
        SIZES[..4].iter().try_for_each(|&bytes| self.stream(bytes))?;
        self.backlog()?;
        SIZES[1..5].iter().try_for_each(|&bytes| self.halo(bytes))?;
        self.strided(256 << 10)?;
        timer.measure("barrier", 0, 1, |_| {
            job.barrier();
            Ok(())
        })?;
        self.source.fill(0);
        SIZES.into_iter().try_for_each(|bytes| self.allreduce(bytes))?;
        SIZES.into_iter().step_by(2).try_for_each(|bytes| self.broadcast(bytes))?;
        blocks.into_iter().try_for_each(|bytes| self.all_to_all(bytes))?;
        blocks.into_iter().try_for_each(|bytes| self.gather(bytes))?;
        timer.measure("comm_split", 0, 1, |_| {
            black_box(job.split_by(0, -(job.rank() as i32)));
            Ok(())
        })
    }
}

fn main() -> Result<()> {
    rushmem::run(2, |job| {
        assert!(job.ranks() % 2 == 0 && job.ranks() <= 128, "needs an even number of ranks, at most 128");
        let timer = &Timer::new(job)?;
        // Ones give real pages, not the kernel's page of zeros.
        Cases { job, timer, source: &mut vec![1; LARGEST / 8], target: &mut vec![1; LARGEST / 8] }
            .on_private_memory()?;
        let (source, target) = (&mut job.alloc_buffer(LARGEST / 8)?, &mut job.alloc_buffer(LARGEST / 8)?);
        let mut cases = Cases { job, timer, source, target };
        Ok(SIZES[3..].iter().try_for_each(|&bytes| cases.bounce("alloc_mem_pingpong", bytes, bytes))?)
    })
}

//! The method of timing.h, which says more.

use rushmem::{Job, Max, Result, SymAtomic};
use std::cell::Cell;
use std::time::Instant;

pub fn produce(words: &mut [i64], value: i64) {
    words.iter_mut().step_by(8).for_each(|word| *word = value);
}

pub fn consume(words: &[i64], value: i64) {
    assert!(words.iter().step_by(8).fold(0, |differing, word| differing | word ^ value) == 0, "stale or torn data");
}

pub struct Timer<'job> {
    job: &'job Job,
    only: String,
    serial: Cell<i64>,
    ball: SymAtomic<'job, usize>,
}

impl<'job> Timer<'job> {
    pub fn new(job: &'job Job) -> Result<Self> {
        let only = std::env::args().nth(1).unwrap_or_default();
        Ok(Self { job, only, serial: Cell::new(0), ball: job.alloc_atomic(1)? })
    }

    fn batch(&self, steps: i64, step: &mut impl FnMut(i64) -> Result<()>) -> Result<f64> {
        let first = self.serial.replace(self.serial.get() + steps) + 1;
        self.job.barrier();
        let start = Instant::now();
        (first..first + steps).try_for_each(step)?;
        Ok(self.job.reduce_value(Max, start.elapsed().as_nanos() as f64))
    }

    fn core_distance(&self) -> Result<f64> {
        const BOUNCES: usize = 1000;
        if std::env::var_os("RACE_PROBE").is_none() {
            return Ok(0.0);
        }
        let (rank, mut start) = (self.job.rank(), Instant::now());
        self.job.barrier();
        self.ball.set(rank, 0, 0)?;
        self.job.barrier();
        for bounce in (0..=BOUNCES).filter(|_| rank < 2) {
            let mut spins = 0;
            while self.ball.fetch(0, 0)? != 2 * bounce + rank {
                spins += 1;
                if spins > 5000 {
                    std::thread::yield_now();
                }
            }
            self.ball.set(0, 0, 2 * bounce + rank + 1)?;
            if bounce == 1 {
                start = Instant::now();
            }
        }
        Ok(start.elapsed().as_nanos() as f64 / (2 * BOUNCES - 2) as f64)
    }

    pub fn measure(
        &self,
        name: &str,
        bytes: usize,
        operations: usize,
        mut step: impl FnMut(i64) -> Result<()>,
    ) -> Result<()> {
        if !name.starts_with(&self.only) {
            return Ok(());
        }
        let mut steps = 1;
        self.batch(2, &mut step)?;
        while self.batch(steps, &mut step)? < 1e7 {
            steps *= 2;
        }
        for _ in 0..5 {
            let before = self.core_distance()?;
            let each = self.batch(steps, &mut step)? / steps as f64 / operations as f64;
            let after = self.core_distance()?;
            if self.job.rank() == 0 {
                println!("{name}/{bytes} {each:.2} {before:.0} {after:.0}");
            }
        }
        Ok(())
    }
}

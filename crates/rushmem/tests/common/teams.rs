//! Teams to try collectives on, and values for their members.

use rushmem::{Team, run};

/// On both sides of the sizes at which the method changes.
const LENS: [usize; 8] = [0, 1, 2, 3, 1000, 5001, 33_000, 300_007];

/// Runs `check` on the whole job, on a team that is numbered backwards, and on teams that are not evenly spaced.
pub fn on_several_teams(check: fn(&Team, usize) -> rushmem::Result<()>) {
    for ranks in [1, 2, 3, 7, 10] {
        let job = run(ranks, |job| {
            let backwards = job.split(ranks - 1, -2, ranks.div_ceil(2))?;
            let uneven = job.split_by(u32::from(job.rank() % 4 == 1), (job.rank() * 5 % 7) as i32);
            let lens = LENS.into_iter().filter(|len| len * ranks < 1 << 20);
            for team in [Some(&**job), backwards.as_ref(), uneven.as_ref()].into_iter().flatten() {
                lens.clone().try_for_each(|len| check(team, len))?;
            }
            Ok(())
        });
        job.unwrap();
    }
}

/// Of such different magnitudes that the order of additions shows.
pub fn values(rank: usize, len: usize) -> Vec<f32> {
    (0..len).map(|index| ((index * 31 + rank * 17) % 101) as f32 * 7f32.powi((rank + index) as i32 % 9 - 4)).collect()
}

pub fn sum_of(ranks: std::ops::Range<usize>, len: usize) -> Vec<f32> {
    ranks
        .fold(vec![0.0; len], |sums, rank| sums.iter().zip(values(rank, len)).map(|(sum, value)| sum + value).collect())
}

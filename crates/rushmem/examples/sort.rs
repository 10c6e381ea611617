//! A distributed bucket sort: `cargo run --release --example sort`.
//!
//! Each rank makes random keys and sends each to the rank that owns its range. An atomic counter on the receiver
//! hands out the space.

use rushmem::{Sum, Xor};
use std::time::Instant;

const KEYS_PER_RANK: usize = 1 << 20;

fn main() -> rushmem::Result<()> {
    rushmem::run(4, |job| {
        let (me, ranks) = (job.rank(), job.ranks());
        let scrambled = |index: usize| ((index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        let keys: Vec<u32> = (me * KEYS_PER_RANK..).take(KEYS_PER_RANK).map(scrambled).collect();
        let owner = |key: u32| (key as usize * ranks) >> 32;
        let checksum = |keys: &[u32]| job.reduce_value(Xor, keys.iter().fold(0, |sum, key| sum ^ key));
        let mut inbox = job.alloc::<u32>(2 * KEYS_PER_RANK)?;
        let filled = job.alloc_atomic::<usize>(1)?;

        let start = Instant::now();
        let mut buckets = vec![Vec::new(); ranks];
        keys.iter().for_each(|&key| buckets[owner(key)].push(key));
        for (rank, bucket) in buckets.iter().enumerate() {
            inbox.put(rank, filled.fetch_add(rank, 0, bucket.len())?, bucket)?;
        }
        job.try_with_local(&mut inbox, |inbox| {
            let mine = &mut inbox[..filled.load(0)?];
            mine.sort_unstable();
            assert_eq!(job.reduce_value(Sum, mine.len()), ranks * KEYS_PER_RANK);
            let elapsed = start.elapsed();

            assert!(mine.iter().all(|&key| owner(key) == me));
            assert_eq!(checksum(mine), checksum(&keys));
            if me == 0 {
                println!("{ranks} ranks sorted {} keys in {elapsed:.1?}.", ranks * KEYS_PER_RANK);
            }
            Ok(())
        });
        Ok(())
    })
}

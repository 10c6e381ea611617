//! Under the launcher, one process is a rank of each job in turn. Each leaves a message unreceived.

fn main() -> rushmem::Result<()> {
    (0..3).try_for_each(|round| {
        rushmem::run(1, |job| {
            let right = (job.rank() + 1) % job.ranks();
            let (values, mut received) = (job.alloc_buffer::<u8>(1 << 20)?, vec![1u8; 1 << 20]);
            let status = job.send_receive(right, round, &values, None, None, &mut received)?;
            assert!(status.tag == round && received == *values);
            Ok(job.send(right, 99, &[round])?)
        })
    })
}

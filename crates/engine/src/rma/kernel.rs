//! Reaching another rank's private memory through the kernel.
//!
//! A mechanism is used with a rank only after it has fetched that rank's proof. Besides permission, that shows that
//! the rank's PID names the same process here.

use crate::job::{Job, Key};
use crate::os::cma;
use crate::os::knem::{Engine, Knem};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

static PROOF: AtomicUsize = AtomicUsize::new(0);
static IS_CMA_WANTED: AtomicBool = AtomicBool::new(false);

/// Lets the other ranks reach this one. They can from the next time that they hear from it.
pub fn introduce(job: &Job, knem: Option<&Knem>, wants_cma: bool) {
    let mut proof = [1; size_of::<usize>()];
    // If this fails, the PID in the proof still tells the job's processes apart.
    let _ = rustix::rand::getrandom(&mut proof[1..], rustix::rand::GetRandomFlags::NONBLOCK);
    PROOF.store(usize::from_ne_bytes(proof) ^ (std::process::id() as usize) << 32, Relaxed);
    IS_CMA_WANTED.store(wants_cma, Relaxed);
    if wants_cma && (job.ranks() > 1 || job.errand().is_some()) {
        cma::admit(job.board.header().launcher.load(Relaxed));
    }
    let address = PROOF.as_ptr().addr();
    job.put(Key::Pid, std::process::id() as usize);
    job.put(Key::Proof, PROOF.load(Relaxed));
    job.put(Key::ProofAddress, address);
    job.put(
        Key::ProofCookie,
        knem.and_then(|knem| knem.declare(address, size_of::<usize>()).ok()).unwrap_or(0) as usize,
    );
}

/// Whether the settings let this rank use CMA.
pub fn is_cma_wanted() -> bool {
    IS_CMA_WANTED.load(Relaxed)
}

fn test(job: &Job, rank: usize, fetch: impl FnOnce(*mut u8, usize) -> io::Result<()>) -> io::Result<()> {
    let mut fetched = 0usize;
    fetch((&raw mut fetched).cast(), size_of::<usize>())?;
    if fetched == job.get(rank, Key::Proof) { Ok(()) } else { Err(io::Error::other("a test copy came out wrong")) }
}

/// The PID of `rank`, if CMA works with it.
pub fn test_cma(job: &Job, rank: usize) -> io::Result<i32> {
    let proven = job.proven_pid(rank);
    if proven.load(Relaxed) == 0 {
        let (pid, address) = (job.get(rank, Key::Pid) as i32, job.get(rank, Key::ProofAddress));
        // SAFETY: `test` passes a local of that length.
        test(job, rank, |to, len| unsafe { cma::copy(pid, to, address, len, false) })?;
        proven.store(pid, Relaxed);
    }
    Ok(proven.load(Relaxed))
}

pub fn test_knem(job: &Job, rank: usize, knem: &Knem) -> io::Result<()> {
    match job.get(rank, Key::ProofCookie) as u64 {
        0 => Err(io::Error::other("it cannot use the device")),
        // SAFETY: `test` passes a local of that length, and the copy is over on return.
        cookie => test(job, rank, |to, len| unsafe { knem.read(to, cookie, len, Engine::Cpu) }.unwrap_or(Ok(()))),
    }
}

/// Moves `len` bytes by CMA between our `own` and the address `other` on `rank`.
///
/// # Safety
/// Nothing may hold a reference to the bytes written.
pub unsafe fn copy(job: &Job, rank: usize, own: *mut u8, other: usize, len: usize, is_outward: bool) -> io::Result<()> {
    // SAFETY: the PID is the rank's, and the caller vouches for the rest.
    unsafe { cma::copy(test_cma(job, rank)?, own, other, len, is_outward) }
}

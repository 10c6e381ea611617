//! A first-come, first-served lock that readers can share. Taking it and releasing it are one addition each.

use super::atomic::{AtomicU64, Ordering::*};

/// How a lock is held. Each value is what that adds to the lock's two counts, which carry and wrap alike.
#[derive(Clone, Copy, PartialEq)]
#[repr(u64)]
pub enum Hold {
    /// Nobody else has the lock meanwhile.
    Exclusive = 1,
    /// Nobody has it exclusively meanwhile.
    Shared = 1 << 32,
}

#[derive(Default)]
#[repr(C)]
pub struct FairLock {
    requests: AtomicU64,
    releases: AtomicU64,
}

/// A place in a lock's queue.
#[derive(Clone, Copy)]
pub struct Claim {
    hold: Hold,
    earlier: u64,
}

impl Claim {
    /// It is not granted before a release has returned this.
    pub fn turn(self) -> u32 {
        self.earlier as u32
    }
}

impl FairLock {
    /// The caller must wait until the claim is granted, and release it.
    #[inline]
    pub fn request(&self, hold: Hold) -> Claim {
        Claim { hold, earlier: self.requests.fetch_add(hold as u64, Relaxed) }
    }

    #[inline]
    pub fn is_granted(&self, claim: Claim) -> bool {
        let releases = self.releases.load(Acquire); // Acquire: RELEASE
        match claim.hold {
            Hold::Exclusive => releases == claim.earlier,
            // Later turns may have been given up meanwhile.
            Hold::Shared => (releases as u32).wrapping_sub(claim.turn()) as i32 >= 0,
        }
    }

    /// Whether the claim is exclusive, has only readers before it, and has readers behind it. Such a claim may be
    /// released before it is granted: later exclusive ones still count on all those readers.
    pub fn holds_up_readers(&self, claim: Claim) -> bool {
        claim.hold == Hold::Exclusive
            && self.releases.load(Relaxed) as u32 == claim.turn()
            && self.requests.load(Relaxed).wrapping_sub(claim.earlier) >= Hold::Shared as u64
    }

    /// Returns whose [`Claim::turn`] it is now.
    #[inline]
    pub fn release(&self, hold: Hold) -> u32 {
        self.releases.fetch_add(hold as u64, Release).wrapping_add(hold as u64) as u32 // Release: RELEASE
    }

    /// Whether anybody seems to hold it or to wait for it.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.requests.load(Relaxed) != self.releases.load(Relaxed)
    }
}

//! The arithmetic of a first-come, first-served lock in one 64-bit word that starts as zero.

/// The state of the word. The next ticket to give out is in the top 24 bits, and the one being served in the
/// bottom 24. Both are changed by adding, which is one trip to the cache line where a compare-and-swap is two.
#[derive(Clone, Copy)]
pub struct Ticket(pub u64);

const BITS: u32 = 24;
const MASK: u64 = (1 << BITS) - 1;

impl Ticket {
    /// Add this to queue up. The old state's `next` is then the caller's ticket.
    pub const TAKE: u64 = 1 << (64 - BITS);
    /// Add this to release, then add the old state's `carry`.
    pub const RELEASE: u64 = 1;

    pub fn next(self) -> u64 {
        self.0 >> (64 - BITS)
    }

    pub fn serving(self) -> u64 {
        self.0 & MASK
    }

    pub fn is_free(self) -> bool {
        self.next() == self.serving()
    }

    /// What undoes a release's overflow into the spare bits between the two counts, if it had one.
    pub fn carry(self) -> Option<u64> {
        (self.serving() == MASK).then_some((MASK + 1).wrapping_neg())
    }
}

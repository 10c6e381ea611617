//! Updates that are atomic for each element: one word by the CPU's atomics, and more by the vector kernels, under
//! the target's latch.

use super::transfer::{Spot, parts, room};
use super::{Hold, Window};
use crate::Result;
use crate::copy::{self, Flow};
use crate::datatype::Buffer;
use crate::reduce::Kernel;
use crate::rma::{Atomic, apply};

/// What to do to each element, given an operand.
#[derive(Clone, Copy)]
pub enum Update<'a> {
    /// Nothing. There is no operand.
    Fetch,
    /// Stores the operand.
    Replace,
    /// Stores the operand if the one element equals that at this address.
    ReplaceIf(*const u8),
    /// Combines the element, on the left, with the operand.
    Combine(&'a Kernel),
}

/// How often a member looks at a latch before it queues for it: with a CPU of its own, and when each look is a yield.
const PATIENCE: [u32; 2] = [1024, 16];

/// The `WIDTH` bytes at `from`, in the low bits.
#[inline(always)]
unsafe fn bits<const WIDTH: usize>(from: *const u8) -> u64 {
    const { assert!(cfg!(target_endian = "little") && WIDTH <= 8) };
    let mut word = 0u64;
    // SAFETY: the caller vouches for the source, and the word has the room.
    unsafe { (&raw mut word).cast::<u8>().copy_from_nonoverlapping(from, WIDTH) };
    word
}

/// Makes an update to the aligned word at `address`, and returns what that held.
#[inline(always)]
unsafe fn update_word<const WIDTH: usize>(address: *mut u8, update: Update, operand: *const u8) -> u64 {
    // SAFETY: the caller vouches for the word and the operand, and a kernel's element is as wide.
    unsafe {
        match update {
            Update::Fetch => apply(address, WIDTH, Atomic::Fetch),
            Update::Replace => apply(address, WIDTH, Atomic::Swap(bits::<WIDTH>(operand))),
            Update::ReplaceIf(expected) => {
                apply(address, WIDTH, Atomic::CompareSwap(bits::<WIDTH>(expected), bits::<WIDTH>(operand)))
            }
            Update::Combine(kernel) if kernel.adds_integers() => {
                apply(address, WIDTH, Atomic::Add(bits::<WIDTH>(operand)))
            }
            Update::Combine(kernel) => {
                copy::prefetch_to_write(address.addr());
                let (mut earlier, mut next) = (apply(address, WIDTH, Atomic::Fetch), [0; WIDTH]);
                loop {
                    (kernel.combine)(next.as_mut_ptr(), (&raw const earlier).cast(), operand, 1);
                    match apply(address, WIDTH, Atomic::CompareSwap(earlier, bits::<WIDTH>(next.as_ptr()))) {
                        found if found == earlier => return found,
                        found => earlier = found,
                    }
                }
            }
        }
    }
}

/// Makes an update to `len` dense bytes that nobody else updates meanwhile. Returns whether it may have changed them.
#[inline(always)]
unsafe fn update_run(address: *mut u8, len: usize, update: Update, operand: *const u8) -> bool {
    // SAFETY: the caller vouches for the elements and the operands.
    unsafe {
        match update {
            Update::Fetch => return false,
            Update::ReplaceIf(expected) if (0..len).any(|at| copy::load(address.add(at)) != *expected.add(at)) => {
                return false;
            }
            Update::Replace | Update::ReplaceIf(_) => copy::bytes(address, operand, len, Flow::Out),
            Update::Combine(kernel) => (kernel.combine)(address, address, operand, len / kernel.size),
        }
    }
    true
}

/// The size of the longest element.
const LONGEST: usize = 32;

/// Lets `work` use copies of the inputs if they could be one element. Programs often have the result overwrite one of
/// them, which is harmless for a word, and so should not depend on the kind of memory.
#[inline(always)]
unsafe fn with_inputs<T>(
    update: Update,
    operand: *const u8,
    len: usize,
    work: impl FnOnce(Update, *const u8) -> T,
) -> T {
    if len > LONGEST || matches!(update, Update::Fetch) {
        return work(update, operand);
    }
    let mut copies = [[0; LONGEST]; 2];
    let [own_operand, own_expected] = copies.each_mut().map(|copy| copy.as_mut_ptr());
    // SAFETY: the caller vouches for the inputs, which fit.
    unsafe {
        copy::bytes(own_operand, operand, len, Flow::Local);
        let Update::ReplaceIf(expected) = update else { return work(update, own_operand) };
        copy::bytes(own_expected, expected, len, Flow::Local);
    }
    work(Update::ReplaceIf(own_expected), own_operand)
}

impl Window {
    #[inline(always)]
    fn take_latch(&self, member: usize) -> Result<()> {
        let latch = &self.members[member].control.guard.latch;
        copy::prefetch_to_write((&raw const *latch).addr());
        if latch.try_take() { Ok(()) } else { self.wait_for_latch(member) }
    }

    #[cold]
    #[inline(never)]
    fn wait_for_latch(&self, member: usize) -> Result<()> {
        let guard = &self.members[member].control.guard;
        let (latch, mut patience, mut claim) = (&guard.latch, PATIENCE[usize::from(self.job.is_crowded())], None);
        self.wait_among(&guard.sleepers, || match claim {
            Some(claim) => latch.overdue.is_granted(claim) && latch.try_take_first(),
            None if latch.try_take() => true,
            None => {
                patience -= 1;
                claim = (patience == 0).then(|| latch.overdue.request(Hold::Exclusive));
                false
            }
        })?;
        claim.inspect(|_| _ = latch.overdue.release(Hold::Exclusive));
        Ok(())
    }

    #[inline(always)]
    fn release_latch(&self, member: usize) {
        let guard = &self.members[member].control.guard;
        guard.latch.release();
        self.wake(&guard.sleepers);
    }

    /// Does `work` while nobody else updates `member`'s memory.
    #[inline(always)]
    fn alone<T>(&self, member: usize, work: impl FnOnce() -> T) -> Result<T> {
        self.take_latch(member)?;
        if let Some(enrolled) = self.members[member].control.guard.latch.enrolled.take(self.size()) {
            self.wait_for_atomics(member, enrolled);
        }
        let result = work();
        self.note_stores();
        self.release_latch(member);
        Ok(result)
    }

    #[inline(never)]
    fn wait_for_atomics(&self, member: usize, origins: impl Iterator<Item = usize>) {
        for origin in origins {
            self.job.watch(|| (!self.members[origin].control.presence.is_at(member)).then_some(()));
        }
    }

    #[inline(always)]
    unsafe fn word<const WIDTH: usize>(
        &self,
        member: usize,
        address: *mut u8,
        update: Update,
        operand: *const u8,
        result: Option<*mut u8>,
    ) -> Result<()> {
        let (latch, presence) = (&self.members[member].control.guard.latch, &self.control.presence);
        let is_enrolled = presence.enter(self.me, latch, member);
        if !is_enrolled {
            self.enrol(member)?;
        }
        // SAFETY: as the caller promises.
        let earlier = unsafe { update_word::<WIDTH>(address, update, operand) };
        if is_enrolled {
            presence.leave();
        } else {
            self.release_latch(member);
        }
        // SAFETY: likewise.
        result.inspect(|result| unsafe { result.copy_from_nonoverlapping((&raw const earlier).cast(), WIDTH) });
        Ok(())
    }

    /// Leaves the latch taken, so that this member gets at least one update in before a loop ends the enrolment.
    #[cold]
    #[inline(never)]
    fn enrol(&self, member: usize) -> Result<()> {
        self.take_latch(member).map(|()| self.members[member].control.guard.latch.enrolled.add(self.me))
    }

    /// Makes an update to `len` bytes at an address that [`Window::direct`] gave for `member`, and copies what they
    /// held to `result`.
    ///
    /// # Safety
    /// The bytes must be whole elements, and the operands, the result and any that are compared as many.
    #[inline(always)]
    pub unsafe fn update(
        &self,
        member: usize,
        (address, len): (*mut u8, usize),
        update: Update,
        operand: *const u8,
        result: Option<*mut u8>,
    ) -> Result<()> {
        let is_one = !matches!(update, Update::Combine(kernel) if kernel.size != len);
        let is_word = |width: usize| len == width && is_one && address.addr().is_multiple_of(width);
        // SAFETY: as the caller promises.
        unsafe {
            if is_word(8) {
                self.word::<8>(member, address, update, operand, result)
            } else if is_word(4) {
                self.word::<4>(member, address, update, operand, result)
            } else {
                self.update_runs(member, (address, len), update, operand, result)
            }
        }
    }

    #[inline(never)]
    unsafe fn update_runs(
        &self,
        member: usize,
        (address, len): (*mut u8, usize),
        update: Update,
        operand: *const u8,
        result: Option<*mut u8>,
    ) -> Result<()> {
        for (offset, len) in parts(len) {
            let (address, operand) = (address.wrapping_add(offset), operand.wrapping_add(offset));
            // SAFETY: the part lies within the ranges for which the caller vouches.
            self.alone(member, || unsafe {
                let Some(result) = result else { return update_run(address, len, update, operand) };
                with_inputs(update, operand, len, |update, operand| {
                    copy::bytes(result.add(offset), address, len, Flow::In);
                    update_run(address, len, update, operand)
                })
            })?;
        }
        Ok(())
    }
}

impl Spot<'_> {
    /// Makes an update to as many elements as there are operands, and copies what all of them held to `result`.
    ///
    /// # Safety
    /// The buffers must be valid. The operands must be whole elements, no longer than this, and empty for a fetch. The
    /// result must be no shorter than this.
    pub unsafe fn update(&self, update: Update, operands: &Buffer, result: Option<&Buffer>) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            self.update_range(0, operands.len, update, operands, result)?;
            let rest = if result.is_some() { self.buffer.len - operands.len } else { 0 };
            self.update_range(operands.len, rest, Update::Fetch, &Buffer::dense(operands.start, 0), result)
        }
    }

    unsafe fn update_range(
        &self,
        start: usize,
        len: usize,
        update: Update,
        operands: &Buffer,
        result: Option<&Buffer>,
    ) -> Result<()> {
        let Self { window, member, .. } = *self;
        if let Some(address) = self.dense()
            && operands.layout.is_none()
            && result.is_none_or(|result| result.layout.is_none())
        {
            let (run, result) = ((address.wrapping_add(start), len), result.map(|all| all.start.wrapping_add(start)));
            // SAFETY: as the caller promises.
            return unsafe { window.update(member, run, update, operands.start, result) };
        }
        let (mut elements, mut packed) = (room(len), room(if operands.layout.is_some() { len } else { 0 }));
        let elements = elements.as_mut_ptr();
        for (offset, len) in parts(len).map(|(offset, len)| (start + offset, len)) {
            // SAFETY: the caller vouches for the buffers, and the part fits each room.
            unsafe {
                let operand = if operands.layout.is_some() {
                    operands.read(offset, packed.as_mut_ptr(), len, Flow::Local);
                    packed.as_mut_ptr()
                } else {
                    operands.start.wrapping_add(offset)
                };
                window.alone(member, || {
                    if matches!(update, Update::Replace) && result.is_none() {
                        return self.exchange((offset, len), operand, true);
                    }
                    self.exchange((offset, len), elements, false)?;
                    let has_changed = with_inputs(update, operand, len, |update, operand| {
                        result.inspect(|result| result.write(offset, elements, len, Flow::Local));
                        update_run(elements, len, update, operand)
                    });
                    if has_changed { self.exchange((offset, len), elements, true) } else { Ok(()) }
                })??;
            }
        }
        Ok(())
    }
}

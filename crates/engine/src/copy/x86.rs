//! The copy kernels for x86-64. They are assembly because the compiler may assume that its own loads and
//! stores do not race.

use super::{Flow, LINE, piece, tuner};
use std::arch::asm;
use std::mem::{MaybeUninit, transmute_copy};

/// A way to copy whole cache lines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Vector loads and stores.
    Vector,
    /// `rep movsq`, which on some CPUs takes a line from another core without fetching what was in it.
    String,
    /// Vector stores that bypass the caches.
    Streaming,
}

/// Reads a value that others may be writing.
///
/// # Safety
/// The address must be mapped, and every bit pattern must be a valid `T`.
#[inline(always)]
pub unsafe fn load<T: Copy>(from: *const T) -> T {
    macro_rules! by {
        ($instruction:literal) => {{
            let word: u64;
            asm!($instruction, out(reg) word, in(reg) from, options(nostack, preserves_flags, readonly));
            transmute_copy(&word)
        }};
    }
    // SAFETY: as the caller promises. The low bytes of `word` are the value.
    unsafe {
        match size_of::<T>() {
            1 => by!("movzx {:e}, byte ptr [{}]"),
            2 => by!("movzx {:e}, word ptr [{}]"),
            4 => by!("mov {:e}, [{}]"),
            8 => by!("mov {}, [{}]"),
            size => {
                let mut value = MaybeUninit::<T>::uninit();
                fixed(value.as_mut_ptr().cast(), from.cast(), size, Flow::In);
                value.assume_init()
            }
        }
    }
}

/// Writes a value that others may be reading or writing.
///
/// # Safety
/// The address must be writable, and `T` must have no padding.
#[inline(always)]
pub unsafe fn store<T: Copy>(to: *mut T, value: T) {
    macro_rules! by {
        ($instruction:literal, $word:ty) => {
            asm!($instruction, in(reg) to, in(reg) u64::from(transmute_copy::<T, $word>(&value)),
                 options(nostack, preserves_flags))
        };
    }
    // SAFETY: as the caller promises.
    unsafe {
        match size_of::<T>() {
            1 => by!("mov [{}], {:l}", u8),
            2 => by!("mov [{}], {:x}", u16),
            4 => by!("mov [{}], {:e}", u32),
            8 => by!("mov [{}], {}", u64),
            size => fixed(to.cast(), (&raw const value).cast(), size, Flow::Out),
        }
    }
}

/// A copy whose length the compiler knows.
#[inline(always)]
unsafe fn fixed(to: *mut u8, from: *const u8, len: usize, flow: Flow) {
    // SAFETY: the caller vouches for the ranges.
    unsafe { if len == 16 { sixteen(to, from) } else { bytes(to, from, len, flow) } }
}

#[inline(always)]
unsafe fn sixteen(to: *mut u8, from: *const u8) {
    // SAFETY: the caller vouches for the ranges.
    unsafe {
        asm!("movups {0}, [{1}]", "movups [{2}], {0}", out(xmm_reg) _, in(reg) from, in(reg) to,
             options(nostack, preserves_flags));
    }
}

/// Copies in pieces of falling size, which neither overlap nor split an element.
#[inline(always)]
unsafe fn short(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller vouches for the ranges, and each piece starts where the larger ones ended.
    unsafe {
        for at in (0..len / 16).map(|index| index * 16) {
            sixteen(to.add(at), from.add(at));
        }
        macro_rules! rest {
            ($($word:ty)+) => {$(
                if len & size_of::<$word>() != 0 {
                    let at = len & !(2 * size_of::<$word>() - 1);
                    piece::<$word>(to.add(at), from.add(at));
                }
            )+};
        }
        if !len.is_multiple_of(16) {
            rest!(u64 u32 u16 u8);
        }
    }
}

/// See [`super::bytes`].
#[inline(never)]
pub unsafe fn bytes(to: *mut u8, from: *const u8, len: usize, flow: Flow) {
    // SAFETY: as the caller promises.
    unsafe {
        match len {
            _ if len < 4 * LINE => short(to, from, len),
            ..super::UNCACHED => part(to, from, len, flow, len),
            _ => long(to, from, len, flow),
        }
    }
}

#[inline(never)]
unsafe fn long(to: *mut u8, from: *const u8, len: usize, flow: Flow) {
    // In parts, a copy that takes milliseconds can find the best method while it runs.
    let step = 256 << 10;
    // SAFETY: the parts make up the ranges for which the caller vouches.
    super::parts(to.addr(), len, step)
        .for_each(|at| unsafe { part(to.add(at.start), from.add(at.start), at.len(), flow, len) });
}

/// Like [`super::bytes`], for a part of a longer copy of `whole` bytes, which is what decides the method.
#[inline(never)]
pub unsafe fn part(to: *mut u8, from: *const u8, len: usize, flow: Flow, whole: usize) {
    if len < 2 * LINE {
        // SAFETY: as the caller promises.
        return unsafe { short(to, from, len) };
    }
    let head = to.addr().wrapping_neg() % LINE;
    let body = (len - head) / LINE * LINE;
    // SAFETY: head, body and tail make up the ranges for which the caller vouches.
    unsafe {
        short(to, from, head);
        let (to, from) = (to.add(head), from.add(head));
        tuner::with_best(body, whole, flow, |method| lines(method, to, from, body));
        short(to.add(body), from.add(body), len - head - body);
    }
}

/// How far ahead a vector loop asks for the lines that it will write. Without that, it waits for a few at a time.
const AHEAD: usize = 1 << 10;

/// A loop over cache lines, whose body moves the line at `[rsi + rcx]` to `[rdi + rcx]`.
macro_rules! line_loop {
    ($to:ident, $from:ident, $len:ident, $($body:literal)+; $($after:literal)*) => {
        asm!(".p2align 5", "2:", $($body,)+ "add rcx, 64", "jnz 2b", $($after,)*
             in("rdi") $to.add($len), in("rsi") $from.add($len), in("rcx") $len.wrapping_neg(),
             clobber_abi("C"), options(nostack))
    };
    // It stops asking short of the end, where the lines may be in use by another core.
    (prefetching $to:ident, $from:ident, $len:ident, $($body:literal)+; $($after:literal)*) => {
        asm!("cmp rcx, -4 * {ahead}", "jge 2f",
             ".p2align 5", "3:", "prefetchw [rdi + rcx + {ahead}]", $($body,)+ "add rcx, 64", "cmp rcx, -{ahead}", "jl 3b",
             ".p2align 5", "2:", $($body,)+ "add rcx, 64", "jnz 2b", $($after,)* ahead = const AHEAD,
             in("rdi") $to.add($len), in("rsi") $from.add($len), in("rcx") $len.wrapping_neg(),
             clobber_abi("C"), options(nostack))
    };
}

/// Starts to bring a line into this core's larger cache.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: it is only a hint, and never faults.
    unsafe { asm!("prefetcht1 [{}]", in(reg) address, options(nostack, preserves_flags, readonly)) };
}

/// Starts to take a line away from the other cores.
#[inline(always)]
pub fn prefetch_to_write(address: usize) {
    // SAFETY: it is only a hint, and never faults.
    unsafe { asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly)) };
}

/// The widest vectors that the CPU has.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Width {
    Sse2,
    Avx,
    Avx512,
}

#[inline(always)]
fn width() -> Width {
    // The first CPUs with AVX-512 slow down when it is used. They lack VBMI2.
    if is_x86_feature_detected!("avx512vbmi2") {
        Width::Avx512
    } else if is_x86_feature_detected!("avx") {
        Width::Avx
    } else {
        Width::Sse2
    }
}

#[inline(always)]
unsafe fn lines(method: Method, to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: as the caller promises, with a width that the CPU has.
    unsafe { lines_at(width(), method, to, from, len) }
}

/// `to` must be aligned to a line, and `len` a positive multiple of one. Streaming stores end in a fence,
/// because a later flag could otherwise overtake them.
#[inline(always)]
unsafe fn lines_at(width: Width, method: Method, to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller vouches for the ranges, the alignment and the CPU.
    unsafe {
        match (method, width) {
            (Method::String, _) => asm!("rep movsq", inout("rdi") to => _, inout("rsi") from => _,
                                        inout("rcx") len / 8 => _, options(nostack, preserves_flags)),
            (Method::Vector, Width::Avx512) => line_loop!(prefetching to, from, len,
                "vmovdqu64 zmm16, [rsi + rcx]" "vmovdqa64 [rdi + rcx], zmm16";),
            (Method::Streaming, Width::Avx512) => line_loop!(to, from, len,
                "vmovdqu64 zmm16, [rsi + rcx]" "vmovntdq [rdi + rcx], zmm16"; "sfence"),
            (Method::Vector, Width::Avx) => line_loop!(prefetching to, from, len,
                "vmovups ymm0, [rsi + rcx]" "vmovups ymm1, [rsi + rcx + 32]"
                "vmovaps [rdi + rcx], ymm0" "vmovaps [rdi + rcx + 32], ymm1"; "vzeroupper"),
            (Method::Streaming, Width::Avx) => line_loop!(to, from, len,
                "vmovups ymm0, [rsi + rcx]" "vmovups ymm1, [rsi + rcx + 32]"
                "vmovntps [rdi + rcx], ymm0" "vmovntps [rdi + rcx + 32], ymm1"; "vzeroupper" "sfence"),
            (Method::Vector, Width::Sse2) => line_loop!(to, from, len,
                ".irp at, 0, 16, 32, 48" "movups xmm0, [rsi + rcx + \\at]" "movaps [rdi + rcx + \\at], xmm0" ".endr";),
            (Method::Streaming, Width::Sse2) => line_loop!(to, from, len,
                ".irp at, 0, 16, 32, 48" "movups xmm0, [rsi + rcx + \\at]" "movntps [rdi + rcx + \\at], xmm0" ".endr";
                "sfence"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_that_this_cpu_has_copies_lines() {
        for width in [Width::Sse2, Width::Avx, Width::Avx512].into_iter().filter(|&narrower| narrower <= width()) {
            for method in [Method::Vector, Method::String, Method::Streaming] {
                crate::copy::tests::check(0, 3, 100 * LINE, |to, from, len| {
                    let head = to.addr().wrapping_neg() % LINE;
                    // SAFETY: the three parts make up the range that `check` passes, and the middle one is aligned.
                    unsafe {
                        short(to, from, head);
                        lines_at(width, method, to.add(head), from.add(head), len - LINE);
                        short(to.add(head + len - LINE), from.add(head + len - LINE), LINE - head);
                    }
                });
            }
        }
    }
}

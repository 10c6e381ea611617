//! The Rust side of `long_double.c`.

use crate::context::ContextHandle;
use crate::engine::reduce::LongDouble;
use crate::{finish, rma};
use std::ffi::c_int;

/// The instruction that goes on to another function with all arguments as they are.
#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {}"
    };
}

pub(crate) use jump;

/// Gives C a name for a function, which `no_mangle` would also export from the library.
macro_rules! for_c {
    ($name:literal = $function:ident) => {
        std::arch::global_asm!(concat!(".globl ", $name, "\n.hidden ", $name, "\n", $name, ":"), jump!(), sym $function);
    };
}

for_c!("rushmem_put_long_double" = put);
for_c!("rushmem_get_long_double" = get);

unsafe extern "C" fn put(ctx: ContextHandle, dest: *mut LongDouble, value: *const LongDouble, pe: c_int, named: bool) {
    let routine = if named { "shmem_ctx_longdouble_p" } else { "shmem_longdouble_p" };
    // SAFETY: C passes its own local, and the program's `dest`.
    finish(routine, unsafe { rma::put(ctx, dest, value, 1, pe) });
}

unsafe extern "C" fn get(
    ctx: ContextHandle,
    value: *mut LongDouble,
    source: *const LongDouble,
    pe: c_int,
    named: bool,
) {
    let routine = if named { "shmem_ctx_longdouble_g" } else { "shmem_longdouble_g" };
    // SAFETY: C passes its own local, and the program's `source`.
    finish(routine, unsafe { rma::get(ctx, value, source, 1, pe) });
}

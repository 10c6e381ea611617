//! Reduction operations.

mod kernels;
pub mod user;

use crate::abi::{Handle, HandlePlace, NamedDatatype, NamedOp, OP_NULL, present};
use crate::datatype::{self, Datatype};
use crate::engine::copy::Flow;
use crate::engine::reduce::{Kernel, Reducer};
use crate::table::{Kind, Table};
use crate::{Error, Result};
use std::sync::OnceLock;
use user::Function;

static MADE: Table<Op> = Table::new(Kind::Op);

/// An operation of the program's.
struct Op {
    function: Function,
    /// Only for the program to ask about: operands always combine in the order of their ranks.
    commutes: bool,
}

/// # Safety
/// `function` must be null, or an `MPI_User_function` or, if `large`, an `MPI_User_function_c`.
pub unsafe fn create(function: *mut u8, commutes: bool, large: bool) -> Result<Handle> {
    present(function, "user_fn")?;
    // SAFETY: as the caller promises.
    MADE.insert(Op { function: unsafe { Function::new(function, large) }, commutes })
}

pub fn free(place: HandlePlace) -> Result<()> {
    if let Some(named) = NamedOp::from_handle(place.get()) {
        return Err(error!(ERR_OP, "op is {}, which cannot be freed", named.name()));
    }
    MADE.remove(place.get()).ok_or_else(|| Kind::Op.invalid(place.get(), "op"))?;
    place.set(OP_NULL.get());
    Ok(())
}

pub fn commutes(op: Handle) -> Result<bool> {
    match NamedOp::from_handle(op) {
        Some(named) => Ok(!matches!(named, NamedOp::Replace | NamedOp::NoOp)),
        None => Ok(MADE.get(op, "op")?.commutes),
    }
}

/// The operation on packed elements of the datatype. It works on after the program has freed either.
#[inline(always)]
pub fn reducer(op: Handle, datatype: Handle) -> Result<Reducer> {
    match NamedDatatype::from_handle(datatype).zip(NamedOp::from_handle(op)) {
        Some((datatype, op)) => named_kernel(op, datatype).map(|&kernel| Reducer::Kernel(kernel)),
        None => look_up(op, datatype),
    }
}

/// The kernel of a predefined operation on a predefined datatype.
#[inline(always)]
pub fn named_kernel(op: NamedOp, datatype: NamedDatatype) -> Result<&'static Kernel> {
    /// The kernels that have been looked up.
    static KNOWN: [[OnceLock<Kernel>; NamedOp::ALL.len()]; NamedDatatype::ALL.len()] =
        [const { [const { OnceLock::new() }; _] }; _];
    #[cold]
    #[inline(never)]
    fn learn(op: NamedOp, datatype: NamedDatatype) -> Result<&'static Kernel> {
        let kernel = kernels::find(op, datatype.class()).ok_or_else(|| undefined(op, datatype.name()))?;
        Ok(KNOWN[datatype as usize][op as usize].get_or_init(|| kernel))
    }
    KNOWN[datatype as usize][op as usize].get().map_or_else(|| learn(op, datatype), Ok)
}

/// The operation in the argument `op`, for a call that takes none of the program's.
pub fn predefined(op: Handle) -> Result<NamedOp> {
    NamedOp::from_handle(op)
        .ok_or_else(|| MADE.get(op, "op").err().unwrap_or_else(|| error!(ERR_OP, "op is not a predefined operation")))
}

#[inline(never)]
fn look_up(op: Handle, datatype: Handle) -> Result<Reducer> {
    match NamedOp::from_handle(op) {
        Some(named) => kernel(named, datatype::get(datatype)?).map(Reducer::Kernel),
        None => MADE.get(op, "op")?.function.reducer(datatype),
    }
}

/// A datatype that wraps one element of a predefined one counts as that.
fn kernel(op: NamedOp, datatype: &Datatype) -> Result<Kernel> {
    let named = datatype.uniform().filter(|named| named.class().size() == datatype.size());
    named_kernel(op, named.ok_or_else(|| undefined(op, "a derived datatype"))?).copied()
}

fn undefined(op: NamedOp, datatype: &str) -> Error {
    match op {
        NamedOp::Replace | NamedOp::NoOp => error!(ERR_OP, "op is {}, which only one-sided calls take", op.name()),
        _ => error!(ERR_OP, "op is {}, which is not defined for {datatype}", op.name()),
    }
}

/// `MPI_Reduce_local`.
///
/// # Safety
/// Both arrays must have `count` elements.
pub unsafe fn reduce_local(input: *const u8, in_out: *mut u8, count: i64, datatype: Handle, op: Handle) -> Result<()> {
    /// Packed bytes at a time, when the elements have gaps.
    const PART: usize = 4 << 10;
    let elements = datatype::get(datatype)?;
    let (left, right) = (elements.buffer(input, count, "inbuf")?, elements.buffer(in_out, count, "inoutbuf")?);
    if input == in_out && left.len > 0 {
        return Err(error!(ERR_BUFFER, "inbuf and inoutbuf are the same"));
    }
    let Some(named) = NamedOp::from_handle(op) else {
        let function = MADE.get(op, "op")?.function.clone();
        // SAFETY: as the caller promises.
        unsafe { function.call(input, in_out, count as usize, datatype, elements.extent()) };
        return Ok(());
    };
    let Kernel { size, combine, .. } = kernel(named, elements)?;
    if right.layout.is_none() {
        // SAFETY: as the caller promises.
        unsafe { combine(right.start, left.start, right.start, count as usize) };
        return Ok(());
    }
    let mut parts = [[0u8; PART]; 2];
    let ([lefts, rights], step) = (parts.each_mut().map(|part| part.as_mut_ptr()), PART / size * size);
    for offset in (0..right.len).step_by(step) {
        let len = step.min(right.len - offset);
        // SAFETY: the caller vouches for the buffers, and `len` bytes fit in each part.
        unsafe {
            left.read(offset, lefts, len, Flow::Local);
            right.read(offset, rights, len, Flow::Local);
            combine(rights, lefts, rights, len / size);
            right.write(offset, rights, len, Flow::Local);
        }
    }
    Ok(())
}

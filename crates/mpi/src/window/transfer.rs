//! Puts, gets and accumulates. Each tries scalars in mapped memory inline, and leaves all else, errors too, to
//! a function out of line.

use super::{Window, classed};
use crate::abi::{self, Handle, HandlePlace, NamedDatatype, NamedOp};
use crate::datatype::{self, Class};
use crate::engine::copy::{self, Flow};
use crate::engine::datatype::Buffer;
use crate::engine::window::{self, Spot, Update};
use crate::request::{self, Activity};
use crate::{Error, Result, op};
use std::ffi::c_int;
use std::num::NonZeroU8;
use std::sync::LazyLock;

/// An address, a count and a datatype of the program's.
#[derive(Clone, Copy)]
pub struct Elements(pub *const u8, pub i64, pub Handle);

/// A rank, a displacement, a count and a datatype.
#[derive(Clone, Copy)]
pub struct Target(pub c_int, pub i64, pub i64, pub Handle);

/// What messages call a buffer and its datatype.
type Names = [&'static str; 2];
const ORIGIN: Names = ["origin_addr", "origin_datatype"];
const RESULT: Names = ["result_addr", "result_datatype"];
const TARGET: Names = ["the target", "target_datatype"];

/// Stands in for the target's address while its datatype is checked.
const ANCHOR: usize = 1 << 20;

/// By predefined datatype. One load is quicker than a look at the datatype itself.
static SCALAR_SIZES: LazyLock<[Option<NonZeroU8>; NamedDatatype::ALL.len()]> = LazyLock::new(|| {
    NamedDatatype::ALL.map(|named| NonZeroU8::new(named.class().size() as u8).filter(|_| named.is_scalar()))
});

impl Elements {
    fn buffer(self, [name, datatype]: Names) -> Result<Buffer> {
        datatype::argument(self.2, datatype)?.buffer(self.0, self.1, name)
    }

    /// Whether it is like the target, and has an ordinary address.
    #[inline(always)]
    fn mirrors(self, Target(_, _, count, datatype): Target) -> bool {
        self.1 == count && self.2 == datatype && !(-1..=1).contains(&(self.0 as isize))
    }
}

impl Target {
    /// Its elements, with a start that counts from the displacement.
    fn shape(self) -> Result<Buffer> {
        let buffer = Elements(ANCHOR as _, self.2, self.3).buffer(TARGET)?;
        Ok(Buffer { start: buffer.start.wrapping_sub(ANCHOR), ..buffer })
    }
}

fn check_fit(len: usize, [from, _]: Names, room: usize, [to, _]: Names) -> Result<()> {
    if len <= room { Ok(()) } else { Err(error!(ERR_TRUNCATE, "{from} has {len} bytes, and {to} has room for {room}")) }
}

#[cold]
fn out_of_range(error: crate::engine::Error) -> Error {
    classed(abi::ERR_RMA_RANGE, "target_disp", error)
}

/// What `op` does to elements of the one predefined type that makes up the target's datatype, if there is one.
#[inline(always)]
fn update_of(op: NamedOp, elements: Option<NamedDatatype>) -> Result<Update<'static>> {
    match (op, elements) {
        (NamedOp::NoOp, _) => Ok(Update::Fetch),
        (NamedOp::Replace, _) => Ok(Update::Replace),
        (_, Some(elements)) => op::named_kernel(op, elements).map(Update::Combine),
        (_, None) => Err(error!(ERR_TYPE, "target_datatype is not made of one predefined datatype")),
    }
}

/// Checks that the elements of a buffer are of the target's type, or of one that is the same to us.
fn check_kind(elements: Elements, [_, name]: Names, wanted: Option<NamedDatatype>) -> Result<()> {
    let class = |named: Option<NamedDatatype>| named.map(NamedDatatype::class);
    if class(datatype::argument(elements.2, name)?.uniform()) == class(wanted) {
        return Ok(());
    }
    Err(error!(ERR_TYPE, "{name} and target_datatype are not made of the same predefined datatype"))
}

impl Window {
    /// The target's address here and its length, if it is mapped, is of a scalar type, and has nothing wrong with it.
    #[inline(always)]
    fn direct(&self, Target(rank, displacement, count, datatype): Target) -> Option<(*mut u8, usize)> {
        let size = SCALAR_SIZES[NamedDatatype::from_handle(datatype)? as usize]?;
        let len = (count as usize).checked_mul(size.get().into())?;
        let address = self.core.direct(rank as usize, displacement, len)?;
        self.epochs.is_open(rank as usize).then_some((address, len))
    }

    /// Checks the target, whose `shape` this is. `None` if there is nothing to do.
    fn locate(&self, Target(rank, displacement, count, datatype): Target, shape: Buffer) -> Result<Option<Spot<'_>>> {
        let Some(member) = self.member(rank, "target_rank")? else { return Ok(None) };
        if !self.epochs.is_open(member) {
            return Err(error!(ERR_RMA_SYNC, "win is in no epoch that gives access to target_rank {member}"));
        }
        if shape.len == 0 {
            return Ok(None);
        }
        if displacement < 0 && !self.core.is_dynamic() {
            return Err(error!(ERR_DISP, "target_disp is negative: {displacement}"));
        }
        let datatype = datatype::get(datatype)?;
        let (one, last) = (datatype.true_bounds(), i128::from(datatype.extent()) * i128::from(count - 1));
        let reach = i128::from(one.start) + last.min(0)..i128::from(one.end) + last.max(0);
        self.core.locate(member, displacement, shape, reach).map(Some).map_err(out_of_range)
    }

    #[inline(always)]
    pub unsafe fn put(&self, origin: Elements, target: Target) -> Result<()> {
        // SAFETY: the program vouches for the origin, and the target is in the window.
        unsafe {
            match self.direct(target).filter(|&(_, len)| origin.mirrors(target) && !window::is_long(len)) {
                Some((address, len)) => self.core.put(address, origin.0, len),
                None => self.put_any(origin, target)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn put_any(&self, origin: Elements, target: Target) -> Result<()> {
        let (from, shape) = (origin.buffer(ORIGIN)?, target.shape()?);
        let room = shape.len;
        let spot = self.locate(target, shape)?;
        if !abi::PROC_NULL.is(target.0) {
            check_fit(from.len, ORIGIN, room, TARGET)?;
        }
        // SAFETY: the program vouches for the origin, which fits.
        spot.filter(|_| from.len > 0).map_or(Ok(()), |spot| unsafe { spot.put(&from) }.map_err(out_of_range))
    }

    #[inline(always)]
    pub unsafe fn get_from(&self, origin: Elements, target: Target) -> Result<()> {
        // SAFETY: the program vouches for the origin, and the target is in the window.
        unsafe {
            match self.direct(target).filter(|&(_, len)| origin.mirrors(target) && !window::is_long(len)) {
                Some((address, len)) => copy::bytes(origin.0.cast_mut(), address, len, Flow::In),
                None => self.get_any(origin, target)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn get_any(&self, origin: Elements, target: Target) -> Result<()> {
        let (to, shape) = (origin.buffer(ORIGIN)?, target.shape()?);
        let len = shape.len;
        let Some(spot) = self.locate(target, shape)? else { return Ok(()) };
        check_fit(len, TARGET, to.len, ORIGIN)?;
        // SAFETY: the program vouches for the origin, which has the room.
        unsafe { spot.get(&to) }.map_err(out_of_range)
    }

    /// `MPI_Accumulate`, or with a `result`, `MPI_Get_accumulate`.
    #[inline(always)]
    pub unsafe fn accumulate(
        &self,
        origin: Elements,
        result: Option<Elements>,
        target: Target,
        op: Handle,
    ) -> Result<()> {
        if let Some((named, op)) = NamedDatatype::from_handle(target.3).zip(NamedOp::from_handle(op))
            && let Some(run) = self.direct(target)
            && result.is_none_or(|result| result.mirrors(target))
            && (if op == NamedOp::NoOp { result.is_some() } else { origin.mirrors(target) })
            && let Ok(update) = update_of(op, Some(named))
        {
            let result = result.map(|result| result.0.cast_mut());
            // SAFETY: the program vouches for its buffers, which are as long as the target.
            return Ok(unsafe { self.core.update(target.0 as usize, run, update, origin.0, result) }?);
        }
        // SAFETY: the program vouches for its buffers.
        unsafe { self.accumulate_any(origin, result, target, op) }
    }

    #[inline(never)]
    unsafe fn accumulate_any(
        &self,
        origin: Elements,
        result: Option<Elements>,
        target: Target,
        op: Handle,
    ) -> Result<()> {
        let op = op::predefined(op)?;
        let operands = match (op, result) {
            (NamedOp::NoOp, None) => return Err(error!(ERR_OP, "op is MPI_NO_OP, which needs a call with a result")),
            (NamedOp::NoOp, _) => Buffer::dense(origin.0.cast_mut(), 0),
            _ => origin.buffer(ORIGIN)?,
        };
        let (results, shape) = (result.map(|result| result.buffer(RESULT)).transpose()?, target.shape()?);
        let len = shape.len;
        let spot = self.locate(target, shape)?;
        if !abi::PROC_NULL.is(target.0) {
            check_fit(operands.len, ORIGIN, len, TARGET)?;
        }
        let Some(spot) = spot else { return Ok(()) };
        results.as_ref().map_or(Ok(()), |results| check_fit(len, TARGET, results.len, RESULT))?;
        let elements = datatype::get(target.3)?.uniform();
        let update = update_of(op, elements)?;
        if matches!(update, Update::Combine(_)) && operands.len > 0 {
            check_kind(origin, ORIGIN, elements)?;
        }
        // SAFETY: the program vouches for its buffers, whose lengths and elements are checked.
        unsafe { spot.update(update, &operands, results.as_ref()) }.map_err(out_of_range)
    }

    /// `MPI_Fetch_and_op`.
    #[inline(always)]
    pub unsafe fn fetch_and_op(&self, origin: *const u8, result: *mut u8, target: Target, op: Handle) -> Result<()> {
        let one = |address| Elements(address, 1, target.3);
        if NamedDatatype::from_handle(target.3).is_none() {
            single(target.3)?;
        }
        // SAFETY: the program vouches for its buffers.
        unsafe { self.accumulate(one(origin), Some(one(result)), target, op) }
    }

    /// `MPI_Compare_and_swap`, whose buffers are the origin, what to compare with, and the result.
    #[inline(always)]
    pub unsafe fn compare_and_swap(
        &self,
        buffers @ [origin, expected, result]: [*const u8; 3],
        target: Target,
    ) -> Result<()> {
        if NamedDatatype::from_handle(target.3).is_some_and(is_comparable)
            && let Some(run) = self.direct(target)
            && buffers.iter().all(|&address| Elements(address, 1, target.3).mirrors(target))
        {
            // SAFETY: the program vouches for its buffers, which are as long as the target.
            return Ok(unsafe {
                self.core.update(target.0 as usize, run, Update::ReplaceIf(expected), origin, Some(result.cast_mut()))
            }?);
        }
        // SAFETY: the program vouches for its buffers.
        unsafe { self.compare_and_swap_any(buffers, target) }
    }

    #[inline(never)]
    unsafe fn compare_and_swap_any(&self, [origin, expected, result]: [*const u8; 3], target: Target) -> Result<()> {
        if !is_comparable(single(target.3)?) {
            return Err(error!(ERR_TYPE, "datatype is not an integer, a logical or a byte"));
        }
        let buffer = |address, name| Elements(address, 1, target.3).buffer([name, "datatype"]);
        let (origin, result) = (buffer(origin, ORIGIN[0])?, buffer(result, RESULT[0])?);
        let expected = buffer(expected, "compare_addr")?;
        let Some(spot) = self.locate(target, target.shape()?)? else { return Ok(()) };
        // SAFETY: the program vouches for its buffers, which are as long as the target.
        unsafe { spot.update(Update::ReplaceIf(expected.start), &origin, Some(&result)) }.map_err(out_of_range)
    }

    /// Gives the program the request of a transfer that is over already, unless that has failed.
    #[inline(always)]
    pub fn request(&self, transfer: Result<()>, place: HandlePlace) -> Result<()> {
        transfer?;
        self.core.pace();
        request::publish(Activity::Sent, self.handle, place)
    }
}

/// The predefined datatype in the argument `datatype`.
#[cold]
fn single(handle: Handle) -> Result<NamedDatatype> {
    let datatype = datatype::get(handle)?;
    let named = datatype.uniform().filter(|_| datatype.permanent().is_some());
    named.ok_or_else(|| error!(ERR_TYPE, "datatype is derived, and must be predefined"))
}

#[inline(always)]
fn is_comparable(named: NamedDatatype) -> bool {
    matches!(named.class(), Class::Signed(_) | Class::Unsigned(_) | Class::Logical(_) | Class::Byte)
}

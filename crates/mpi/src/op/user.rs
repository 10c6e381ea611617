//! Calls a program's function, which expects elements laid out as their datatype says.

use super::{MADE, Op};
use crate::Result;
use crate::abi::Handle;
use crate::binding::{Callback, Convention, function};
use crate::counted::Hold;
use crate::datatype::{self, Datatype, Definition};
use crate::engine::copy::Flow;
use crate::engine::datatype::{Buffer, Layout};
use crate::engine::reduce::Reducer;
use std::ffi::c_int;
use std::sync::Arc;

/// The bytes that unpacked elements may span in one call, unless a single one needs more.
const PART: usize = 64 << 10;
/// How far beyond its data an element's bounds are honoured. A function may copy a structure with its padding.
const PADDING: i64 = 4 << 10;
/// Of unpacked arrays.
const ALIGNMENT: usize = 64;

/// The count is an `int` or an `MPI_Count`, of which the low half comes first.
type Pointer = unsafe extern "C" fn(input: *const u8, in_out: *mut u8, count: *mut i64, datatype: *mut u8);
type WithState = unsafe extern "C" fn(*const u8, *mut u8, i64, Handle, usize);
type Caller = unsafe extern "C" fn(*const u8, *mut u8, c_int, Handle, usize);

/// Makes an operation of a binding library's function.
pub fn adopt(callback: Callback, commutes: bool) -> Result<Handle> {
    // Those libraries narrow the count to what their languages take.
    MADE.insert(Op { function: Function { callback: callback.into(), most: c_int::MAX as usize }, commutes })
}

pub fn call_through(op: Handle, caller: *mut u8) -> Result<()> {
    MADE.get(op, "op")?.function.callback.call_through(caller)
}

#[derive(Clone)]
pub struct Function {
    callback: Arc<Callback>,
    /// The greatest count that it takes.
    most: usize,
}

impl Function {
    /// # Safety
    /// `address` must be that of an `MPI_User_function` or, if `large`, an `MPI_User_function_c`.
    pub unsafe fn new(address: *mut u8, large: bool) -> Self {
        Self { callback: Callback::plain(address).into(), most: if large { usize::MAX } else { c_int::MAX as usize } }
    }

    /// # Safety
    /// Both arrays must have `count` elements of the datatype, which has this extent.
    pub unsafe fn call(&self, left: *const u8, right: *mut u8, count: usize, datatype: Handle, extent: i64) {
        for done in (0..count).step_by(self.most) {
            let (offset, mut part) = (done as isize * extent as isize, self.most.min(count - done) as i64);
            let (left, right) = (left.wrapping_offset(offset), right.wrapping_offset(offset));
            let address = self.callback.address;
            // SAFETY: as the caller promises. Whoever made the operation vouches for its function.
            unsafe {
                match self.callback.convention() {
                    Convention::Plain => {
                        datatype.lend(|datatype| function::<Pointer>(address)(left, right, &mut part, datatype))
                    }
                    Convention::WithState(state) => function::<WithState>(address)(left, right, part, datatype, state),
                    Convention::Through(caller) => {
                        function::<Caller>(caller)(left, right, part as c_int, datatype, address)
                    }
                }
            }
        }
    }

    pub fn reducer(&self, handle: Handle) -> Result<Reducer> {
        let datatype = datatype::get(handle)?;
        let layout = datatype.layout("the reduction")?.clone();
        let bound = Bound {
            function: self.clone(),
            handle,
            definition: Arc::clone(datatype),
            layout,
            _hold: datatype::hold(handle)?,
        };
        // Later there is no way to fail. A datatype of absolute addresses can span more than the machine has.
        let (_, span) = bound.reach(1);
        if !datatype.is_plain() && span > PART && Vec::<u8>::new().try_reserve(span.saturating_mul(2)).is_err() {
            return Err(error!(ERR_NO_MEM, "op needs two copies of an element of datatype, which spans {span} bytes"));
        }
        // SAFETY: whoever calls a reducer vouches for the arrays.
        let combine = move |left, right, count| unsafe { bound.combine(left, right, count) };
        Ok(Reducer::Custom { size: datatype.size(), combine: Arc::new(combine) })
    }
}

/// A function and the datatype that it is to work on.
struct Bound {
    function: Function,
    handle: Handle,
    definition: Arc<Definition>,
    layout: Arc<Layout>,
    /// The function may use the handle.
    _hold: Option<Hold<Arc<Datatype>>>,
}

impl Bound {
    /// The lowest offset that `count` elements cover, and how many bytes they span.
    fn reach(&self, count: usize) -> (i64, usize) {
        let (data, bounds) = (self.definition.true_bounds(), self.definition.bounds());
        let start = bounds.start.clamp(data.start.saturating_sub(PADDING), data.start);
        let end = bounds.end.clamp(data.end, data.end.saturating_add(PADDING));
        let last = self.definition.extent() * (count as i64 - 1);
        (start.wrapping_add(last.min(0)), (end.abs_diff(start) + last.unsigned_abs()) as usize)
    }

    /// Sets `right[i] = left[i] op right[i]` on packed elements.
    unsafe fn combine(&self, left: *const u8, right: *mut u8, count: usize) {
        let (size, extent) = (self.definition.size(), self.definition.extent());
        if size * count == 0 {
            return;
        }
        if self.definition.is_plain() && (left.addr() | right.addr()).is_multiple_of(self.definition.alignment()) {
            // SAFETY: the packed arrays are also unpacked ones.
            return unsafe { self.function.call(left, right, count, self.handle, extent) };
        }
        let step = PART.checked_div(extent.unsigned_abs() as usize).unwrap_or(1).clamp(1, count);
        let (lowest, span) = self.reach(step);
        let mut rooms = [(); 2].map(|()| vec![0u8; span + ALIGNMENT]);
        let [lefts, rights] = rooms.each_mut().map(|room| {
            let start = room.as_mut_ptr().wrapping_offset((lowest as isize).wrapping_neg());
            let start = start.wrapping_add(start.addr().wrapping_neg() % ALIGNMENT);
            Buffer { start, len: step * size, layout: Some(self.layout.clone()) }
        });
        for done in (0..count).step_by(step) {
            let (offset, part) = (done * size, step.min(count - done));
            // SAFETY: the caller vouches for the packed arrays, and each room holds `step` elements.
            unsafe {
                lefts.write(0, left.add(offset), part * size, Flow::Local);
                rights.write(0, right.add(offset), part * size, Flow::Local);
                self.function.call(lefts.start, rights.start, part, self.handle, extent);
                rights.read(0, right.add(offset), part * size, Flow::Local);
            }
        }
    }
}

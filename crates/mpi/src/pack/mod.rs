//! Packing into and unpacking from a program's own buffer.

pub mod batch;
pub mod external;

use crate::Result;
use crate::abi::{Handle, IntegerPlace};
use crate::datatype::{self, Definition};
use crate::engine::copy::Flow;
use std::ffi::CStr;

/// How packed data is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Representation {
    /// As in a message.
    Native,
    External32,
}

impl Representation {
    pub fn called(name: &CStr) -> Result<Self> {
        (name == c"external32")
            .then_some(Self::External32)
            .ok_or_else(|| error!(ERR_UNSUPPORTED_DATAREP, "datarep is {name:?}, but must be \"external32\""))
    }

    /// The bytes of `count` elements, which is known not to overflow.
    fn len(self, datatype: &Definition, count: i64) -> usize {
        count as usize * if self == Self::Native { datatype.size() } else { datatype.external_size() }
    }

    /// `MPI_Pack_size`.
    pub fn size(self, count: i64, datatype: Handle) -> Result<i64> {
        let datatype = datatype::get(datatype)?;
        datatype.packed_size(count, "inbuf").map(|_| self.len(datatype, count) as i64)
    }

    /// `MPI_Pack`.
    ///
    /// # Safety
    /// The program must vouch for both buffers.
    pub unsafe fn pack(self, input: *const u8, count: i64, datatype: Handle, output: Cursor) -> Result<()> {
        let datatype = datatype::get(datatype)?;
        let buffer = datatype.buffer(input, count, "inbuf")?;
        let to = output.advance(self.len(datatype, count), "out")?;
        // SAFETY: the program vouches for the buffers, and the packed one has room.
        unsafe {
            match self {
                Self::Native => buffer.read(0, to, buffer.len, Flow::Local),
                Self::External32 => return external::pack(&buffer, datatype, count as usize, to),
            }
        }
        Ok(())
    }

    /// `MPI_Unpack`.
    ///
    /// # Safety
    /// The program must vouch for both buffers.
    pub unsafe fn unpack(self, input: Cursor, output: *mut u8, count: i64, datatype: Handle) -> Result<()> {
        let datatype = datatype::get(datatype)?;
        let buffer = datatype.buffer(output, count, "outbuf")?;
        let from = input.advance(self.len(datatype, count), "in")?;
        // SAFETY: the program vouches for the buffers, and the packed one has that many bytes left.
        unsafe {
            match self {
                Self::Native => buffer.write(0, from, buffer.len, Flow::Local),
                Self::External32 => return external::unpack(&buffer, datatype, count as usize, from),
            }
        }
        Ok(())
    }
}

/// A buffer of packed data, its size, and a position in it.
pub struct Cursor(pub *const u8, pub i64, pub IntegerPlace);

impl Cursor {
    /// Moves past `len` bytes, and returns their address. The arguments' names start with `side`.
    fn advance(self, len: usize, side: &str) -> Result<*mut u8> {
        let (Self(start, size, place), position) = (&self, self.2.get());
        if !(0..=*size).contains(&position) {
            return Err(error!(ERR_ARG, "position is {position}, but {side}size is {size}"));
        }
        if start.is_null() && len > 0 {
            return Err(error!(ERR_BUFFER, "{side}buf is a null pointer"));
        }
        if len as i64 > size - position {
            return Err(error!(ERR_TRUNCATE, "{len} bytes from position {position} reach past {side}size ({size})"));
        }
        place.set(position + len as i64);
        Ok(start.cast_mut().wrapping_add(position as usize))
    }
}

//! What a call fails with.

use crate::abi::{self, Constant, Handle};
use crate::engine::{self, ErrorKind};
use std::ffi::c_int;
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// Makes an [`Error`] from the name of a class, such as `ERR_ARG`, and a format string.
macro_rules! error {
    ($class:ident, $($format:tt)+) => {
        $crate::Error::new($crate::abi::$class, format_args!($($format)+))
    };
}

/// Boxed, so that `Result<()>` is one register on the fast paths.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: Cause,
    /// Names the argument at fault.
    message: String,
    /// The object whose handler hears of it, if that is not the call's own.
    owner: Option<Handle>,
}

#[derive(Clone, Copy, Debug)]
enum Cause {
    Class(c_int),
    /// A code of the program's, which goes back to it unchanged.
    Code(c_int),
    /// A handler has had the error, and left this code.
    Handled(c_int),
    /// Nothing can go on, whatever the handler.
    Hopeless,
}

impl Error {
    fn caused(cause: Cause, message: String) -> Self {
        Self(Box::new(Details { cause, message, owner: None }))
    }

    #[cold]
    #[inline(never)]
    pub fn new(class: Constant<c_int>, message: fmt::Arguments) -> Self {
        Self::caused(Cause::Class(class.get()), message.to_string())
    }

    /// Turns what a callback of the program's returned into a result.
    pub fn from_callback(code: c_int, callback: &str) -> Result<()> {
        if code == 0 { Ok(()) } else { Err(Self::caused(Cause::Code(code), format!("{callback} returned {code}"))) }
    }

    pub fn handled(code: c_int) -> Self {
        Self::caused(Cause::Handled(code), String::new())
    }

    /// Sends the error to the handler of this object.
    #[cold]
    pub fn on(mut self, owner: Handle) -> Self {
        self.0.owner = Some(owner);
        self
    }

    pub fn owner(&self) -> Option<Handle> {
        self.0.owner
    }

    pub fn is_handled(&self) -> bool {
        matches!(self.0.cause, Cause::Handled(_))
    }

    pub fn is_hopeless(&self) -> bool {
        matches!(self.0.cause, Cause::Hopeless)
    }

    /// A code for the program, from which `MPI_Error_string` gets the message back.
    #[cold]
    pub fn code(&self, routine: &str) -> c_int {
        match self.0.cause {
            Cause::Class(class) => crate::codes::record(class, format!("{routine}: {self}")),
            Cause::Code(code) | Cause::Handled(code) => code,
            Cause::Hopeless => abi::ERR_PROC_ABORTED.get(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.message)
    }
}

impl From<engine::Error> for Error {
    #[cold]
    #[inline(never)]
    fn from(error: engine::Error) -> Self {
        let class = match error.kind() {
            ErrorKind::OutOfStep => return Self::caused(Cause::Hopeless, error.to_string()),
            ErrorKind::Rank => abi::ERR_RANK,
            ErrorKind::Address => abi::ERR_BUFFER,
            ErrorKind::Argument => abi::ERR_ARG,
            ErrorKind::Truncated => abi::ERR_TRUNCATE,
            ErrorKind::Memory => abi::ERR_NO_MEM,
            ErrorKind::Mismatch => abi::ERR_NOT_SAME,
            _ => abi::ERR_OTHER,
        };
        Self::new(class, format_args!("{error}"))
    }
}

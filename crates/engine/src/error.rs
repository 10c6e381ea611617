//! The one error type.

use std::fmt;

/// Stands in a message for the word that the caller's interface has for a process: "rank" or "PE".
pub const RANK: char = '\u{E000}';

/// The result of anything in rushmem that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A rank number is out of range.
    Rank,
    /// An address or index lies outside symmetric memory, or is misaligned.
    Address,
    /// Some other argument is wrong.
    Argument,
    /// A message is longer than the buffer for it.
    Truncated,
    /// There is not enough memory or address space.
    Memory,
    /// An environment variable has a bad value.
    Setting,
    /// The call is not allowed now, as before start-up.
    State,
    /// The ranks disagree on the arguments of a collective call, or on the type of a message.
    Mismatch,
    /// The ranks are in different collective calls, or one has exited. Nothing can go on, so fronts end the job.
    #[doc(hidden)]
    OutOfStep,
    /// The operating system refused something.
    System,
    /// A job ended with this non-zero exit status.
    Job(u8),
}

/// A kind and a one-line message that names the cause.
// Boxed, so that `Result<()>` is one register on the fast paths.
#[derive(Clone)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    #[doc(hidden)]
    #[cold]
    pub fn new(kind: ErrorKind, message: fmt::Arguments) -> Self {
        Self(Box::new((kind, message.to_string())))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    /// The message, with `rank` as the word for a process.
    #[doc(hidden)]
    pub fn worded(&self, rank: &str) -> String {
        self.0.1.replace(RANK, rank)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.worded("rank"))
    }
}

// The same as `Display`, because this is what `fn main() -> Result` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from an [`ErrorKind`] variant and a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident $(($field:expr))?, $($format:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind $(($field))?, format_args!($($format)+))
    };
}

/// Turns a failed system call into an [`Error`].
pub(crate) trait Context<T> {
    /// `action` completes "cannot ...".
    fn cannot(self, action: &str) -> Result<T>;
}

impl<T, E: Into<std::io::Error>> Context<T> for std::result::Result<T, E> {
    fn cannot(self, action: &str) -> Result<T> {
        self.map_err(|cause| error!(System, "cannot {action}: {}", cause.into()))
    }
}

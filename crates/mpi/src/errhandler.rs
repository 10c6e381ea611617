//! Error handlers, and which of them hears of an error.

use crate::abi::{COMM_SELF, COMM_WORLD, ERRHANDLER_NULL, ERRORS_ABORT, ERRORS_ARE_FATAL, ERRORS_RETURN};
use crate::abi::{Handle, HandlePlace, present};
use crate::comm::Comm;
use crate::counted::{CountedTable, Hold};
use crate::table::Kind;
use crate::{Error, Result, codes, engine};
use std::ffi::c_int;
use std::fmt::Display;

type Function = unsafe extern "C" fn(*mut u8, *mut c_int, ...);

static FUNCTIONS: CountedTable<Function> = CountedTable::new(Kind::Errhandler);

#[derive(Clone, Default)]
pub enum Errhandler {
    #[default]
    Fatal,
    /// It may end only the communicator's ranks, but we end the job, which the standard allows.
    Abort,
    Return,
    Function(Hold<Function>),
}

impl Errhandler {
    pub fn get(handle: Handle) -> Result<Self> {
        Ok(match handle {
            _ if ERRORS_ARE_FATAL.is(handle) => Self::Fatal,
            _ if ERRORS_ABORT.is(handle) => Self::Abort,
            _ if ERRORS_RETURN.is(handle) => Self::Return,
            _ => Self::Function(FUNCTIONS.hold(handle, "errhandler")?),
        })
    }

    /// A handle that the program must free.
    pub fn lend(&self) -> Handle {
        match self {
            Self::Fatal => ERRORS_ARE_FATAL.get(),
            Self::Abort => ERRORS_ABORT.get(),
            Self::Return => ERRORS_RETURN.get(),
            Self::Function(function) => function.lend(),
        }
    }

    /// Returns the code, which a function of the program's may change.
    fn invoke(&self, owner: Handle, mut code: c_int, routine: &str, message: &dyn Display) -> c_int {
        match self {
            Self::Fatal | Self::Abort => abort(routine, message),
            Self::Return => {}
            // SAFETY: the program vouches for its function.
            Self::Function(function) => owner.lend(|owner| unsafe { function(owner, &mut code) }),
        }
        code
    }
}

fn abort(routine: &str, message: &dyn Display) -> ! {
    engine::job::abort("rank", routine, &engine::error!(State, "{message}"))
}

pub unsafe fn create(function: *mut u8) -> Result<Handle> {
    present(function, "the handler's function")?;
    // SAFETY: the program passes a function of this type.
    FUNCTIONS.insert(unsafe { std::mem::transmute::<*mut u8, Function>(function) })
}

pub fn free(place: HandlePlace) -> Result<()> {
    if let Errhandler::Function(function) = Errhandler::get(place.get())? {
        function.take_back();
    }
    place.set(ERRHANDLER_NULL.get());
    Ok(())
}

/// `MPI_Comm_call_errhandler`.
pub fn call(comm: &Comm, code: c_int) {
    let text = codes::text(code).unwrap_or_default();
    let message = format_args!("error {code}: {}", String::from_utf8_lossy(&text));
    comm.errhandler().invoke(comm.handle, code, "MPI_Comm_call_errhandler", &message);
}

/// Gives an error to its handler, and returns the code for the program.
#[cold]
#[inline(never)]
pub fn raise(error: Error, routine: &&str, owner: Handle) -> c_int {
    let handler_of = |handle| Comm::find(handle).map(|comm| (handle, comm.errhandler()));
    // An error with no communicator went to the world's handler until MPI 4.0 gave it to that of MPI_COMM_SELF.
    // Programs of both ages are served.
    let found = handler_of(error.owner().unwrap_or(owner))
        .or_else(|| handler_of(COMM_SELF.get()).filter(|(_, handler)| !matches!(handler, Errhandler::Fatal)))
        .or_else(|| handler_of(COMM_WORLD.get()));
    match found {
        Some((owner, handler)) if !error.is_hopeless() => handler.invoke(owner, error.code(routine), routine, &error),
        _ => abort(routine, &error),
    }
}

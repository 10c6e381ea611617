//! Error handlers, and which of them hears of an error.

use crate::abi::{COMM_SELF, COMM_WORLD, ERRHANDLER_NULL, ERRORS_ABORT, ERRORS_ARE_FATAL, ERRORS_RETURN};
use crate::abi::{Handle, HandlePlace, is_standard, present};
use crate::binding::{Callback, Convention, function};
use crate::comm::Comm;
use crate::counted::{CountedTable, Hold};
use crate::table::{Kind, slot_of};
use crate::{Error, Result, codes, engine, file, lock, session, window};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::fmt::Display;
use std::sync::{Arc, Mutex};

type Function = Arc<Callback>;

type Plain = unsafe extern "C" fn(*mut u8, *mut c_int, ...);
type WithState = unsafe extern "C" fn(usize, c_int, usize);
type Caller = unsafe extern "C" fn(c_int, *mut u8, *mut c_int, usize);

/// `MPI::ERRORS_THROW_EXCEPTIONS`.
const THROW: Handle = Handle(0x5400_0002);

/// Each with the kind of object that it is for.
static FUNCTIONS: CountedTable<(Kind, Function)> = CountedTable::new(Kind::Errhandler);

#[derive(Clone, Default)]
pub enum Errhandler {
    /// The program has never chosen one.
    #[default]
    Initial,
    Fatal,
    /// It may end only the communicator's ranks, but we end the job, which the standard allows.
    Abort,
    Return,
    /// Returns the code, which MPICH's C++ classes then throw.
    Throw,
    Function(Hold<(Kind, Function)>),
    /// That of a freed communicator, which does not keep the handler's handle good.
    Bequeathed(Function),
}

impl Errhandler {
    /// The handler in the argument `errhandler`, for an object of this kind.
    pub fn get(kind: Kind, handle: Handle) -> Result<Self> {
        match Self::any(handle)? {
            Self::Function(function) if function.0 != kind => {
                Err(error!(ERR_ARG, "errhandler is for another kind of object"))
            }
            handler => Ok(handler),
        }
    }

    fn any(handle: Handle) -> Result<Self> {
        Ok(match handle {
            _ if ERRORS_ARE_FATAL.is(handle) => Self::Fatal,
            _ if ERRORS_ABORT.is(handle) => Self::Abort,
            _ if ERRORS_RETURN.is(handle) => Self::Return,
            THROW if !is_standard() => Self::Throw,
            _ => Self::Function(FUNCTIONS.hold(handle, "errhandler")?),
        })
    }

    /// A handle that the program must free.
    pub fn lend(&self) -> Handle {
        match self {
            Self::Initial | Self::Fatal => ERRORS_ARE_FATAL.get(),
            Self::Abort => ERRORS_ABORT.get(),
            Self::Return => ERRORS_RETURN.get(),
            Self::Throw => THROW,
            Self::Function(function) => function.lend(),
            Self::Bequeathed(_) => ERRHANDLER_NULL.get(),
        }
    }

    /// What it returns goes to no other handler.
    pub fn take(&self, error: Error, routine: &str, owner: Handle) -> Error {
        if error.is_hopeless() {
            abort(routine, &error);
        }
        Error::handled(self.invoke(owner, error.code(routine), routine, &error))
    }

    /// Returns the code, which a function of the program's may change.
    fn invoke(&self, owner: Handle, mut code: c_int, routine: &str, message: &dyn Display) -> c_int {
        let (kind, callback) = match self {
            Self::Initial | Self::Fatal | Self::Abort => abort(routine, message),
            Self::Return | Self::Throw => return code,
            Self::Function(function) => (function.0, &function.1),
            Self::Bequeathed(function) => (Kind::Comm, function),
        };
        // SAFETY: the program vouches for its function.
        owner.lend(|place| unsafe {
            match callback.convention() {
                Convention::Plain => function::<Plain>(callback.address)(place, &mut code),
                Convention::WithState(state) => function::<WithState>(callback.address)(owner.word(), code, state),
                Convention::Through(caller) => {
                    let kind = match kind {
                        Kind::Comm => 0,
                        Kind::File => 1,
                        _ => 2,
                    };
                    function::<Caller>(caller)(kind, place, &mut code, callback.address);
                }
            }
        });
        code
    }
}

fn abort(routine: &str, message: &dyn Display) -> ! {
    engine::job::abort("rank", routine, &engine::error!(State, "{message}"))
}

pub unsafe fn create(kind: Kind, function: *mut u8) -> Result<Handle> {
    present(function, "the handler's function")?;
    adopt(kind, Callback::plain(function))
}

pub fn adopt(kind: Kind, callback: Callback) -> Result<Handle> {
    FUNCTIONS.insert((kind, callback.into()))
}

pub fn call_through(errhandler: Handle, caller: *mut u8) -> Result<()> {
    FUNCTIONS.get(errhandler, "errhandler")?.1.call_through(caller)
}

pub fn free(place: HandlePlace) -> Result<()> {
    if let Errhandler::Function(function) = Errhandler::any(place.get())? {
        function.take_back();
    }
    place.set(ERRHANDLER_NULL.get());
    Ok(())
}

/// `MPI_Comm_call_errhandler` and its like.
pub fn call(handler: &Errhandler, owner: Handle, code: c_int, routine: &str) {
    let text = codes::text(code).unwrap_or_default();
    handler.invoke(owner, code, routine, &format_args!("error {code}: {}", String::from_utf8_lossy(&text)));
}

/// Where a window, file or session keeps its handler.
#[derive(Default)]
pub struct Choice(Mutex<Errhandler>);

impl Choice {
    pub const fn new(handler: Errhandler) -> Self {
        Self(Mutex::new(handler))
    }

    pub fn get(&self) -> Errhandler {
        lock(&self.0).clone()
    }

    pub fn set(&self, kind: Kind, handle: Handle) -> Result<()> {
        Errhandler::get(kind, handle).map(|handler| *lock(&self.0) = handler)
    }
}

/// By slot, the handler of the communicator that was last freed there. Requests on that may still fail.
static BEQUEATHED: Mutex<BTreeMap<u32, (Handle, Errhandler)>> = Mutex::new(BTreeMap::new());

/// Call when the program frees `comm`.
pub fn bequeath(comm: &Comm) {
    let handler = match comm.errhandler() {
        Errhandler::Initial => return,
        Errhandler::Function(function) => Errhandler::Bequeathed(function.1.clone()),
        handler => handler,
    };
    lock(&BEQUEATHED).insert(slot_of(comm.handle), (comm.handle, handler));
}

/// The handler for an error on `owner`, and the object that has it.
fn responsible(owner: Handle) -> (Handle, Errhandler) {
    if let Some(found) = file::handler(owner) {
        return found;
    }
    // In MPICH, an error on a window with no handler set is as one on no object.
    let counts = |handler: &Errhandler| is_standard() || !matches!(handler, Errhandler::Initial);
    if let Some(handler) = window::handler(owner).filter(counts).or_else(|| session::handler(owner)) {
        return (owner, handler);
    }
    // An error with no communicator is for MPI_COMM_SELF. Before MPI 4.0 it was for the world, where it still goes if
    // the program has chosen no handler for the former. MPICH's programs expect that of every communicator.
    let (comm, may_defer) =
        Comm::find(owner).map_or((Comm::find(COMM_SELF.get()), true), |comm| (Some(comm), !is_standard()));
    let is_initial = |comm: &Comm| matches!(comm.errhandler(), Errhandler::Initial);
    let comm = comm.filter(|comm| !(may_defer && is_initial(comm))).or(Comm::find(COMM_WORLD.get()));
    comm.map_or((owner, Errhandler::Initial), |comm| (comm.handle, comm.errhandler()))
}

/// Gives an error to its handler, and returns the code for the program.
#[cold]
#[inline(never)]
pub fn raise(mut error: Error, routine: &&str, owner: Handle) -> c_int {
    if !error.is_handled() {
        let bequeathed = error
            .owner()
            .and_then(|owner| lock(&BEQUEATHED).get(&slot_of(owner)).filter(|one| one.0 == owner).cloned());
        let (owner, handler) = bequeathed.unwrap_or_else(|| responsible(error.owner().unwrap_or(owner)));
        error = handler.take(error, routine, owner);
    }
    error.code(routine)
}

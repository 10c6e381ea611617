//! Sessions, and their process sets.

use crate::abi::{Handle, HandlePlace, Place, SESSION_NULL, TextPlace};
use crate::buffered::Attachment;
use crate::comm::Comm;
use crate::engine::job::Job;
use crate::errhandler::{Choice, Errhandler};
use crate::group::Group;
use crate::info::Info;
use crate::table::{Kind, Table};
use crate::{Result, about, environment, lock, natural};
use std::ffi::{CStr, c_int};
use std::sync::{Arc, Mutex};

static SESSIONS: Table<Session> = Table::new(Kind::Session);
/// The same, oldest first.
static OPEN: Mutex<Vec<Arc<Session>>> = Mutex::new(Vec::new());

const SETS: [&str; 2] = ["mpi://WORLD", "mpi://SELF"];
const LEVEL_KEY: &str = "thread_level";
/// The first is the default. They all work alike.
const LEVELS: [&str; 4] = ["MPI_THREAD_MULTIPLE", "MPI_THREAD_SERIALIZED", "MPI_THREAD_FUNNELED", "MPI_THREAD_SINGLE"];

pub struct Session {
    pub handle: Handle,
    pub errhandler: Choice,
    pub buffer: Attachment,
    level: &'static str,
    /// The members of each of [`SETS`]. A communicator that is made of one shares the list, and is known by that.
    sets: [Arc<[u32]>; SETS.len()],
}

impl Session {
    #[inline(always)]
    pub fn get(handle: Handle, name: &str) -> Result<&'static Arc<Self>> {
        SESSIONS.get(handle, name)
    }

    pub fn hints(&self) -> Info {
        Info::from_iter([(LEVEL_KEY, self.level), about::MEMORY_KINDS])
    }

    pub fn set_count(&self) -> c_int {
        self.sets.len() as c_int
    }

    /// Stores as much of the name as there is `room` for, and then how much it needs.
    pub fn set_name(&self, n: c_int, room: Place<c_int>, place: Option<TextPlace>) -> Result<()> {
        let name = SETS.get(n as usize);
        let name = name.ok_or_else(|| error!(ERR_ARG, "n is {n}, and there are {} process sets", SETS.len()))?;
        match (natural(room.get(), "pset_len")?, place) {
            (0, _) => {}
            (_, Some(place)) => _ = place.set(name.as_bytes(), room.get()),
            (_, None) => return Err(error!(ERR_ARG, "pset_name is a null pointer")),
        }
        room.set(name.len() as c_int + 1);
        Ok(())
    }

    pub fn group(&self, name: &CStr) -> Result<Group> {
        let index = SETS.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(name.to_bytes()));
        let index =
            index.ok_or_else(|| error!(ERR_ARG, "pset_name ({name:?}) is not one of {}", SETS.join(" and ")))?;
        Ok(Group(self.sets[index].clone()))
    }

    pub fn set_facts(&self, name: &CStr) -> Result<Info> {
        Ok(Info::from_iter([("mpi_size", self.group(name)?.size().to_string())]))
    }
}

/// The error handler of `owner`, if that is a session.
pub fn handler(owner: Handle) -> Option<Errhandler> {
    SESSIONS.find(owner).map(|session| session.errhandler.get())
}

/// The session of a communicator that is a whole process set, or a duplicate of one.
pub fn of(comm: &Comm) -> Option<Arc<Session>> {
    let is_its = |session: &&Arc<Session>| session.sets.iter().any(|set| Arc::ptr_eq(set, comm.own().peers()));
    lock(&OPEN).iter().find(is_its).cloned()
}

pub fn all() -> Vec<Arc<Session>> {
    lock(&OPEN).clone()
}

fn level(info: Handle) -> Result<&'static str> {
    let Some(wanted) = Info::optional(info, "info")?.and_then(|info| info.value(LEVEL_KEY)) else {
        return Ok(LEVELS[0]);
    };
    LEVELS.into_iter().find(|level| level.as_bytes().eq_ignore_ascii_case(wanted.trim_ascii())).ok_or_else(|| {
        let wanted = String::from_utf8_lossy(&wanted);
        error!(ERR_INFO_VALUE, "{LEVEL_KEY} is {wanted:?}, which is not the name of an MPI_THREAD_ constant")
    })
}

/// The new session's handler also hears if there is none.
pub fn init(info: Handle, errhandler: Handle, place: Option<HandlePlace>) -> Result<()> {
    let errhandler = Errhandler::get(Kind::Session, errhandler)?;
    let open = || {
        let place = place.ok_or_else(|| error!(ERR_ARG, "session is a null pointer"))?;
        place.set(SESSION_NULL.get());
        let (level, vacancy) = (level(info)?, SESSIONS.reserve()?);
        let job: &Job = environment::begin_session()?;
        let session = Arc::new(Session {
            handle: vacancy.handle,
            errhandler: Choice::new(errhandler.clone()),
            buffer: Attachment::default(),
            level,
            sets: [(0..job.ranks() as u32).collect(), [job.rank() as u32].into()],
        });
        lock(&OPEN).push(session.clone());
        place.set(vacancy.fill(session));
        Ok(())
    };
    open().map_err(|error| errhandler.take(error, "MPI_Session_init", SESSION_NULL.get()))
}

pub fn finalize(place: HandlePlace) -> Result<()> {
    let session = Session::get(place.get(), "session")?.clone();
    if !environment::is_stranded() {
        session.buffer.flush()?;
        lock(&OPEN).retain(|other| other.handle != session.handle);
        SESSIONS.remove(session.handle);
        environment::end_session();
    }
    place.set(SESSION_NULL.get());
    Ok(())
}

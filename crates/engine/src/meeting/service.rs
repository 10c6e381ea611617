//! Values that processes publish under a name. Each is a socket, so it ends with its process and leaves no file.

use crate::Result;
use crate::error::Context;
use crate::job::Job;
use crate::os::socket::{self, Listener};
use crate::os::threads;
use rustix::net::{self, SendFlags};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read};
use std::sync::Arc;
use std::thread::JoinHandle;

/// The socket for the job's family, which is the jobs that go back to one launch; and that for all of the user's jobs.
fn sockets(job: &Job, name: &[u8]) -> [String; 2] {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
    [job.family(), rustix::process::geteuid().as_raw().into()].map(|scope| format!("rushmem-name-{scope:x}-{hash:x}"))
}

/// A thread that answers at one socket.
struct Clerk(Arc<Listener>, Option<JoinHandle<()>>);

impl Clerk {
    fn start(socket: &str, answer: Vec<u8>) -> io::Result<Self> {
        let listener = Arc::new(Listener::bind(socket)?);
        let served = listener.clone();
        let serve = move || served.serve(|caller| Ok(net::send(caller, &answer, SendFlags::NOSIGNAL).map(drop)?));
        Ok(Self(listener, Some(threads::start(serve)?)))
    }
}

impl Drop for Clerk {
    fn drop(&mut self) {
        self.0.close();
        // The socket's name is free only once the thread has let go of it.
        self.1.take().map(JoinHandle::join);
    }
}

/// It is withdrawn when it is dropped.
pub struct Service {
    _clerks: (Clerk, Option<Clerk>),
}

impl Service {
    /// Fails if the job's family has the name already. Other families see the first of them to publish it.
    pub fn publish(job: &Job, name: &[u8], value: &[u8]) -> Result<Self> {
        let start = |socket: String| match Clerk::start(&socket, [name, &[0], value].concat()) {
            Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => Ok(None),
            clerk => clerk.map(Some).cannot("publish the name"),
        };
        let [family, user] = sockets(job, name);
        Ok(Self { _clerks: (start(family)?.ok_or_else(|| error!(State, "it is published already"))?, start(user)?) })
    }
}

/// The value that is published as `name`, in the job's own family if there is one.
pub fn look_up(job: &Job, name: &[u8]) -> Option<Vec<u8>> {
    sockets(job, name).iter().find_map(|socket| {
        let mut answer = Vec::new();
        socket::call(socket.as_bytes()).ok()?.read_to_end(&mut answer).ok()?;
        answer.strip_prefix(name)?.strip_prefix(&[0]).map(Vec::from)
    })
}

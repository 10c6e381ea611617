//! Sessions.

use crate::Result;
use crate::abi::Handle;
use crate::errhandler::{Choice, Errhandler};
use crate::table::{Kind, Table};
use std::sync::Arc;

static SESSIONS: Table<Session> = Table::new(Kind::Session);

pub struct Session {
    pub handle: Handle,
    pub errhandler: Choice,
}

impl Session {
    #[inline(always)]
    pub fn get(handle: Handle, name: &str) -> Result<&'static Arc<Self>> {
        SESSIONS.get(handle, name)
    }
}

/// The error handler of `owner`, if that is a session.
pub fn handler(owner: Handle) -> Option<Errhandler> {
    SESSIONS.find(owner).map(|session| session.errhandler.get())
}

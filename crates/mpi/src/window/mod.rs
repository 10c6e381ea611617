//! Windows: memory that other ranks read and write.

use crate::Result;
use crate::abi::Handle;
use crate::errhandler::{Choice, Errhandler};
use crate::table::{Kind, Table};
use std::sync::Arc;

static WINDOWS: Table<Window> = Table::new(Kind::Window);

pub struct Window {
    pub handle: Handle,
    pub errhandler: Choice,
}

impl Window {
    #[inline(always)]
    pub fn get(handle: Handle, name: &str) -> Result<&'static Arc<Self>> {
        WINDOWS.get(handle, name)
    }
}

/// The error handler of `owner`, if that is a window.
pub fn handler(owner: Handle) -> Option<Errhandler> {
    WINDOWS.find(owner).map(|window| window.errhandler.get())
}

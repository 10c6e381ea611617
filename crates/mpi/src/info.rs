//! Info objects.

use crate::Result;
use crate::abi::{Handle, INFO_NULL};
use crate::table::{Kind, Table};
use std::sync::Arc;

static INFOS: Table<Info> = Table::new(Kind::Info);

pub struct Info;

impl Info {
    /// `None` for `MPI_INFO_NULL`.
    pub fn optional(handle: Handle, name: &str) -> Result<Option<&'static Arc<Self>>> {
        if INFO_NULL.is(handle) { Ok(None) } else { INFOS.get(handle, name).map(Some) }
    }
}

//! Objects whose handles stay good until both the program and the library have let go of them.

use crate::Result;
use crate::abi::Handle;
use crate::table::{Kind, Table};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::*};

struct Counted<T> {
    object: T,
    /// How often the program has been given the handle and has not freed it.
    lent: AtomicUsize,
    /// That, and the holds.
    users: AtomicUsize,
}

pub struct CountedTable<T>(Table<Counted<T>>);

/// Keeps a handle good.
pub struct Hold<T: Send + Sync + 'static> {
    table: &'static CountedTable<T>,
    handle: Handle,
    counted: Arc<Counted<T>>,
}

impl<T: Send + Sync + 'static> CountedTable<T> {
    pub const fn new(kind: Kind) -> Self {
        Self(Table::new(kind))
    }

    /// Makes a handle for the program.
    pub fn insert(&'static self, object: T) -> Result<Handle> {
        self.0.insert(Counted { object, lent: 1.into(), users: 1.into() })
    }

    /// The reference is good while the handle is.
    #[inline(always)]
    pub fn get(&self, handle: Handle, name: &str) -> Result<&'static T> {
        self.0.get(handle, name).map(|counted| &counted.object)
    }

    pub fn hold(&'static self, handle: Handle, name: &str) -> Result<Hold<T>> {
        let counted = self.0.get(handle, name)?.clone();
        counted.users.fetch_add(1, Relaxed);
        Ok(Hold { table: self, handle, counted })
    }
}

impl<T: Send + Sync> Hold<T> {
    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// Gives the program the handle once more.
    pub fn lend(&self) -> Handle {
        self.counted.lent.fetch_add(1, Relaxed);
        self.counted.users.fetch_add(1, Relaxed);
        self.handle
    }

    /// Takes the handle back from the program. Once too often does no harm.
    pub fn take_back(self) {
        if self.counted.lent.fetch_update(Relaxed, Relaxed, |lent| lent.checked_sub(1)).is_ok() {
            self.counted.users.fetch_sub(1, Relaxed);
        }
    }
}

impl<T: Send + Sync> Clone for Hold<T> {
    fn clone(&self) -> Self {
        self.counted.users.fetch_add(1, Relaxed);
        Self { counted: self.counted.clone(), ..*self }
    }
}

impl<T: Send + Sync> Deref for Hold<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.counted.object
    }
}

impl<T: Send + Sync> Drop for Hold<T> {
    fn drop(&mut self) {
        if self.counted.users.fetch_sub(1, AcqRel) == 1 {
            self.table.0.remove(self.handle);
        }
    }
}

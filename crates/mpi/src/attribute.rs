//! The attributes that a program hangs on communicators and datatypes, and their keys. No lock is held during a
//! callback, so a callback may make any call.

use crate::abi::{Handle, KEYVAL_INVALID, Place};
use crate::counted::{CountedTable, Hold};
use crate::table::Kind;
use crate::{Error, Result, lock};
use std::ffi::c_int;
use std::mem::transmute;
use std::sync::Mutex;

type Copier = unsafe extern "C" fn(usize, c_int, usize, usize, *mut usize, *mut c_int) -> c_int;
type Deleter = unsafe extern "C" fn(usize, c_int, usize, usize) -> c_int;

static KEYS: CountedTable<Key> = CountedTable::new(Kind::Keyval);

struct Key {
    /// The kind of object that it is for.
    kind: Kind,
    copy: Option<Copier>,
    delete: Option<Deleter>,
    extra_state: usize,
}

unsafe extern "C" fn duplicate(
    _: usize,
    _: c_int,
    _: usize,
    value: usize,
    copy: *mut usize,
    flag: *mut c_int,
) -> c_int {
    // SAFETY: `Attribute::copy` passes its own variables.
    unsafe { (*copy, *flag) = (value, 1) };
    0
}

/// Makes a key for objects of this kind.
pub unsafe fn create_key(
    kind: Kind,
    copy: *mut u8,
    delete: *mut u8,
    keyval: Place<c_int>,
    extra_state: *mut u8,
) -> Result<()> {
    /// What the standard ABI has in place of a function that duplicates.
    const DUPLICATE: usize = 1;
    let copy = if copy as usize == DUPLICATE { duplicate as *mut u8 } else { copy };
    // SAFETY: the program passes functions of these types, or null.
    let (copy, delete) =
        unsafe { (transmute::<*mut u8, Option<Copier>>(copy), transmute::<*mut u8, Option<Deleter>>(delete)) };
    keyval.set(KEYS.insert(Key { kind, copy, delete, extra_state: extra_state as usize })?.0 as c_int);
    Ok(())
}

/// The key lasts while attributes have it.
pub fn free_key(kind: Kind, keyval: Place<c_int>) -> Result<()> {
    key(kind, keyval.get())?.take_back();
    keyval.set(KEYVAL_INVALID.get());
    Ok(())
}

fn key(kind: Kind, keyval: c_int) -> Result<Hold<Key>> {
    if KEYVAL_INVALID.is(keyval) {
        return Err(error!(ERR_KEYVAL, "keyval is MPI_KEYVAL_INVALID"));
    }
    if keyval >= 0 {
        return Err(error!(ERR_KEYVAL, "keyval ({keyval}) is not a key that the program made"));
    }
    let key = KEYS.hold(Handle(keyval as u32), "keyval")?;
    if key.kind == kind { Ok(key) } else { Err(error!(ERR_KEYVAL, "keyval is for another kind of object")) }
}

#[derive(Clone)]
struct Attribute {
    key: Hold<Key>,
    value: usize,
}

impl Attribute {
    fn keyval(&self) -> c_int {
        self.key.handle().0 as c_int
    }

    fn copy(self, owner: Handle) -> Result<Option<Self>> {
        let Some(copy) = self.key.copy else { return Ok(None) };
        let (mut value, mut flag) = (0, 0);
        // SAFETY: the program vouches for its callback.
        let code =
            unsafe { copy(owner.word(), self.keyval(), self.key.extra_state, self.value, &mut value, &mut flag) };
        Error::from_callback(code, "an attribute's copy function")?;
        Ok((flag != 0).then_some(Self { value, ..self }))
    }

    fn announce_deletion(&self, owner: Handle) -> Result<()> {
        // SAFETY: the program vouches for its callback.
        let call = |delete: Deleter| unsafe { delete(owner.word(), self.keyval(), self.value, self.key.extra_state) };
        Error::from_callback(self.key.delete.map_or(0, call), "an attribute's delete function")
    }
}

/// One object's attributes, oldest first. Methods take the object's kind and handle, for checks and for callbacks.
#[derive(Default)]
pub struct Attributes(Mutex<Vec<Attribute>>);

impl Attributes {
    fn find(&self, keyval: c_int) -> Option<Attribute> {
        lock(&self.0).iter().find(|attribute| attribute.keyval() == keyval).cloned()
    }

    /// An attribute whose callback fails stays.
    fn remove(&self, owner: Handle, attribute: &Attribute) -> Result<()> {
        attribute.announce_deletion(owner)?;
        lock(&self.0).retain(|other| other.keyval() != attribute.keyval());
        Ok(())
    }

    pub fn set(&self, kind: Kind, owner: Handle, keyval: c_int, value: *mut u8) -> Result<()> {
        let attribute = Attribute { key: key(kind, keyval)?, value: value as usize };
        self.find(keyval).map_or(Ok(()), |old| old.announce_deletion(owner))?;
        let mut all = lock(&self.0);
        match all.iter_mut().find(|old| old.keyval() == keyval) {
            Some(old) => *old = attribute,
            None => all.push(attribute),
        }
        Ok(())
    }

    pub unsafe fn get(&self, kind: Kind, keyval: c_int, place: *mut u8, flag: Place<c_int>) -> Result<()> {
        key(kind, keyval)?;
        // SAFETY: the caller vouches for the place.
        unsafe { answer(self.find(keyval).map(|attribute| attribute.value), place, flag) }
    }

    pub fn delete(&self, kind: Kind, owner: Handle, keyval: c_int) -> Result<()> {
        key(kind, keyval)?;
        self.find(keyval).map_or(Ok(()), |attribute| self.remove(owner, &attribute))
    }

    /// Gives a duplicate of `owner` what the copy callbacks grant. After a failure, the caller frees the duplicate.
    pub fn copy_to(&self, owner: Handle, duplicate: &Self) -> Result<()> {
        let attributes = lock(&self.0).clone();
        for attribute in attributes {
            let copy = attribute.copy(owner)?;
            lock(&duplicate.0).extend(copy);
        }
        Ok(())
    }

    /// Deletes them all, newest first, while `owner` is still good. It stops at a callback that fails.
    pub fn clear(&self, owner: Handle) -> Result<()> {
        let newest = || lock(&self.0).last().cloned();
        std::iter::from_fn(newest).try_for_each(|attribute| self.remove(owner, &attribute))
    }
}

/// Tells the program an attribute's value, or that there is none.
pub unsafe fn answer(value: Option<usize>, place: *mut u8, flag: Place<c_int>) -> Result<()> {
    // SAFETY: the caller vouches for the place.
    let place = unsafe { Place::behind(place, "attribute_val") }?;
    flag.set(value.inspect(|&value| place.set(value)).is_some().into());
    Ok(())
}

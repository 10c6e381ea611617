//! The attributes that a program hangs on communicators, datatypes and windows, and their keys. No lock is held during a
//! callback, so a callback may make any call.

use crate::abi::{Handle, KEYVAL_INVALID, Place, present};
use crate::binding::function;
use crate::counted::{CountedTable, Hold};
use crate::table::Kind;
use crate::{Error, Result, lock};
use std::ffi::c_int;
use std::mem::transmute;
use std::sync::{Arc, Mutex, OnceLock};

type Copier = unsafe extern "C" fn(usize, c_int, usize, usize, *mut usize, *mut c_int) -> c_int;
type Deleter = unsafe extern "C" fn(usize, c_int, usize, usize) -> c_int;
/// A binding library's functions, which call the program's in their own language.
type CopyProxy = unsafe extern "C" fn(Copier, Handle, c_int, usize, c_int, usize, *mut usize, *mut c_int) -> c_int;
type DeleteProxy = unsafe extern "C" fn(Deleter, Handle, c_int, c_int, usize, usize) -> c_int;

/// How those libraries mark a value that is an integer, and not a pointer.
pub const INTEGER: c_int = 1;

static KEYS: CountedTable<Key> = CountedTable::new(Kind::Keyval);

struct Key {
    /// The kind of object that it is for.
    kind: Kind,
    copy: Option<Copier>,
    delete: Option<Deleter>,
    extra_state: usize,
    proxies: OnceLock<(CopyProxy, DeleteProxy)>,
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
    let key = Key { kind, copy, delete, extra_state: extra_state as usize, proxies: OnceLock::new() };
    KEYS.insert(key).map(|handle| keyval.set(handle.0 as c_int))
}

pub unsafe fn set_proxies(keyval: c_int, copy: *mut u8, delete: *mut u8) -> Result<()> {
    present(copy, "copy_proxy").and(present(delete, "delete_proxy"))?;
    // SAFETY: the library passes functions of these types.
    let proxies = unsafe { (function(copy as usize), function(delete as usize)) };
    KEYS.get(Handle(keyval as u32), "keyval").map(|key| _ = key.proxies.set(proxies))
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
enum Value {
    Pointer(usize),
    /// Set from Fortran. C gets its address, as the standard says.
    Integer(Arc<usize>),
}

impl Value {
    fn new(word: usize, is_integer: bool) -> Self {
        if is_integer { Self::Integer(word.into()) } else { Self::Pointer(word) }
    }

    fn for_c(&self) -> usize {
        match self {
            Self::Pointer(pointer) => *pointer,
            Self::Integer(integer) => Arc::as_ptr(integer) as usize,
        }
    }

    /// The value itself, and its kind.
    fn for_proxy(&self) -> (usize, c_int) {
        match self {
            Self::Pointer(pointer) => (*pointer, 0),
            Self::Integer(integer) => (**integer, INTEGER),
        }
    }
}

#[derive(Clone)]
struct Attribute {
    key: Hold<Key>,
    value: Value,
}

impl Attribute {
    fn keyval(&self) -> c_int {
        self.key.handle().0 as c_int
    }

    fn copy(self, owner: Handle) -> Result<Option<Self>> {
        let Some(copy) = self.key.copy else { return Ok(None) };
        let (keyval, state, (old, kind)) = (self.keyval(), self.key.extra_state, self.value.for_proxy());
        let (mut new, mut flag, proxies) = (0, 0, self.key.proxies.get());
        // SAFETY: the program vouches for its callback.
        let code = unsafe {
            match proxies {
                Some((proxy, _)) => proxy(copy, owner, keyval, state, kind, old, &mut new, &mut flag),
                None => copy(owner.word(), keyval, state, self.value.for_c(), &mut new, &mut flag),
            }
        };
        let value =
            if new == self.value.for_c() { self.value } else { Value::new(new, proxies.is_some() && kind == INTEGER) };
        Error::from_callback(code, "an attribute's copy function")?;
        Ok((flag != 0).then_some(Self { value, ..self }))
    }

    fn announce_deletion(&self, owner: Handle) -> Result<()> {
        let (keyval, state, (value, kind)) = (self.keyval(), self.key.extra_state, self.value.for_proxy());
        // SAFETY: the program vouches for its callback.
        let call = |delete: Deleter| unsafe {
            match self.key.proxies.get() {
                Some((_, proxy)) => proxy(delete, owner, keyval, kind, value, state),
                None => delete(owner.word(), keyval, self.value.for_c(), state),
            }
        };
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
        self.set_as(kind, owner, keyval, value, false)
    }

    pub fn holds_integer(&self, keyval: c_int) -> bool {
        self.find(keyval).is_some_and(|attribute| matches!(attribute.value, Value::Integer(_)))
    }

    pub fn set_as(&self, kind: Kind, owner: Handle, keyval: c_int, value: *mut u8, is_integer: bool) -> Result<()> {
        let attribute = Attribute { key: key(kind, keyval)?, value: Value::new(value as usize, is_integer) };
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
        unsafe { answer(self.find(keyval).map(|attribute| attribute.value.for_c()), place, flag) }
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

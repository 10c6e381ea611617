//! Info objects. They work before MPI starts and after it ends.

use crate::abi::{Handle, HandlePlace, INFO_ENV, INFO_NULL, MAX_INFO_KEY, MAX_INFO_VAL, Place, TextPlace, is_standard};
use crate::table::{Kind, Table};
use crate::{Result, about, lock, natural};
use std::ffi::{CStr, c_int};
use std::sync::{Arc, LazyLock, Mutex};

static INFOS: Table<Info> = Table::new(Kind::Info);
static ENVIRONMENT: LazyLock<Arc<Info>> = LazyLock::new(|| about::environment().into());

/// Keys and values, in the order in which they were first set.
#[derive(Default)]
pub struct Info(Mutex<Vec<(Vec<u8>, Vec<u8>)>>);

impl<K: Into<Vec<u8>>, V: Into<Vec<u8>>> FromIterator<(K, V)> for Info {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(Mutex::new(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()))
    }
}

/// The longest key, with a final zero. MPICH's limit leaves that out, and the standard ABI's counts it.
fn key_room() -> c_int {
    MAX_INFO_KEY.get() + c_int::from(!is_standard())
}

fn checked_key(key: &CStr) -> Result<&[u8]> {
    match key.count_bytes() {
        0 => Err(error!(ERR_INFO_KEY, "key is empty")),
        length if length >= key_room() as usize => {
            Err(error!(ERR_INFO_KEY, "key is longer than MPI_MAX_INFO_KEY allows"))
        }
        _ => Ok(key.to_bytes()),
    }
}

impl Info {
    pub fn get(handle: Handle, name: &str) -> Result<&'static Arc<Self>> {
        if INFO_ENV.is(handle) { Ok(&ENVIRONMENT) } else { INFOS.get(handle, name) }
    }

    /// `None` for `MPI_INFO_NULL`.
    pub fn optional(handle: Handle, name: &str) -> Result<Option<&'static Arc<Self>>> {
        if INFO_NULL.is(handle) { Ok(None) } else { Self::get(handle, name).map(Some) }
    }

    /// Hands the object to the program.
    pub fn publish(self, place: HandlePlace) -> Result<()> {
        INFOS.insert(self).map(|handle| place.set(handle))
    }

    pub fn duplicate(&self) -> Self {
        Self(Mutex::new(lock(&self.0).clone()))
    }

    pub fn count(&self) -> c_int {
        lock(&self.0).len() as c_int
    }

    pub fn value(&self, key: impl AsRef<[u8]>) -> Option<Vec<u8>> {
        lock(&self.0).iter().find(|(known, _)| known == key.as_ref()).map(|(_, value)| value.clone())
    }

    pub fn set(&self, key: &CStr, value: &CStr) -> Result<()> {
        let (key, value) = (checked_key(key)?, value.to_bytes().to_vec());
        if value.len() > MAX_INFO_VAL.get() as usize {
            return Err(error!(ERR_INFO_VALUE, "value is longer than MPI_MAX_INFO_VAL"));
        }
        let mut pairs = lock(&self.0);
        match pairs.iter_mut().find(|(known, _)| known == key) {
            Some((_, old)) => *old = value,
            None => pairs.push((key.into(), value)),
        }
        Ok(())
    }

    pub fn delete(&self, key: &CStr) -> Result<()> {
        let (bytes, mut pairs) = (checked_key(key)?, lock(&self.0));
        let index = pairs.iter().position(|(known, _)| known == bytes);
        pairs.remove(index.ok_or_else(|| error!(ERR_INFO_NOKEY, "key {key:?} is not in info"))?);
        Ok(())
    }

    pub fn nth_key(&self, n: c_int, place: TextPlace) -> Result<()> {
        let pairs = lock(&self.0);
        let pair =
            pairs.get(n as usize).ok_or_else(|| error!(ERR_ARG, "n is {n}, and info has {} keys", pairs.len()))?;
        place.set(&pair.0, key_room());
        Ok(())
    }

    /// Tells the program whether the key is there, and if so gives its value to `tell`.
    fn answer(&self, key: &CStr, flag: Place<c_int>, tell: impl FnOnce(&[u8])) -> Result<()> {
        flag.set(self.value(checked_key(key)?).map(|value| tell(&value)).is_some().into());
        Ok(())
    }

    pub fn value_length(&self, key: &CStr, length: Place<c_int>, flag: Place<c_int>) -> Result<()> {
        self.answer(key, flag, |value| length.set(value.len() as c_int))
    }

    /// `MPI_Info_get`, whose `length` leaves out the final zero.
    pub fn read(&self, key: &CStr, length: c_int, place: TextPlace, flag: Place<c_int>) -> Result<()> {
        natural(length, "valuelen")?;
        self.answer(key, flag, |value| _ = place.set(value, length.saturating_add(1)))
    }

    /// `MPI_Info_get_string`, which also tells how much room the value needs.
    pub fn read_string(
        &self,
        key: &CStr,
        room: Place<c_int>,
        place: Option<TextPlace>,
        flag: Place<c_int>,
    ) -> Result<()> {
        if natural(room.get(), "buflen")? > 0 && place.is_none() {
            return Err(error!(ERR_ARG, "value is a null pointer"));
        }
        self.answer(key, flag, |value| {
            if let Some(place) = place {
                place.set(value, room.get());
            }
            room.set(value.len() as c_int + 1);
        })
    }
}

pub fn free(place: HandlePlace) -> Result<()> {
    Info::get(place.get(), "info")?;
    INFOS.remove(place.get()).ok_or_else(|| error!(ERR_INFO, "info is MPI_INFO_ENV, which cannot be freed"))?;
    place.set(INFO_NULL.get());
    Ok(())
}

//! The settings as control variables, and the one enumeration that they need.

use super::{TOOLS, Text, give, index_of, nth, refusal, tell};
use crate::abi::{self, HandlePlace, IntegerPlace, NamedDatatype, Place, present};
use crate::engine::config::{self, Setting};
use crate::engine::message::{Post, Settings};
use crate::{Result, lock};
use std::ffi::{CStr, c_int};

#[derive(Clone, Copy, PartialEq)]
enum Writable {
    Never,
    BeforeStart,
    Always,
}

struct Variable {
    setting: &'static Setting,
    /// An `MPI_Count`, or else an `int`.
    is_wide: bool,
    /// Its enumeration's handle, or zero.
    enumeration: usize,
    writable: Writable,
    read: fn(&Settings) -> i64,
}

const fn number(setting: &'static Setting, writable: Writable, read: fn(&Settings) -> i64) -> Variable {
    Variable { setting, is_wide: true, enumeration: 0, writable, read }
}

const ALL: &[Variable] = &[
    Variable {
        is_wide: false,
        enumeration: MECHANISMS_HANDLE,
        ..number(&config::COPY, Writable::Never, |settings| settings.forced.map_or(0, |forced| forced as i64 + 1))
    },
    number(&config::EAGER_LIMIT, Writable::Always, |settings| settings.eager_limit as i64),
    number(&config::KNEM_DMA_THRESHOLD, Writable::Always, |settings| settings.knem_dma_threshold as i64),
    number(&config::KNEM_COPIES, Writable::BeforeStart, |settings| settings.knem_copies as i64),
    Variable { is_wide: false, ..number(&config::STATS, Writable::Always, |_| config::STATS.level().into()) },
];
pub const COUNT: c_int = ALL.len() as c_int;

/// Each has its index as its value.
const MECHANISMS: [&str; 4] = ["fastest", "ring", "cma", "knem"];
const MECHANISMS_HANDLE: usize = 1 << 11;

pub fn index(name: &CStr) -> Result<c_int> {
    index_of(ALL.iter().map(|variable| variable.setting.name), name)
}

pub fn describe(
    index: c_int,
    [name, help]: [Text; 2],
    (datatype, enumeration): (Option<HandlePlace>, Option<Place<usize>>),
    [verbosity, bind, scope]: [Option<Place<c_int>>; 3],
) -> Result<()> {
    let variable = nth(ALL, index)?;
    tell(name, variable.setting.name);
    tell(help, variable.setting.help);
    datatype
        .inspect(|place| place.set(if variable.is_wide { NamedDatatype::Count } else { NamedDatatype::Int }.handle()));
    give(enumeration, variable.enumeration);
    give(verbosity, abi::T_VERBOSITY_USER_BASIC.get());
    give(bind, abi::T_BIND_NO_OBJECT.get());
    give(scope, if variable.writable == Writable::Never { abi::T_SCOPE_READONLY } else { abi::T_SCOPE_LOCAL }.get());
    Ok(())
}

pub fn open(index: c_int) -> Result<usize> {
    nth(ALL, index)?;
    let mut tools = lock(&TOOLS);
    let handle = tools.fresh_handle();
    tools.controls.insert(handle, index as usize);
    Ok(handle)
}

pub fn close(place: Place<usize>) -> Result<()> {
    lock(&TOOLS).controls.remove(&place.get()).map(|_| place.set(0)).ok_or_else(|| refusal(abi::T_ERR_INVALID_HANDLE))
}

/// A variable, and the tool's place for its value.
unsafe fn find(handle: usize, buf: *const u8) -> Result<(&'static Variable, IntegerPlace)> {
    let variable = &ALL[*lock(&TOOLS).controls.get(&handle).ok_or_else(|| refusal(abi::T_ERR_INVALID_HANDLE))?];
    // SAFETY: the tool vouches for a value of the variable's type.
    present(buf, "buf").map(|()| (variable, unsafe { IntegerPlace::new(buf.cast_mut(), variable.is_wide) }))
}

pub unsafe fn read(handle: usize, buf: *mut u8) -> Result<()> {
    // SAFETY: the tool vouches for its buffer.
    let (variable, place) = unsafe { find(handle, buf) }?;
    place.set((variable.read)(&Settings::current()?));
    Ok(())
}

pub unsafe fn write(handle: usize, buf: *const u8) -> Result<()> {
    // SAFETY: the tool vouches for its buffer.
    let (variable, place) = unsafe { find(handle, buf) }?;
    let _one_at_a_time = lock(&TOOLS);
    match variable.writable {
        Writable::Never => Err(refusal(abi::T_ERR_CVAR_SET_NEVER)),
        Writable::BeforeStart if Post::started().is_some() => Err(refusal(abi::T_ERR_CVAR_SET_NEVER)),
        _ => Ok(Settings::change(variable.setting, place.get().to_string())?),
    }
}

fn items(enumeration: usize) -> Result<&'static [&'static str]> {
    if enumeration == MECHANISMS_HANDLE { Ok(&MECHANISMS) } else { Err(refusal(abi::T_ERR_INVALID_HANDLE)) }
}

pub fn describe_enumeration(enumeration: usize, count: Option<Place<c_int>>, name: Text) -> Result<()> {
    give(count, items(enumeration)?.len() as c_int);
    tell(name, "mechanism");
    Ok(())
}

pub fn describe_item(enumeration: usize, index: c_int, value: Option<Place<c_int>>, name: Text) -> Result<()> {
    tell(name, nth(items(enumeration)?, index)?);
    give(value, index);
    Ok(())
}

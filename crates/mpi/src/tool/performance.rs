//! The counts of traffic as performance variables. The engine always counts, and each handle keeps a difference.

use super::{TOOLS, Text, give, index_of, nth, refusal, tell};
use crate::abi::{self, HandlePlace, NamedDatatype, Place};
use crate::engine::message::{PATHS, Post};
use crate::{Result, lock};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};

#[derive(Clone, Copy, PartialEq)]
enum Variable {
    /// By path.
    Messages(usize),
    Bytes(usize),
    /// A level, which a tool can only read.
    Unmatched,
}

pub const COUNT: c_int = 2 * PATHS.len() as c_int + 1;

const ALL: [Variable; COUNT as usize] = {
    let (mut all, mut path) = ([Variable::Unmatched; _], 0);
    while path < PATHS.len() {
        (all[2 * path], all[2 * path + 1]) = (Variable::Messages(path), Variable::Bytes(path));
        path += 1;
    }
    all
};

impl Variable {
    fn name(self) -> String {
        match self {
            Self::Messages(path) => format!("{}_messages", PATHS[path]),
            Self::Bytes(path) => format!("{}_bytes", PATHS[path]),
            Self::Unmatched => "unmatched_messages".into(),
        }
    }

    fn help(self) -> String {
        match self {
            Self::Messages(path) => format!("Messages that this rank has received by the {} path.", PATHS[path]),
            Self::Bytes(path) => format!("Bytes that this rank has received by the {} path.", PATHS[path]),
            Self::Unmatched => "Messages that this rank has taken in, and that wait for a receive.".into(),
        }
    }

    fn class(self) -> c_int {
        match self {
            Self::Messages(_) => abi::T_PVAR_CLASS_COUNTER.get(),
            Self::Bytes(_) => abi::T_PVAR_CLASS_AGGREGATE.get(),
            Self::Unmatched => abi::T_PVAR_CLASS_LEVEL.get(),
        }
    }

    fn sample(self) -> u64 {
        Post::started().map_or(0, |post| match self {
            Self::Messages(path) => post.traffic()[path][0],
            Self::Bytes(path) => post.traffic()[path][1],
            Self::Unmatched => post.unmatched() as u64,
        })
    }
}

/// What a handle stands for.
pub struct Meter {
    variable: Variable,
    /// Its value when it was last started, stopped or written.
    base: u64,
    /// The engine's count at that time, if it runs.
    since: Option<u64>,
}

pub type Session = BTreeMap<usize, Meter>;

/// What a tool can do to a meter.
#[derive(Clone, Copy)]
pub enum Action {
    Start,
    Stop,
    Write(u64),
}

impl Meter {
    fn value(&self, now: u64) -> u64 {
        self.base.wrapping_add(self.since.map_or(0, |since| now.wrapping_sub(since)))
    }

    /// Returns the value before.
    fn act(&mut self, action: Action) -> Result<u64> {
        let now = self.variable.sample();
        let value = self.value(now);
        (self.base, self.since) = match (action, self.variable) {
            (Action::Write(_), Variable::Unmatched) => return Err(refusal(abi::T_ERR_PVAR_NO_WRITE)),
            (_, Variable::Unmatched) => return Err(refusal(abi::T_ERR_PVAR_NO_STARTSTOP)),
            (Action::Start, _) => (value, Some(now)),
            (Action::Stop, _) => (value, None),
            (Action::Write(value), _) => (value, self.since.map(|_| now)),
        };
        Ok(value)
    }
}

pub fn index(name: &CStr, class: c_int) -> Result<c_int> {
    let index = index_of(ALL.iter().map(|variable| variable.name()), name)?;
    if ALL[index as usize].class() == class { Ok(index) } else { Err(refusal(abi::T_ERR_INVALID_NAME)) }
}

pub fn describe(
    index: c_int,
    [name, help]: [Text; 2],
    (datatype, enumeration): (Option<HandlePlace>, Option<Place<usize>>),
    [verbosity, class, bind, is_read_only, is_continuous, is_atomic]: [Option<Place<c_int>>; 6],
) -> Result<()> {
    let variable = *nth(&ALL, index)?;
    let is_level = variable == Variable::Unmatched;
    tell(name, &variable.name());
    tell(help, &variable.help());
    datatype.inspect(|place| place.set(NamedDatatype::UnsignedLongLong.handle()));
    give(enumeration, 0);
    give(verbosity, abi::T_VERBOSITY_USER_BASIC.get());
    give(class, variable.class());
    give(bind, abi::T_BIND_NO_OBJECT.get());
    give(is_read_only, is_level.into());
    give(is_continuous, is_level.into());
    give(is_atomic, (!is_level).into());
    Ok(())
}

pub fn open_session() -> usize {
    let mut tools = lock(&TOOLS);
    let handle = tools.fresh_handle();
    tools.sessions.insert(handle, Session::new());
    handle
}

pub fn close_session(place: Place<usize>) -> Result<()> {
    lock(&TOOLS).sessions.remove(&place.get()).map(|_| place.set(0)).ok_or_else(|| refusal(abi::T_ERR_INVALID_SESSION))
}

fn in_session<T>(session: usize, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
    work(lock(&TOOLS).sessions.get_mut(&session).ok_or_else(|| refusal(abi::T_ERR_INVALID_SESSION))?)
}

fn on_meter<T>(session: usize, handle: usize, work: impl FnOnce(&mut Meter) -> Result<T>) -> Result<T> {
    in_session(session, |meters| work(meters.get_mut(&handle).ok_or_else(|| refusal(abi::T_ERR_INVALID_HANDLE))?))
}

pub fn open(session: usize, index: c_int) -> Result<usize> {
    let handle = lock(&TOOLS).fresh_handle();
    in_session(session, |meters| {
        let variable = *nth(&ALL, index)?;
        meters.insert(handle, Meter { variable, base: 0, since: (variable == Variable::Unmatched).then_some(0) });
        Ok(handle)
    })
}

pub fn close(session: usize, place: Place<usize>) -> Result<()> {
    let closed = in_session(session, |meters| Ok(meters.remove(&place.get())))?;
    closed.map(|_| place.set(0)).ok_or_else(|| refusal(abi::T_ERR_INVALID_HANDLE))
}

/// Takes `MPI_T_PVAR_ALL_HANDLES` too, which leaves out the meters that would refuse.
pub fn act(session: usize, handle: usize, action: Action) -> Result<()> {
    if !abi::T_PVAR_ALL_HANDLES.is(handle as isize) {
        return act_on_one(session, handle, action);
    }
    in_session(session, |meters| {
        meters.values_mut().for_each(|meter| _ = meter.act(action));
        Ok(())
    })
}

pub fn act_on_one(session: usize, handle: usize, action: Action) -> Result<()> {
    on_meter(session, handle, |meter| meter.act(action).map(drop))
}

pub fn read(session: usize, handle: usize, resets: bool) -> Result<u64> {
    on_meter(session, handle, |meter| {
        if resets { meter.act(Action::Write(0)) } else { Ok(meter.value(meter.variable.sample())) }
    })
}

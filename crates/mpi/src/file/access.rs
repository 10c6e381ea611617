//! Reads and writes in all their forms. Each is over when the call that starts it returns.

use super::File;
use super::direct::{PART, Transfer};
use super::representation::Data;
use super::view::View;
use crate::abi::{Handle, HandlePlace, MODE_RDONLY, Status, StatusPlace};
use crate::engine::datatype::Buffer;
use crate::pack::batch::{Batch, Staging};
use crate::request::{self, Activity};
use crate::{Result, datatype, lock};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Read,
    Write,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Individual,
    /// In etypes.
    At(i64),
    Shared,
    Ordered,
}

/// A call's arguments. By itself it is this rank's alone, at the individual file pointer.
pub struct Access<'a> {
    file: &'a File,
    view: Arc<View>,
    direction: Direction,
    data: Result<Data>,
    origin: Origin,
    is_collective: bool,
}

/// Where a good access goes.
struct Target {
    position: u64,
    /// Empty if there is nothing to move.
    offsets: Range<u64>,
}

impl File {
    /// # Safety
    /// The program must vouch for the buffer.
    pub unsafe fn read(&self, start: *mut u8, count: i64, datatype: Handle) -> Access<'_> {
        Access::new(self, Direction::Read, start, count, datatype)
    }

    /// # Safety
    /// The program must vouch for the buffer.
    pub unsafe fn write(&self, start: *const u8, count: i64, datatype: Handle) -> Access<'_> {
        Access::new(self, Direction::Write, start, count, datatype)
    }

    /// Ends a split collective.
    pub fn end(&self, direction: Direction, status: StatusPlace) -> Result<()> {
        let begun = lock(&self.state).split.take_if(|(begun, _)| *begun == direction);
        let (_, bytes) = begun.ok_or_else(|| error!(ERR_IO, "no such split collective has begun on fh"))?;
        status.set(status_of(bytes));
        Ok(())
    }
}

fn status_of(bytes: usize) -> Status {
    Status { bytes, ..Status::empty() }
}

impl<'a> Access<'a> {
    fn new(file: &'a File, direction: Direction, start: *const u8, count: i64, handle: Handle) -> Self {
        let data = file.mode.allows(direction).and(datatype::get(handle)).and_then(|datatype| {
            let buffer = datatype.buffer(start, count, "buf")?;
            Ok(Data { start, count: count as usize, handle, datatype: Arc::clone(datatype), buffer })
        });
        Self { file, view: file.view(), direction, data, origin: Origin::Individual, is_collective: false }
    }

    pub fn at(self, offset: i64) -> Self {
        Self { origin: Origin::At(offset), ..self }
    }

    pub fn shared(self) -> Self {
        Self { origin: Origin::Shared, ..self }
    }

    /// It is collective, but its ranks' parts cannot interleave, so there is nothing to exchange.
    pub fn ordered(self) -> Self {
        Self { origin: Origin::Ordered, ..self }
    }

    pub fn all(self) -> Self {
        Self { is_collective: true, ..self }
    }

    pub fn finish(self, status: StatusPlace) -> Result<()> {
        let result = self.perform(self.target());
        status.set(status_of(*result.as_ref().unwrap_or(&0)));
        result.map(drop)
    }

    /// Bad arguments fail now, and the file's errors when the request is completed.
    pub fn start(self, request: HandlePlace) -> Result<()> {
        let result = self.perform(Ok(self.target()?));
        request::publish(Activity::spawn(async { result.map(status_of) }), self.file.handle, request)
    }

    /// If it fails, no split collective has begun.
    pub fn begin(mut self) -> Result<()> {
        if lock(&self.file.state).split.is_some() {
            self.data = Err(error!(ERR_IO, "a split collective has begun on fh already"));
        }
        self.perform(self.target()).map(|bytes| lock(&self.file.state).split = Some((self.direction, bytes)))
    }

    /// The bytes that it takes in the file.
    fn len(&self) -> Result<usize> {
        if matches!(self.origin, Origin::Individual | Origin::At(_)) {
            self.file.mode.allows_seeking()?;
        }
        let len = self.view.representation.len(self.data.as_ref().map_err(Clone::clone)?, self.direction)?;
        match self.view.etype_size {
            size if !len.is_multiple_of(size) => {
                Err(error!(ERR_TYPE, "count and datatype make {len} bytes, which are not whole etypes of {size}"))
            }
            _ if !self.view.is_empty() => Ok(len),
            _ if len == 0 || self.direction == Direction::Read => Ok(0),
            _ => Err(error!(ERR_TYPE, "the view's filetype is empty, so there is no place for {len} bytes")),
        }
    }

    /// Checks the arguments, and moves the file pointer.
    fn target(&self) -> Result<Target> {
        let (file, view, len) = (self.file, &self.view, self.len());
        // A rank with bad arguments still takes its turn.
        let turn = (self.origin == Origin::Ordered).then(|| file.line_up(*len.as_ref().unwrap_or(&0) as u64));
        let (len, turn) = (len?, turn.transpose()?);
        let at = |position| {
            Ok(Target { position, offsets: if len == 0 { 0..0 } else { view.reach(position, len)?.offsets } })
        };
        match (self.origin, turn) {
            (_, Some(position)) => at(position),
            (Origin::At(offset), _) => at(view.position(offset)?),
            (Origin::Shared, _) => at(file.shared.advance(len as u64)?),
            _ => {
                let mut state = lock(&file.state);
                at(state.position).inspect(|_| state.position += len as u64)
            }
        }
    }

    /// Returns how many bytes of the buffer have moved. A rank that fails still serves the others.
    fn perform(&self, target: Result<Target>) -> Result<usize> {
        let (file, nothing) = (self.file, Buffer::dense(std::ptr::null_mut(), 0));
        let idle = Transfer { file, view: &self.view, direction: self.direction, position: 0, buffer: &nothing };
        let mut is_wanted = self.is_collective;
        let serve = |is_wanted: &mut bool| {
            let mut result = Ok(());
            while std::mem::take(is_wanted) {
                result = result.and(idle.together(is_wanted).map(drop));
            }
            result
        };
        let result = target.and_then(|Target { position, offsets }| {
            if offsets.is_empty() {
                Ok(0)
            } else if file.is_atomic() && !file.mode.has(MODE_RDONLY) {
                // Nobody may wait for another rank while it holds a lock.
                serve(&mut is_wanted)?;
                let work = || self.carry(position, &mut false);
                file.checked("lock", file.storage.locked(offsets, self.direction == Direction::Write, work))?
            } else {
                self.carry(position, &mut is_wanted)
            }
        });
        let served = serve(&mut is_wanted);
        result.and_then(|bytes| served.map(|()| bytes))
    }

    /// Moves the data. `is_wanted` says, before and after, whether other ranks expect this one to join them.
    fn carry(&self, position: u64, is_wanted: &mut bool) -> Result<usize> {
        let (Self { file, view, direction, .. }, data) = (self, self.data.as_ref().map_err(Clone::clone)?);
        let mut transfer = |skipped: usize, buffer: &Buffer, goes_on: bool| {
            let transfer = Transfer { file, view, direction: *direction, position: position + skipped as u64, buffer };
            if !*is_wanted {
                return transfer.directly();
            }
            *is_wanted = goes_on;
            transfer.together(is_wanted)
        };
        let representation = view.representation;
        if !representation.converts(*direction) {
            return transfer(0, &data.buffer, false);
        }
        let (mut converted, mut staging, mut done) = (Staging::default(), Staging::default(), 0);
        Batch::for_each(&data.datatype, data.count, &|scalar| representation.size_of(scalar), PART, |batch| {
            if done < batch.native.start {
                // The file has ended.
                return Ok(());
            }
            let stored = converted.room(batch.stored.len());
            // SAFETY: the program vouches for its buffer.
            let mut convert = |batch: &Batch, stored: &mut [u8]| unsafe {
                representation.convert(*direction, data, batch, stored, &mut staging)
            };
            if *direction == Direction::Write {
                convert(batch, stored)?;
            }
            let goes_on = batch.native.end < data.buffer.len;
            let moved = transfer(batch.stored.start, &Buffer::dense(stored.as_mut_ptr(), stored.len()), goes_on)?;
            if moved < stored.len() {
                batch.truncate(moved);
            }
            if *direction == Direction::Read {
                convert(batch, stored)?;
            }
            done = batch.native.end;
            Ok(())
        })?;
        Ok(done)
    }
}

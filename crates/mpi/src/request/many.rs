//! Waiting for and testing arrays of requests.

use super::{Request, attempt, set_empty};
use crate::abi::{Array, Handles, Place, StatusPlace, Statuses, UNDEFINED};
use crate::engine::message::Post;
use crate::{Error, Result};
use std::ffi::c_int;

/// What a call does about requests that are not over, and with those that are.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Wait,
    Test,
    /// Like a test, but the requests stay as they are.
    Inspect,
}

#[derive(Clone, Copy)]
pub struct Requests {
    handles: Handles,
    count: usize,
    manner: Manner,
}

/// Gathers the errors of a call that gives several statuses.
struct Verdict {
    statuses: Statuses,
    given: usize,
    first: Option<Error>,
}

impl Verdict {
    #[inline(always)]
    fn conclude(&mut self, requests: Requests, index: usize) -> Result<()> {
        let result = requests.conclude(requests.get(index)?, index, self.statuses.at(self.given));
        if result.is_err() || self.first.is_some() {
            self.record(index, result);
        }
        self.given += 1;
        Ok(())
    }

    /// The error fields are written only if the call fails, and then all of them.
    #[cold]
    fn record(&mut self, index: usize, result: Result<()>) {
        self.statuses.at(self.given).set_error(result.as_ref().err().map_or(0, |error| error.code("a request")));
        if let (Err(error), None) = (result, &self.first) {
            (0..self.given).for_each(|earlier| self.statuses.at(earlier).set_error(0));
            let summary = error!(ERR_IN_STATUS, "array_of_requests[{index}] has failed: {error}");
            self.first = Some(error.owner().map_or(summary.clone(), |owner| summary.on(owner)));
        }
    }

    #[inline(always)]
    fn end(self) -> Result<()> {
        self.first.map_or(Ok(()), Err)
    }
}

impl Requests {
    #[inline(always)]
    pub fn new(count: c_int, handles: Handles, manner: Manner) -> Result<Self> {
        let count = count.try_into().map_err(|_| error!(ERR_COUNT, "the count of requests is negative: {count}"))?;
        Ok(Self { handles: handles.check(count)?, count, manner })
    }

    #[inline(always)]
    fn get(self, index: usize) -> Result<Request> {
        Request::get(self.handles.at(index).get(), "an element of array_of_requests")
    }

    #[inline(always)]
    fn conclude(self, request: Request, index: usize, status: StatusPlace) -> Result<()> {
        request.conclude((self.manner != Manner::Inspect).then(|| self.handles.at(index)), status)
    }

    /// Asks `poll` until it gives something, or in a test at most twice.
    fn seek<T>(self, mut poll: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        let poll = || poll().transpose();
        match Post::started().filter(|_| self.manner == Manner::Wait) {
            Some(post) => post.wait_for(poll).map(Some),
            None => attempt(poll).transpose(),
        }
    }

    /// The first request that is over, or `Some(None)` if none is active.
    fn first_over(self) -> Result<Option<Option<usize>>> {
        self.seek(|| {
            let mut is_any_active = false;
            for index in 0..self.count {
                match self.get(index)?.is_over() {
                    Some(true) => return Ok(Some(Some(index))),
                    state => is_any_active |= state.is_some(),
                }
            }
            Ok((!is_any_active).then_some(None))
        })
    }

    pub fn start(self) -> Result<()> {
        (0..self.count)
            .try_for_each(|index| super::start(self.handles.at(index).get(), "an element of array_of_requests"))
    }

    pub fn any(self, index: Place<c_int>, flag: Option<Place<c_int>>, status: StatusPlace) -> Result<()> {
        let found = self.first_over()?;
        flag.inspect(|flag| flag.set(found.is_some().into()));
        index.set(found.flatten().map_or(UNDEFINED.get(), |index| index as c_int));
        match found {
            Some(Some(index)) => return self.conclude(self.get(index)?, index, status),
            Some(None) => set_empty(status),
            None => {}
        }
        Ok(())
    }

    pub fn some(self, outcount: Place<c_int>, indices: Array<c_int>, statuses: Statuses) -> Result<()> {
        let mut verdict = Verdict { statuses: statuses.check(self.count)?, given: 0, first: None };
        indices.check(self.count)?;
        if self.count > 1 {
            // All that have come are reported, so that no sender starves.
            Post::started().map(Post::progress);
        }
        let found = self.first_over()?;
        for index in found.flatten().unwrap_or(self.count)..self.count {
            if self.get(index)?.is_over() == Some(true) {
                indices.set(verdict.given, index as c_int);
                verdict.conclude(self, index)?;
            }
        }
        outcount.set(if found == Some(None) { UNDEFINED.get() } else { verdict.given as c_int });
        verdict.end()
    }

    #[inline(always)]
    pub fn all(self, flag: Option<Place<c_int>>, statuses: Statuses) -> Result<()> {
        let mut verdict = Verdict { statuses: statuses.check(self.count)?, given: 0, first: None };
        if let Some(flag) = flag {
            let mut over = 0;
            let are_all_over = self.seek(|| {
                while over < self.count && self.get(over)?.is_over() != Some(false) {
                    over += 1;
                }
                Ok((over == self.count).then_some(()))
            })?;
            flag.set(are_all_over.is_some().into());
            if are_all_over.is_none() {
                return Ok(());
            }
        }
        for index in 0..self.count {
            verdict.conclude(self, index)?;
        }
        verdict.end()
    }
}

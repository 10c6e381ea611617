//! Sends and receives that go on in a scope.

use super::{Messenger, Selection, readable};
use crate::engine::datatype::Buffer;
use crate::engine::message::Mode;
use crate::scope::Loan;
use crate::{Pod, Receiving, Request, Result, Scope};

// For every `unsafe` block here: the buffers are slices of `Pod` elements that are borrowed for the whole scope, which
// is told of each transfer at once and does not end before it.
impl Messenger {
    #[inline(always)]
    unsafe fn start_buffer<'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        (to, tag): (usize, u32),
        buffer: &Buffer,
        is_synchronous: bool,
    ) -> Result<Request<'scope>> {
        self.check(Some(to), Some(tag))?;
        // SAFETY: see above.
        let request = unsafe { self.0.start_send(to, tag, buffer, Mode { is_synchronous, is_attended: false }) };
        Ok(scope.track(request, 1))
    }

    /// Starts a [`Messenger::send`].
    #[inline]
    pub fn start_send<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        to: usize,
        tag: u32,
        values: &'scope [T],
    ) -> Result<Request<'scope>> {
        // SAFETY: see above.
        unsafe { self.start_buffer(scope, (to, tag), &readable(values), false) }
    }

    /// Starts a [`Messenger::send_synchronous`].
    pub fn start_send_synchronous<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        to: usize,
        tag: u32,
        values: &'scope [T],
    ) -> Result<Request<'scope>> {
        // SAFETY: see above.
        unsafe { self.start_buffer(scope, (to, tag), &readable(values), true) }
    }

    /// Starts a [`Messenger::send_selected`].
    pub fn start_send_selected<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        to: usize,
        tag: u32,
        values: &'scope [T],
        selection: &Selection<T>,
    ) -> Result<Request<'scope>> {
        // SAFETY: see above.
        unsafe { self.start_buffer(scope, (to, tag), &selection.within(readable(values))?, false) }
    }

    #[inline(always)]
    fn start_filling<'scope, T: Pod>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        (from, tag): (Option<usize>, Option<u32>),
        values: &'scope mut [T],
        selection: Option<&Selection<T>>,
    ) -> Result<Receiving<'scope, T>> {
        self.check(from, tag)?;
        let loan = Loan::of(values);
        let buffer = selection.map_or(Ok(loan.buffer()), |selection| selection.within(loan.buffer()))?;
        // SAFETY: see above.
        let request = unsafe { self.0.start_receive(from, tag, buffer) };
        Ok(Receiving { request: scope.track(Some(request), size_of::<T>()), loan })
    }

    /// Starts a [`Messenger::receive`].
    #[inline]
    pub fn start_receive<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
        values: &'scope mut [T],
    ) -> Result<Receiving<'scope, T>> {
        self.start_filling(scope, (from.into(), tag.into()), values, None)
    }

    /// Starts a [`Messenger::receive_selected`].
    pub fn start_receive_selected<'scope, T: Pod>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
        values: &'scope mut [T],
        selection: &Selection<T>,
    ) -> Result<Receiving<'scope, T>> {
        self.start_filling(scope, (from.into(), tag.into()), values, Some(selection))
    }
}

//! Sends, receives and probes that are over on return.

use super::{Messenger, Selection, Status, readable, writable, zeros};
use crate::engine::datatype::Buffer;
use crate::engine::message::{Label, Mode};
use crate::{Pod, Result};

// For every `unsafe` block here: the buffers are borrowed slices of `Pod` elements, and each transfer is waited for
// before the borrow ends. Nothing in between can fail or unwind, since no panic gets out of a wait.
impl Messenger {
    #[inline(always)]
    unsafe fn send_buffer(&self, to: usize, tag: u32, buffer: &Buffer, is_synchronous: bool) -> Result<()> {
        self.check(Some(to), Some(tag))?;
        // SAFETY: see above.
        if let Some(request) = unsafe { self.0.start_send(to, tag, buffer, Mode { is_synchronous, ..Mode::BLOCKING }) }
        {
            self.0.post().wait(request);
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn receive_buffer<T>(&self, from: Option<usize>, tag: Option<u32>, buffer: Buffer) -> Result<Status> {
        self.check(from, tag)?;
        // SAFETY: see above.
        Status::of(unsafe { self.0.receive(from, tag, buffer) }, size_of::<T>())
    }

    #[inline(always)]
    unsafe fn swap_buffers<T>(
        &self,
        (to, tag, outgoing): (usize, u32, Buffer),
        (from, wanted, incoming): (Option<usize>, Option<u32>, Buffer),
    ) -> Result<Status> {
        self.check(Some(to), Some(tag))?;
        self.check(from, wanted)?;
        // SAFETY: see above.
        let send = unsafe { self.0.start_send(to, tag, &outgoing, Mode::BLOCKING) };
        // SAFETY: see above.
        let delivery = unsafe { self.0.receive(from, wanted, incoming) };
        if let Some(send) = send {
            self.0.post().wait(send);
        }
        Status::of(delivery, size_of::<T>())
    }

    /// Sends `values` to the member `to`. A long message waits for its receive, so two ranks that send to each other
    /// need [`Messenger::send_receive`] or a [`scope`](crate::scope()).
    ///
    /// ```
    /// rushmem::run(2, |job| {
    ///     if job.rank() == 0 {
    ///         job.send(1, 7, &[1.5, 2.5])?;
    ///     } else {
    ///         let mut values = [0.0; 4];
    ///         let status = job.receive(0, None, &mut values)?;
    ///         assert_eq!((status.tag, &values[..status.len]), (7, &[1.5, 2.5][..]));
    ///     }
    ///     Ok(())
    /// })?;
    /// # rushmem::Result::Ok(())
    /// ```
    #[inline]
    pub fn send<T: Pod>(&self, to: usize, tag: u32, values: &[T]) -> Result<()> {
        // SAFETY: see above.
        unsafe { self.send_buffer(to, tag, &readable(values), false) }
    }

    /// Like [`Messenger::send`], but returns only once a receive has matched the message.
    pub fn send_synchronous<T: Pod>(&self, to: usize, tag: u32, values: &[T]) -> Result<()> {
        // SAFETY: see above.
        unsafe { self.send_buffer(to, tag, &readable(values), true) }
    }

    /// Like [`Messenger::send`], for some of the `values`.
    pub fn send_selected<T: Pod>(&self, to: usize, tag: u32, values: &[T], selection: &Selection<T>) -> Result<()> {
        // SAFETY: see above.
        unsafe { self.send_buffer(to, tag, &selection.within(readable(values))?, false) }
    }

    /// Waits for a message, and puts it at the start of `values`.
    ///
    /// # Errors
    /// [`ErrorKind::Truncated`](crate::ErrorKind::Truncated) if it does not fit, and
    /// [`ErrorKind::Mismatch`](crate::ErrorKind::Mismatch) if it ends inside an element. Either way the message is
    /// used up, and `values` has as much of it as fits.
    #[inline]
    pub fn receive<T: Pod>(
        &self,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
        values: &mut [T],
    ) -> Result<Status> {
        // SAFETY: see above.
        unsafe { self.receive_buffer::<T>(from.into(), tag.into(), writable(values)) }
    }

    /// Like [`Messenger::receive`], into some of the `values`.
    pub fn receive_selected<T: Pod>(
        &self,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
        values: &mut [T],
        selection: &Selection<T>,
    ) -> Result<Status> {
        // SAFETY: see above.
        unsafe { self.receive_buffer::<T>(from.into(), tag.into(), selection.within(writable(values))?) }
    }

    /// Like [`Messenger::receive`], for a message of any length. No other thread can take it while room is made.
    pub fn receive_vec<T: Pod>(
        &self,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
    ) -> Result<(Vec<T>, Status)> {
        let (post, pattern) = (self.0.post(), self.pattern(from.into(), tag.into())?);
        let (claim, found) = post.wait_for(|| post.claim(pattern));
        let mut values = zeros("receive_vec", found.len.div_ceil(size_of::<T>().max(1)));
        // SAFETY: see above.
        let delivery = post.wait(unsafe { post.receive_claimed(claim, writable(&mut values)) });
        Ok((values, Status::of(delivery, size_of::<T>())?))
    }

    /// Sends `values` and receives into `received` at once, so that a ring of ranks cannot deadlock.
    #[inline]
    pub fn send_receive<T: Pod, U: Pod>(
        &self,
        to: usize,
        tag: u32,
        values: &[T],
        from: impl Into<Option<usize>>,
        wanted_tag: impl Into<Option<u32>>,
        received: &mut [U],
    ) -> Result<Status> {
        let incoming = (from.into(), wanted_tag.into(), writable(received));
        // SAFETY: see above.
        unsafe { self.swap_buffers::<U>((to, tag, readable(values)), incoming) }
    }

    /// Like [`Messenger::send_receive`], for some of the elements on each side.
    pub fn send_receive_selected<T: Pod, U: Pod>(
        &self,
        to: usize,
        tag: u32,
        (values, sources): (&[T], &Selection<T>),
        from: impl Into<Option<usize>>,
        wanted_tag: impl Into<Option<u32>>,
        (received, targets): (&mut [U], &Selection<U>),
    ) -> Result<Status> {
        let incoming = (from.into(), wanted_tag.into(), targets.within(writable(received))?);
        // SAFETY: see above.
        unsafe { self.swap_buffers::<U>((to, tag, sources.within(readable(values))?), incoming) }
    }

    fn pattern(&self, from: Option<usize>, tag: Option<u32>) -> Result<Label> {
        self.check(from, tag).map(|()| self.0.pattern(from, tag))
    }

    /// Waits for a message, and describes it without receiving it. With `u8` for `T`, any length is a whole number.
    pub fn probe<T: Pod>(&self, from: impl Into<Option<usize>>, tag: impl Into<Option<u32>>) -> Result<Status> {
        let (post, pattern) = (self.0.post(), self.pattern(from.into(), tag.into())?);
        Status::of(post.wait_for(|| post.probe(pattern)), size_of::<T>())
    }

    /// Like [`Messenger::probe`], but gives `None` if no such message has come.
    pub fn try_probe<T: Pod>(
        &self,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
    ) -> Result<Option<Status>> {
        let (post, pattern) = (self.0.post(), self.pattern(from.into(), tag.into())?);
        post.test(|| post.probe(pattern)).map(|found| Status::of(found, size_of::<T>())).transpose()
    }
}

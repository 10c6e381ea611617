//! Moves the executable's variables into the job's memory, at the same addresses, so that peers reach them as
//! fast as the heap.
#![allow(unsafe_code)]

use crate::job::{Board, Invitation, State};
use crate::os::executable::Image;
use crate::os::mapping::{self, Mapping, page_size};
use crate::os::{descriptor, process};
use rustix::fs::{SeekFrom, seek};
use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The variables' place in the job's file.
struct Moved {
    board: Board,
    identity: Option<(u64, u64)>,
    /// Each run of pages, and its offset in the file.
    pieces: Vec<(Range<usize>, usize)>,
}

static MOVED: OnceLock<Moved> = OnceLock::new();
/// Cleared in a forked child, which has a private copy.
static IS_SHARED: AtomicBool = AtomicBool::new(false);

static IS_WANTED: AtomicBool = AtomicBool::new(false);

/// Whether [`share_statics`] has been called.
pub fn wants_statics() -> bool {
    IS_WANTED.load(Relaxed)
}

/// Where the variables start in the job's file, if they are there.
pub fn offset() -> Option<usize> {
    MOVED.get().filter(|_| IS_SHARED.load(Relaxed)).map(|moved| moved.pieces[0].1)
}

/// Shares the executable's variables if that is still possible. Call it as early as can be: with a second
/// thread running, a write between the copy and the switch would be lost. If the variables stay private,
/// `rma` reaches them through a helper thread.
///
/// The engine's own variables must be in a shared library, not in the executable.
pub fn share_statics() {
    IS_WANTED.store(true, Relaxed);
    // Any failure here comes up again, and is reported, when the process joins.
    let Ok(Some(Invitation { board, rank, .. })) = Invitation::fetch() else { return };
    if board.slots().len() == 1 || !board.is(rank, State::Expected) || !process::is_single_threaded() {
        return;
    }
    let image = Image::find();
    let span = image.span();
    let Some(offset) = Some(span.len()).filter(|&len| len > 0).and_then(|len| board.reserve(len).ok()) else { return };
    let pieces = image.writable.iter().map(|piece| (piece.pages.clone(), offset + piece.pages.start - span.start));
    let moved =
        MOVED.get_or_init(|| Moved { identity: descriptor::identity(board.file()), board, pieces: pieces.collect() });
    // SAFETY: the handlers only copy and map memory.
    if unsafe { process::on_fork(Some(before_fork), Some(after_fork_in_parent), Some(after_fork_in_child)) }.is_ok() {
        let _ = process::without_signals(|| switch(&image, moved));
    }
}

fn switch(image: &Image, moved: &Moved) -> io::Result<()> {
    let mut copies = Vec::new();
    for (pages, offset) in &moved.pieces {
        copies.push(Mapping::shared(moved.board.file(), *offset, pages.len())?);
    }
    // Constants can lie between variables, and peers find all of that span in the file.
    for pair in moved.pieces.windows(2) {
        let (gap, offset) = (pair[0].0.end..pair[1].0.start, pair[0].1 + pair[0].0.len());
        for constants in &image.read_only {
            let (start, end) = (gap.start.max(constants.start / page_size() * page_size()), gap.end.min(constants.end));
            if start < end {
                let copy = Mapping::shared(moved.board.file(), offset + start - gap.start, end - start)?;
                // SAFETY: both are mapped in whole pages, among which the page is.
                (start..end)
                    .step_by(page_size())
                    .for_each(|page| unsafe { copy_unless_zero(copy.start() + page - start, page) });
            }
        }
    }
    let used: Vec<_> = image.writable.iter().map(|piece| piece.used_pages()).collect();
    // From here on nothing may allocate, since the executable may have its own `malloc`.
    for ((copy, used), (pages, _)) in copies.drain(..).zip(&used).zip(&moved.pieces) {
        for &page in used {
            // SAFETY: `copy` is as long as `pages`, among which the page is.
            unsafe { copy_unless_zero(copy.start() + page - pages.start, page) };
        }
        // SAFETY: the copy is exact, and no other thread or signal handler can have run.
        unsafe { copy.move_to(pages.start) }?;
        mapping::dump(pages.start, pages.len(), true);
    }
    IS_SHARED.store(true, Relaxed);
    Ok(())
}

/// Copies a page onto a fresh one, which stays untouched if there are only zeros. It avoids libc, whose
/// functions AddressSanitizer would stop at the gaps between variables.
unsafe fn copy_unless_zero(to: usize, from: usize) {
    // SAFETY: the caller vouches for both pages.
    unsafe {
        if (from..from + page_size()).step_by(8).any(|word| crate::copy::load(word as *const u64) != 0) {
            crate::copy::bytes(to as *mut u8, from as *const u8, page_size(), crate::copy::Flow::Local);
        }
    }
}

impl Moved {
    /// A private copy of one piece, as sparse as the original.
    fn snapshot(&self, pages: &Range<usize>, offset: usize) -> io::Result<Mapping> {
        let copy = Mapping::private(pages.len())?;
        // Without the file, every page has to be read.
        let file = Some(self.board.file()).filter(|&file| descriptor::identity(file) == self.identity);
        let find = |what| seek(file.ok_or(rustix::io::Errno::BADF)?, what).map(|found| found as usize - offset);
        let mut done = 0;
        while done < pages.len() {
            let start = match find(SeekFrom::Data((offset + done) as u64)) {
                Err(rustix::io::Errno::NXIO) => break,
                found => found.unwrap_or(done),
            };
            done = find(SeekFrom::Hole((offset + start) as u64)).unwrap_or(usize::MAX).min(pages.len());
            for at in (start..done).step_by(page_size()) {
                // SAFETY: `at` is within both.
                unsafe { copy_unless_zero(copy.start() + at, pages.start + at) };
            }
        }
        Ok(copy)
    }
}

thread_local! {
    /// Taken before the fork, because the parent may write again before the child runs.
    static SNAPSHOTS: Cell<Option<io::Result<Vec<Mapping>>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    if let Some(moved) = MOVED.get().filter(|_| IS_SHARED.load(Relaxed)) {
        // The first use of a thread-local allocates, which must come before the snapshot.
        SNAPSHOTS
            .with(|cell| cell.set(Some(moved.pieces.iter().map(|(pages, at)| moved.snapshot(pages, *at)).collect())));
    }
}

extern "C" fn after_fork_in_parent() {
    SNAPSHOTS.take();
}

extern "C" fn after_fork_in_child() {
    let Some((snapshots, moved)) = SNAPSHOTS.take().zip(MOVED.get()) else { return };
    let switched = snapshots.and_then(|snapshots| {
        // SAFETY: each snapshot is a copy of its pages, and the child has one thread.
        snapshots.into_iter().zip(&moved.pieces).try_for_each(|(copy, (pages, _))| unsafe { copy.move_to(pages.start) })
    });
    if switched.is_err() {
        // Going on would write to the parent's variables.
        let _ = rustix::io::write(io::stderr(), b"rushmem: fork: no memory for the child's copy of the static data\n");
        std::process::abort();
    }
    IS_SHARED.store(false, Relaxed);
}

//! Views. A *position* counts the bytes that a view shows, and an *offset* all the bytes of the file.

use super::File;
use super::agreement::{agree, same};
use super::representation::Representation;
use crate::abi::*;
use crate::datatype::{self, Definition};
use crate::engine::datatype::{Layout, Order};
use crate::engine::storage::Piece;
use crate::{Result, lock};
use std::ffi::CStr;
use std::ops::Range;
use std::sync::Arc;

pub struct View {
    displacement: u64,
    /// The etype and the filetype, as the program gave them.
    types: [Arc<Definition>; 2],
    pub representation: Representation,
    /// In the file, as is all that follows.
    pub etype_size: usize,
    /// The filetype, copies of which tile the file.
    tile: Arc<Definition>,
    layout: Arc<Layout>,
    /// Whether the bytes rise within a tile, and from one tile to the next as well.
    rises: [bool; 2],
    /// The mean length of a run, or less.
    pub run_len: usize,
}

/// Where some positions lie in the file.
#[derive(Clone)]
pub struct Reach {
    /// They are all within these.
    pub offsets: Range<u64>,
    /// If so, the first and the last are at the ends.
    pub rises: bool,
}

/// Checks the argument called `name`, and returns it with its form in the file.
fn checked(
    handle: Handle,
    name: &str,
    representation: Representation,
    is_written: bool,
) -> Result<[Arc<Definition>; 2]> {
    let given: &Arc<Definition> = datatype::argument(handle, name)?;
    given.layout(name)?;
    let stored = representation.stored(given)?;
    // MPICH's programs expect this class.
    match stored.course().map(|course| course.order) {
        _ if stored.true_bounds().start < 0 => Err(error!(ERR_IO, "{name} has a negative displacement")),
        Some(Order::Falling) => Err(error!(ERR_IO, "{name} has displacements that decrease")),
        Some(Order::Overlapping) if is_written => Err(error!(ERR_IO, "{name} overlaps itself, and fh can be written")),
        _ => Ok([given.clone(), stored]),
    }
}

impl View {
    /// That of a file which has just been opened.
    pub fn of_bytes() -> Result<Self> {
        Self::new(0, [NamedDatatype::Byte.handle(); 2], Representation::NATIVE, true)
    }

    fn new(displacement: u64, types: [Handle; 2], representation: Representation, is_written: bool) -> Result<Self> {
        let [etype, unit] = checked(types[0], "etype", representation, is_written)?;
        let [filetype, tile] = checked(types[1], "filetype", representation, is_written)?;
        if unit.size() == 0 || !tile.size().is_multiple_of(unit.size()) {
            let (tile, unit) = (tile.size(), unit.size());
            return Err(error!(ERR_TYPE, "filetype, of size {tile}, is not made of copies of etype, of size {unit}"));
        }
        let (course, extent) = (tile.course(), tile.extent() as isize);
        let rises = [1, 2].map(|tiles| course.is_some_and(|one| one.repeated(tiles, extent).order == Order::Rising));
        let run_len = match course.map_or(1, |course| course.runs) {
            1 if tile.extent() == tile.size() as i64 => usize::MAX,
            runs => tile.size() / runs,
        };
        let (etype_size, layout) = (unit.size(), tile.layout("filetype")?.clone());
        Ok(Self { displacement, types: [etype, filetype], representation, etype_size, tile, layout, rises, run_len })
    }

    pub fn is_empty(&self) -> bool {
        self.tile.size() == 0
    }

    /// The position of the etype with this number.
    pub fn position(&self, etypes: i64) -> Result<u64> {
        match etypes.checked_mul(self.etype_size as i64) {
            _ if etypes < 0 => Err(error!(ERR_ARG, "offset leads to a negative position: {etypes}")),
            position => position.map(|bytes| bytes as u64).ok_or_else(|| error!(ERR_ARG, "offset is too large")),
        }
    }

    /// How many etypes start before a position.
    pub fn etypes(&self, position: u64) -> i64 {
        position.div_ceil(self.etype_size as u64) as i64
    }

    /// The offset from which the displacements count in the tile that holds a position.
    fn origin(&self, position: u64) -> i128 {
        i128::from(self.displacement) + i128::from(position / self.tile.size() as u64) * i128::from(self.tile.extent())
    }

    /// The view must not be empty.
    fn offset(&self, position: u64) -> i128 {
        let mut within = 0;
        self.layout.for_each_run(position as usize % self.tile.size(), 1, |offset, _| within = offset);
        self.origin(position) + within as i128
    }

    fn byte_offset(&self, position: u64) -> Result<u64> {
        let offset = if self.is_empty() { self.displacement.into() } else { self.offset(position) };
        in_file(offset..offset).map(|offsets| offsets.start)
    }

    /// Fails if no file can have those bytes. Neither they nor the view may be empty.
    pub fn reach(&self, position: u64, len: usize) -> Result<Reach> {
        let (last, size) = (in_file(0..i128::from(position) + len as i128)?.end - 1, self.tile.size() as u64);
        let rises = self.rises[usize::from(position / size != last / size)];
        let offsets = if rises {
            self.offset(position)..self.offset(last) + 1
        } else {
            let (one, other, bounds) = (self.origin(position), self.origin(last), self.tile.true_bounds());
            one.min(other) + i128::from(bounds.start)..one.max(other) + i128::from(bounds.end)
        };
        Ok(Reach { offsets: in_file(offsets)?, rises })
    }

    /// How many of the `len` bytes from `position` on, which rise, lie before `offset`.
    pub fn before(&self, offset: u64, position: u64, len: usize) -> usize {
        let (mut least, mut most) = (0, len);
        while least < most {
            let middle = least + (most - least) / 2;
            if self.offset(position + middle as u64) < offset.into() { least = middle + 1 } else { most = middle }
        }
        least
    }

    /// The first position past the end of a file of this size.
    pub fn end(&self, size: u64) -> u64 {
        let tiles = size.saturating_sub(self.displacement).checked_div(self.tile.extent().max(0) as u64).unwrap_or(0);
        self.before(size, 0, (tiles as usize + 1).saturating_mul(self.tile.size()).min(i64::MAX as usize)) as u64
    }

    /// Visits the runs of bytes whose [reach](Self::reach) is good.
    pub fn for_each_piece(&self, position: u64, len: usize, mut visit: impl FnMut(Piece)) {
        self.layout.for_each_run(position as usize, len, |offset, len| {
            visit(Piece { offset: self.displacement.wrapping_add(offset as u64), len });
        });
    }
}

fn in_file(offsets: Range<i128>) -> Result<Range<u64>> {
    match offsets.start >= 0 && offsets.end <= i64::MAX.into() {
        true => Ok(offsets.start as u64..offsets.end as u64),
        false => Err(error!(
            ERR_ARG,
            "offset leads outside any file, to the bytes from {} to {}", offsets.start, offsets.end
        )),
    }
}

impl File {
    pub(super) fn view(&self) -> Arc<View> {
        lock(&self.state).view.clone()
    }

    /// Collective. If it fails, which it does on all ranks or on none, the old view stays.
    pub fn set_view(&self, displacement: i64, types: [Handle; 2], datarep: Option<&CStr>, info: Handle) -> Result<()> {
        let is_sequential = self.mode.has(MODE_SEQUENTIAL);
        let prepared = Representation::called(datarep).and_then(|representation| {
            if is_sequential != DISPLACEMENT_CURRENT.is(displacement) {
                return Err(error!(ERR_ARG, "disp must be MPI_DISPLACEMENT_CURRENT if and only if fh is sequential"));
            } else if displacement < 0 && !is_sequential {
                return Err(error!(ERR_ARG, "disp is {displacement}, and a displacement must not be negative"));
            }
            let view = View::new(displacement as u64, types, representation, !self.mode.has(MODE_RDONLY))?;
            Ok((view, lock(&self.state).hints.with(info)?))
        });
        let news = prepared.as_ref().map(|(view, _)| [view.representation.fingerprint(), self.shared.get()]);
        let all = agree(&self.circle, news.map_err(Clone::clone))?;
        same(&all.iter().map(|[fingerprint, _]| fingerprint).collect::<Vec<_>>(), "datarep")?;
        // Whoever moved the shared pointer last has seen where it is. Most programs never move it.
        let shared = if all.iter().any(|[_, shared]| *shared > 0) { self.move_shared(|_| Ok(0))? } else { 0 };
        let (mut view, hints) = prepared?;
        let mut state = lock(&self.state);
        if is_sequential {
            view.displacement = state.view.byte_offset(shared)?;
        }
        (state.view, state.position, state.hints) = (view.into(), 0, hints);
        Ok(())
    }

    pub fn report_view(&self, displacement: IntegerPlace, types: [HandlePlace; 2], datarep: TextPlace) -> Result<()> {
        let view = self.view();
        displacement.set(view.displacement as i64);
        datarep.set(view.representation.name.to_bytes(), MAX_DATAREP_STRING.get());
        types.into_iter().zip(&view.types).try_for_each(|(place, given)| given.lend().map(|handle| place.set(handle)))
    }

    pub fn byte_offset(&self, etypes: i64) -> Result<i64> {
        let view = self.view();
        view.byte_offset(view.position(etypes)?).map(|offset| offset as i64)
    }

    pub fn type_extent(&self, datatype: Handle) -> Result<i64> {
        Ok(self.view().representation.stored(datatype::get(datatype)?)?.extent())
    }
}

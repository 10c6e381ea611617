//! Memory that members attach and detach as they go. Each lists its own in shared memory, where the others look up
//! what they have not seen since its last detachment.

use super::memory::{Area, Block, Region};
use super::transfer::Spot;
use super::{Hold, Window, private};
use crate::datatype::Buffer;
use crate::memory::{Place, View};
use crate::runtime::Runtime;
use crate::sync::Biased;
use crate::{RANK, Result, lock};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::*;
use std::sync::{Arc, Mutex};

pub struct Attachments {
    own: Mutex<Own>,
    /// By member.
    seen: Biased<FxHashMap<usize, Seen>>,
}

#[derive(Default)]
struct Own {
    table: Table,
    /// Attachments of no bytes, which would only be in the way there.
    empty: Vec<usize>,
}

/// Sorted areas in shared memory. It has room at both ends, as programs tend to attach and detach in order of address.
#[derive(Default)]
struct Table {
    block: Option<Block>,
    room: usize,
    used: Range<usize>,
}

impl Table {
    fn slots(&mut self) -> &mut [Area] {
        // SAFETY: the block has that room, any bytes are an area, and other members read only under the lock.
        let slots = |block: &Block| unsafe { std::slice::from_raw_parts_mut(block.address as *mut Area, self.room) };
        self.block.as_ref().map_or(&mut [], slots)
    }

    fn areas(&self) -> &[Area] {
        // SAFETY: the block has those areas.
        let all = |block: &Block| unsafe { std::slice::from_raw_parts(block.address as *const Area, self.used.end) };
        self.block.as_ref().map_or(&[], |block| &all(block)[self.used.clone()])
    }

    fn insert(&mut self, runtime: &'static Runtime, index: usize, area: Area) -> Result<()> {
        let count = self.used.len();
        if self.used.start == 0 || self.used.end == self.room {
            let (margin, room) = (count + 1, 3 * count + 2);
            let block = Some(Block::new(runtime, room * size_of::<Area>(), 1)?);
            let old = std::mem::replace(self, Self { block, room, used: margin..margin + count });
            self.slots()[margin..margin + count].copy_from_slice(old.areas());
        }
        let Range { start, end } = self.used;
        if index < count / 2 {
            self.slots().copy_within(start..start + index, start - 1);
            self.used.start -= 1;
        } else {
            self.slots().copy_within(start + index..end, start + index + 1);
            self.used.end += 1;
        }
        let at = self.used.start + index;
        self.slots()[at] = area;
        Ok(())
    }

    fn remove(&mut self, index: usize) {
        let Range { start, end } = self.used;
        if index < self.used.len() / 2 {
            self.slots().copy_within(start..start + index, start + 1);
            self.used.start += 1;
        } else {
            self.slots().copy_within(start + index + 1..end, start + index);
            self.used.end -= 1;
        }
    }

    /// That of the first area.
    fn place(&self) -> u64 {
        self.block.as_ref().map_or(0, |block| block.place.0 + (self.used.start * size_of::<Area>()) as u64)
    }
}

#[derive(Default)]
struct Seen {
    /// The member's count of detachments, as of which these hold.
    detached: u64,
    /// By the member's address.
    regions: BTreeMap<usize, Arc<Region>>,
}

impl Attachments {
    pub fn new() -> Self {
        Self { own: Mutex::default(), seen: Biased::new(FxHashMap::default()) }
    }

    /// `None` if what is known of `member` is more recent than `detached`.
    fn with_seen<T>(&self, member: usize, detached: u64, work: impl FnOnce(&mut Seen) -> T) -> Option<T> {
        let current = |all: &mut FxHashMap<usize, Seen>| {
            let seen = all.entry(member).or_default();
            if seen.detached < detached {
                *seen = Seen { detached, regions: BTreeMap::new() };
            }
            (seen.detached == detached).then(|| work(seen))
        };
        // SAFETY: the work only uses the map.
        unsafe { self.seen.with(current) }
    }
}

impl Window {
    fn attachments(&self) -> &Attachments {
        self.attachments.as_ref().expect("the window is dynamic")
    }

    /// Changes this member's table while no other reads it.
    fn edit(&self, table: &mut Table, edit: impl FnOnce(&mut Table) -> Result<()>) -> Result<()> {
        let directory = &self.control.directory;
        self.acquire(&directory.queue, Hold::Exclusive)?;
        let result = edit(table);
        directory.table.store(table.place(), Relaxed);
        directory.count.store(table.used.len(), Relaxed);
        self.release(&directory.queue, Hold::Exclusive);
        result
    }

    /// Adds `len` bytes to a dynamic window.
    ///
    /// # Safety
    /// As for [`Window::create`], until they are detached.
    pub unsafe fn attach(&self, address: usize, len: usize) -> Result<()> {
        let own = &mut *lock(&self.attachments().own);
        if len == 0 {
            own.empty.push(address);
            return Ok(());
        }
        let (area, areas) = (Area::of(self.runtime, address, len), own.table.areas());
        let index = areas.partition_point(|other| other.end() <= address);
        if let Some(&Area { address, len, .. }) = areas.get(index).filter(|other| other.address < area.end()) {
            return Err(error!(Address, "the memory overlaps the {len} bytes that are attached at {address:#x}"));
        }
        // A transfer that spans several areas takes the way of private memory.
        let peers = self.members.iter().map(|member| member.peer);
        if self.size() > 1 && (!areas.is_empty() || area.is_private(self.job, peers)) {
            private::serve(self.runtime, &self.control)?;
        }
        self.edit(&mut own.table, |table| table.insert(self.runtime, index, area))
    }

    /// Undoes an attachment at `address`.
    pub fn detach(&self, address: usize) -> Result<()> {
        let own = &mut *lock(&self.attachments().own);
        if let Some(index) = own.empty.iter().rposition(|&empty| empty == address) {
            own.empty.swap_remove(index);
            return Ok(());
        }
        let index = own.table.areas().binary_search_by_key(&address, |area| area.address);
        let index = index.map_err(|_| error!(Address, "no memory is attached at {address:#x}"))?;
        self.edit(&mut own.table, |table| {
            table.remove(index);
            self.control.notices.detached.fetch_add(1, Release);
            Ok(())
        })
    }

    /// The area that `member` has attached around its `address`.
    fn look_up(&self, member: usize, address: usize) -> Result<Option<Area>> {
        let (directory, peer) = (&self.members[member].control.directory, self.members[member].peer);
        self.acquire(&directory.queue, Hold::Shared)?;
        let count = directory.count.load(Relaxed);
        let search = |view: View| {
            // SAFETY: the table has that many areas, which stay as they are while we hold the lock.
            let areas = unsafe { std::slice::from_raw_parts(view.address as *const Area, count) };
            areas.get(areas.partition_point(|area| area.end() <= address)).copied()
        };
        let found = match count {
            0 => Ok(None),
            _ => View::of(self.job, peer, Place(directory.table.load(Relaxed)), count * size_of::<Area>()).map(search),
        };
        self.release(&directory.queue, Hold::Shared);
        Ok(found?.filter(|area| area.address <= address))
    }

    /// The same from what has been seen, if it can be.
    fn region(&self, member: usize, address: usize) -> Result<Arc<Region>> {
        let (attachments, owner) = (self.attachments(), &self.members[member]);
        let detached = owner.control.notices.detached.load(Acquire);
        let known = attachments.with_seen(member, detached, |seen| {
            let (_, region) = seen.regions.range(..=address).next_back()?;
            (address - region.remote < region.len).then(|| region.clone())
        });
        if let Some(region) = known.flatten() {
            return Ok(region);
        }
        let area = self.look_up(member, address)?;
        let area = area.ok_or_else(|| error!(Address, "{RANK} {member} has no memory attached at {address:#x}"))?;
        let region = Arc::new(Region::of(self.runtime, owner.peer, area)?);
        attachments.with_seen(member, detached, |seen| seen.regions.insert(area.address, region.clone()));
        Ok(region)
    }

    /// [`Window::locate`], where `shape` and `bytes` are in terms of the member's addresses.
    pub(super) fn locate_attached(&self, member: usize, shape: Buffer, bytes: Range<i128>) -> Result<Spot<'_>> {
        let (Ok(lowest), Ok(end)) = (usize::try_from(bytes.start), usize::try_from(bytes.end)) else {
            return Err(error!(Address, "{} to {} are not addresses", bytes.start, bytes.end));
        };
        let region = self.region(member, lowest)?;
        if end - region.remote <= region.len {
            let shape = Buffer { start: shape.start.wrapping_sub(region.remote), ..shape };
            let spot = self.spot(member, &region, shape);
            return Ok(Spot { _keeper: Some(region), ..spot });
        }
        let mut last = Ok(region);
        let mut check = |offset, len| {
            let mut address = shape.start.addr().wrapping_add_signed(offset);
            let end = address + len;
            while let Some(region) = last.as_ref().ok().filter(|_| address < end) {
                if address.wrapping_sub(region.remote) < region.len {
                    address = region.remote + region.len;
                } else {
                    last = self.region(member, address);
                }
            }
        };
        match &shape.layout {
            Some(layout) => layout.for_each_run(0, shape.len, check),
            None => check(0, shape.len),
        }
        last.map(|_| Spot {
            window: self,
            member,
            buffer: shape,
            is_mapped: member == self.me,
            place: None,
            _keeper: None,
        })
    }
}

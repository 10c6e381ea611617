//! Memory that members attach and detach as they go. Each lists its own in shared memory, where the others look up
//! what they have not seen since its last detachment.

use super::memory::{Area, Block, Region};
use super::transfer::Spot;
use super::{Hold, Window, private};
use crate::datatype::Buffer;
use crate::memory::{Place, View};
use crate::sync::Biased;
use crate::{RANK, Result};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::*;
use std::sync::{Arc, Mutex, PoisonError};

pub struct Attachments {
    own: Mutex<Own>,
    /// By member.
    seen: Biased<FxHashMap<usize, Seen>>,
}

#[derive(Default)]
struct Own {
    /// The table in the directory, and how many areas it has room for.
    table: Option<(Block, usize)>,
    /// Attachments of no bytes, which would only be in the way there.
    empty: Vec<usize>,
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

    /// Lets `edit` change this member's table. It gets the areas, and returns where to cut one out or put one in.
    fn edit(&self, own: &mut Own, edit: impl FnOnce(&[Area]) -> Result<(usize, Option<Area>)>) -> Result<()> {
        let directory = &self.control.directory;
        let (count, room) = (directory.count.load(Relaxed), own.table.as_ref().map_or(0, |table| table.1));
        let old = own.table.as_ref().map_or(std::ptr::dangling_mut(), |table| table.0.address as *mut Area);
        // SAFETY: the table has that many areas, and only the holder of `own` writes it.
        let (index, added) = edit(unsafe { std::slice::from_raw_parts(old, count) })?;
        let wider = (added.is_some() && count == room).then_some((2 * room).max(4));
        let wider = wider.map(|room| Block::new(self.runtime, room * size_of::<Area>(), 1).map(|block| (block, room)));
        let wider = wider.transpose()?;
        let table = wider.as_ref().map_or(old, |table| table.0.address as *mut Area);
        self.acquire(&directory.queue, Hold::Exclusive)?;
        // SAFETY: the table has room for the areas, and no member reads it now.
        unsafe {
            if let Some(wider) = wider {
                table.copy_from(old, count);
                directory.table.store(own.table.insert(wider).0.place.0, Relaxed);
            }
            if let Some(area) = added {
                table.add(index + 1).copy_from(table.add(index), count - index);
                table.add(index).write(area);
                directory.count.store(count + 1, Relaxed);
            } else {
                table.add(index).copy_from(table.add(index + 1), count - index - 1);
                directory.count.store(count - 1, Relaxed);
                self.control.notices.detached.fetch_add(1, Release);
            }
        }
        self.release(&directory.queue, Hold::Exclusive);
        Ok(())
    }

    /// Adds `len` bytes to a dynamic window.
    ///
    /// # Safety
    /// As for [`Window::create`], until they are detached.
    pub unsafe fn attach(&self, address: usize, len: usize) -> Result<()> {
        let own = &mut *self.attachments().own.lock().unwrap_or_else(PoisonError::into_inner);
        if len == 0 {
            own.empty.push(address);
            return Ok(());
        }
        let area = Area::of(self.runtime, address, len);
        self.edit(own, |areas| {
            let index = areas.partition_point(|other| other.end() <= address);
            if let Some(other) = areas.get(index).filter(|other| other.address < area.end()) {
                let Area { address, len, .. } = *other;
                return Err(error!(Address, "the memory overlaps the {len} bytes that are attached at {address:#x}"));
            }
            // A transfer that spans several areas takes the way of private memory.
            let peers = self.members.iter().map(|member| member.peer);
            if self.size() > 1 && (!areas.is_empty() || area.is_private(self.job, peers)) {
                private::serve(self.runtime, &self.control)?;
            }
            Ok((index, Some(area)))
        })
    }

    /// Undoes an attachment at `address`.
    pub fn detach(&self, address: usize) -> Result<()> {
        let own = &mut *self.attachments().own.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = own.empty.iter().rposition(|&empty| empty == address) {
            own.empty.swap_remove(index);
            return Ok(());
        }
        self.edit(own, |areas| match areas.binary_search_by_key(&address, |area| area.address) {
            Ok(index) => Ok((index, None)),
            Err(_) => Err(error!(Address, "no memory is attached at {address:#x}")),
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

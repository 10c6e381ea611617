//! The two queues of matching: receives that wait for messages, and messages that wait for receives.
//!
//! Programs mostly match the oldest entry, which takes one comparison. Only when that fails are the entries put into
//! a hash table, each at most once for each shape of pattern. So a match takes constant time on average.

use super::Label;
use rustc_hash::FxHashMap;

const NONE: u32 = u32::MAX;

/// An entry's neighbours in a list. For the list itself, its last and first entries.
#[derive(Clone, Copy)]
struct Link {
    before: u32,
    after: u32,
}

const EMPTY: Link = Link { before: NONE, after: NONE };

#[derive(Clone, Copy)]
struct Entry<const LISTS: usize> {
    label: Label,
    serial: u64,
    /// In the list of all entries, then in a bucket for each shape.
    links: [Link; LISTS],
}

/// Entries are named by small numbers that the caller picks.
pub struct Queue<const LISTS: usize> {
    entries: Vec<Entry<LISTS>>,
    all: Link,
    buckets: FxHashMap<Label, Link>,
    serial: u64,
    /// For each list, the serial number below which entries are in its buckets.
    indexed: [u64; LISTS],
    /// A bit for each shape that may be among the buckets.
    shapes: u8,
}

/// Patterns, each in the bucket of its own.
pub type Receives = Queue<2>;
/// Labels, each in the bucket of every pattern that matches it.
pub type Arrivals = Queue<{ 1 + Label::SHAPES }>;

#[inline(always)]
fn append<const LISTS: usize>(entries: &mut [Entry<LISTS>], list: usize, ends: &mut Link, id: u32) {
    entries[id as usize].links[list] = Link { before: ends.before, after: NONE };
    entries.get_mut(ends.before as usize).map_or(&mut *ends, |last| &mut last.links[list]).after = id;
    ends.before = id;
}

#[inline(always)]
fn unlink<const LISTS: usize>(entries: &mut [Entry<LISTS>], list: usize, ends: &mut Link, id: u32) {
    let Link { before, after } = entries[id as usize].links[list];
    entries.get_mut(before as usize).map_or(&mut *ends, |entry| &mut entry.links[list]).after = after;
    entries.get_mut(after as usize).map_or(ends, |entry| &mut entry.links[list]).before = before;
}

impl<const LISTS: usize> Queue<LISTS> {
    pub fn new() -> Self {
        let (entries, buckets) = Default::default();
        Self { entries, all: EMPTY, buckets, serial: 0, indexed: [0; LISTS], shapes: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, id: u32, label: Label) {
        if id as usize >= self.entries.len() {
            self.grow(id, label);
        }
        let entry = &mut self.entries[id as usize];
        (entry.label, entry.serial) = (label, self.serial);
        self.serial += 1;
        append(&mut self.entries, 0, &mut self.all, id);
    }

    #[cold]
    fn grow(&mut self, id: u32, label: Label) {
        self.entries.resize(id as usize + 1, Entry { label, serial: 0, links: [EMPTY; LISTS] });
    }

    /// `id` must be in the queue.
    #[inline(always)]
    pub fn remove(&mut self, id: u32) {
        unlink(&mut self.entries, 0, &mut self.all, id);
        if self.shapes != 0 {
            self.unindex(id);
        }
    }

    #[inline(never)]
    fn unindex(&mut self, id: u32) {
        let Entry { label, serial, .. } = self.entries[id as usize];
        for list in (1..LISTS).filter(|&list| serial < self.indexed[list]) {
            if let std::collections::hash_map::Entry::Occupied(mut bucket) = self.buckets.entry(label.opened(list - 1))
            {
                unlink(&mut self.entries, list, bucket.get_mut(), id);
                if bucket.get().after == NONE {
                    bucket.remove();
                }
            }
        }
        if self.buckets.is_empty() {
            self.shapes = 0;
        }
    }

    fn index(&mut self, list: usize) {
        let (mut first, mut earlier) = (NONE, self.all.before);
        while let Some(entry) = self.entries.get(earlier as usize).filter(|entry| entry.serial >= self.indexed[list]) {
            (first, earlier) = (earlier, entry.links[0].before);
        }
        while let Some(entry) = self.entries.get(first as usize) {
            let (next, pattern) = (entry.links[0].after, entry.label.opened(list - 1));
            append(&mut self.entries, list, self.buckets.entry(pattern).or_insert(EMPTY), first);
            (first, self.shapes) = (next, self.shapes | 1 << pattern.shape());
        }
        self.indexed[list] = self.serial;
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.all.after == NONE
    }

    /// All entries, oldest first.
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        let present = |id: u32| (id != NONE).then_some(id);
        std::iter::successors(present(self.all.after), move |&id| present(self.entries[id as usize].links[0].after))
    }

    fn first_under(&self, pattern: Label) -> Option<u32> {
        self.buckets.get(&pattern).map(|bucket| bucket.after)
    }

    /// The oldest entry if `is_match` takes it, or else what `search` finds.
    #[inline(always)]
    fn oldest(
        &mut self,
        is_match: impl Fn(Label) -> bool,
        search: impl FnOnce(&mut Self) -> Option<u32>,
    ) -> Option<u32> {
        let first = self.entries.get(self.all.after as usize)?;
        if is_match(first.label) {
            Some(self.all.after)
        } else {
            (self.all.after != self.all.before).then(|| search(self))?
        }
    }
}

impl Receives {
    /// The oldest that matches.
    #[inline(always)]
    pub fn find(&mut self, label: Label) -> Option<u32> {
        self.oldest(|pattern| label.matches(pattern), |queue| queue.search(label))
    }

    #[inline(never)]
    fn search(&mut self, label: Label) -> Option<u32> {
        self.index(1);
        let shapes = (0..Label::SHAPES).filter(|shape| self.shapes >> shape & 1 == 1);
        let candidates = shapes.filter_map(|shape| self.first_under(label.opened(shape)));
        candidates.min_by_key(|&id| self.entries[id as usize].serial)
    }
}

impl Arrivals {
    /// The oldest that matches.
    #[inline(always)]
    pub fn find(&mut self, pattern: Label) -> Option<u32> {
        self.oldest(|label| label.matches(pattern), |queue| queue.search(pattern))
    }

    #[inline(never)]
    fn search(&mut self, pattern: Label) -> Option<u32> {
        self.index(1 + pattern.shape());
        self.first_under(pattern)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::{Context, Purpose};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn matching_agrees_with_a_search_of_two_lists(
            steps in prop::collection::vec((0..5u8, 0..2u64, 0..3usize, 0..3u32, 0..Label::SHAPES), 0..300)
        ) {
            let (mut receives, mut arrivals) = (Receives::new(), Arrivals::new());
            let (mut posted, mut arrived) = (Vec::<(u32, Label)>::new(), Vec::<(u32, Label)>::new());
            let unused = |list: &[(u32, Label)]| (0..).find(|id| list.iter().all(|entry| entry.0 != *id)).unwrap();
            for (action, context, source, tag, shape) in steps {
                let label = Label::new(Context::from_word(context), Purpose::Program, Some(source), Some(tag));
                let pattern = label.opened(shape);
                match action {
                    0 | 1 => {
                        let expected = posted.iter().position(|entry| label.matches(entry.1)).map(|at| posted.remove(at).0);
                        prop_assert_eq!(receives.find(label).inspect(|&id| receives.remove(id)), expected);
                        if expected.is_none() {
                            arrivals.push(unused(&arrived), label);
                            arrived.push((unused(&arrived), label));
                        }
                    }
                    2 | 3 => {
                        let expected = arrived.iter().position(|entry| entry.1.matches(pattern)).map(|at| arrived.remove(at).0);
                        prop_assert_eq!(arrivals.find(pattern).inspect(|&id| arrivals.remove(id)), expected);
                        if expected.is_none() {
                            receives.push(unused(&posted), pattern);
                            posted.push((unused(&posted), pattern));
                        }
                    }
                    _ if shape < posted.len() => receives.remove(posted.remove(shape).0),
                    _ => prop_assert!(arrivals.ids().eq(arrived.iter().map(|entry| entry.0))),
                }
            }
        }
    }
}

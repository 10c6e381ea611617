//! Layouts against a plain list of every byte's offset.

use super::*;
use crate::copy::Flow;
use proptest::prelude::*;
use std::sync::Arc;

#[derive(Clone, Debug)]
enum Model {
    Run(usize),
    /// With no stride, each copy starts where the bytes of the one before end.
    Repeat(Box<Model>, usize, Option<isize>),
    List(Vec<(isize, Model)>),
}

impl Model {
    fn any() -> impl Strategy<Value = Self> {
        let run = prop_oneof![0..20usize, (0..5usize).prop_map(|power| 1 << power), 60..300usize].prop_map(Self::Run);
        let grains =
            (0..5usize, prop::collection::vec((-99..99isize, 1..3usize), 0..40)).prop_map(|(power, blocks)| {
                Self::List(blocks.into_iter().map(|(at, len)| (at << power, Self::Run(len << power))).collect())
            });
        let nested = prop_oneof![3 => run, 1 => grains].prop_recursive(4, 12, 3, |inner| {
            let stride = prop::option::weighted(0.7, prop_oneof![-9..9isize, -500..500isize]);
            prop_oneof![
                (inner.clone(), prop_oneof![0..4usize, 0..24usize], stride)
                    .prop_map(|(inner, count, stride)| Self::Repeat(Box::new(inner), count, stride)),
                prop::collection::vec((prop_oneof![0..9isize, -900..900isize], inner), 0..5).prop_map(Self::List),
            ]
        });
        nested.prop_filter("too large", |model| model.build().1.len() < 20_000)
    }

    fn build(&self) -> (Pattern, Vec<isize>) {
        match self {
            Self::Run(len) => (Pattern::run(*len), (0..*len as isize).collect()),
            Self::Repeat(inner, count, stride) => {
                let (pattern, bytes) = inner.build();
                let stride = stride.unwrap_or_else(|| match **inner {
                    Self::Repeat(_, count, Some(stride)) => count as isize * stride,
                    _ => bytes.last().map_or(0, |last| last + 1 - bytes[0]),
                });
                (pattern.repeated(*count, stride), repeated(&bytes, *count, stride))
            }
            Self::List(parts) => {
                let built: Vec<_> = parts.iter().map(|(offset, part)| (*offset, part.build())).collect();
                let bytes = built.iter().flat_map(|(offset, (_, bytes))| bytes.iter().map(move |at| at + offset));
                let patterns = built.iter().map(|(offset, (pattern, _))| pattern.clone().shifted(*offset));
                (Pattern::list(patterns), bytes.collect())
            }
        }
    }
}

fn repeated(bytes: &[isize], count: usize, stride: isize) -> Vec<isize> {
    (0..count as isize).flat_map(|index| bytes.iter().map(move |at| at + index * stride)).collect()
}

/// Memory that covers some offsets, with a margin.
struct Memory {
    bytes: Vec<u8>,
    origin: isize,
}

impl Memory {
    fn new(offsets: &[isize], seed: usize) -> Self {
        let origin = 32 - offsets.iter().min().unwrap_or(&0);
        let len = (origin + offsets.iter().max().unwrap_or(&0) + 32) as usize;
        Self { bytes: (0..len).map(|index| ((index + seed) % 251) as u8).collect(), origin }
    }

    fn buffer(&mut self, layout: &Arc<Layout>, len: usize) -> Buffer {
        Buffer { start: self.bytes.as_mut_ptr().wrapping_offset(self.origin), len, layout: Some(layout.clone()) }
    }

    fn gather(&self, offsets: &[isize]) -> Vec<u8> {
        offsets.iter().map(|at| self.bytes[(at + self.origin) as usize]).collect()
    }
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 1500, ..crate::seeded() })]

    #[test]
    fn any_range_of_a_nested_layout_agrees_with_the_model(
        model in Model::any(),
        count in prop_oneof![1..4usize, 1..40usize],
        extent in prop_oneof![-40..40isize, -2000..2000isize],
        cuts in any::<[prop::sample::Index; 2]>(),
    ) {
        let (pattern, element) = model.build();
        let (layout, all) = (Arc::new(Layout::new(&pattern, extent)), repeated(&element, count, extent));
        prop_assert_eq!(layout.size(), element.len());
        let rises = |bytes: &[isize]| (!bytes.is_empty()).then(|| bytes.is_sorted_by(|one, next| one < next));
        prop_assert_eq!(pattern.course().map(|course| course.order == Order::Rising), rises(&element));
        prop_assert_eq!(pattern.course().map(|one| one.repeated(count, extent).order == Order::Rising), rises(&all));
        let [one, other] = cuts.map(|cut| cut.index(all.len() + 1));
        let (offset, len) = (one.min(other), one.abs_diff(other));
        let places = &all[offset..offset + len];

        let mut runs = Vec::new();
        layout.for_each_run(offset, len, |at, len| runs.push((at, len)));
        prop_assert!(places.chunk_by(|at, next| at + 1 == *next).map(|run| (run[0], run.len())).eq(runs));

        let (mut source, mut target) = (Memory::new(&all, 0), Memory::new(&all, 7));
        let mut packed = vec![255; len + 32];
        // SAFETY: the memories cover every offset, and `packed` holds the range.
        unsafe {
            source.buffer(&layout, all.len()).read(offset, packed.as_mut_ptr(), len, Flow::Out);
            target.buffer(&layout, all.len()).write(offset, packed.as_ptr(), len, Flow::In);
        }
        prop_assert!(packed == [source.gather(places), vec![255; 32]].concat());
        let mut expected = Memory::new(&all, 7).bytes;
        places.iter().map(|at| (at + source.origin) as usize).for_each(|at| expected[at] = source.bytes[at]);
        prop_assert!(target.bytes == expected);

        let alternate = repeated(&[0], all.len(), 2);
        let mut spread = Memory::new(&alternate, 0);
        let buffer = spread.buffer(&Arc::new(Layout::new(&Pattern::run(1), 2)), all.len());
        // SAFETY: each memory covers its layout.
        unsafe { buffer.copy_from(&source.buffer(&layout, all.len()), all.len()) };
        prop_assert!(spread.gather(&alternate) == source.gather(&all));
    }
}

#[test]
fn adjacent_parts_become_one_run() {
    let row = Pattern::list([Pattern::run(4).shifted(8), Pattern::run(0), Pattern::run(4).repeated(3, 4).shifted(12)]);
    assert_eq!(row.repeated(1 << 40, 16).dense_offset(), Some(8));
}

#[test]
fn the_end_of_a_huge_layout_is_found_at_once() {
    let layout = Layout::new(&Pattern::run(8).repeated(1 << 31, 16).repeated(1 << 20, 1 << 36), 0);
    let mut runs = Vec::new();
    layout.for_each_run(layout.size() - 3, 3, |at, len| runs.push((at, len)));
    assert_eq!(runs, [((1 << 56) - (1 << 35) - 11, 3)]);
}

#[test]
fn deep_nesting_needs_no_stack() {
    const DEPTH: usize = 200_000;
    let deep = (0..DEPTH as isize)
        .fold(Pattern::default(), |inner, level| Pattern::list([inner, Pattern::run(1).shifted(2 * level)]));
    let mut visited = 0;
    Layout::new(&deep, 0).for_each_run(0, DEPTH, |at, len| {
        assert_eq!((at, len), (2 * visited as isize, 1));
        visited += 1;
    });
    assert_eq!(visited, DEPTH);
}

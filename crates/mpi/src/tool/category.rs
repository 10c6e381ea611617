//! The categories of variables. They never change.

use super::{Text, control, give, index_of, nth, performance, tell};
use crate::abi::{Array, Place};
use crate::{Result, natural};
use std::ffi::{CStr, c_int};
use std::ops::Range;

/// What a category may hold.
#[derive(Clone, Copy)]
pub enum Member {
    Control,
    Performance,
    Category,
    Event,
}

struct Category {
    name: &'static str,
    help: &'static str,
    /// Their indices, by [`Member`].
    members: [Range<c_int>; 4],
}

const NONE: Range<c_int> = 0..0;
const ALL: [Category; COUNT as usize] = [
    Category { name: "rushmem", help: "All that rushmem has.", members: [NONE, NONE, 1..COUNT, NONE] },
    Category { name: "settings", help: "How messages move.", members: [0..control::COUNT, NONE, NONE, NONE] },
    Category {
        name: "traffic",
        help: "The messages that have come to this rank.",
        members: [NONE, 0..performance::COUNT, NONE, NONE],
    },
];
pub const COUNT: c_int = 3;

pub fn index(name: &CStr) -> Result<c_int> {
    index_of(ALL.iter().map(|category| category.name), name)
}

/// `counts` are by [`Member`].
pub fn describe(index: c_int, name: Text, help: Text, counts: [Option<Place<c_int>>; 3]) -> Result<()> {
    let category = nth(&ALL, index)?;
    tell(name, category.name);
    tell(help, category.help);
    counts.into_iter().zip(&category.members).for_each(|(place, members)| give(place, members.len() as c_int));
    Ok(())
}

pub fn members(index: c_int, member: Member) -> Result<Range<c_int>> {
    nth(&ALL, index).map(|category| category.members[member as usize].clone())
}

pub fn list(index: c_int, member: Member, len: c_int, indices: Array<c_int>) -> Result<()> {
    indices.write(members(index, member)?.take(natural(len, "len")?))
}

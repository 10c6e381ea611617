//! Teams, and the operations that all members of one make together.
//!
//! Data passes through memory that belongs to the team: a member fills its outbox, all meet at the gate, and
//! each reads what it needs. So buffers may be any memory. Long symmetric ones take the shortcut in `direct`.
//!
//! Each operation is a future that suspends only at the gate, which makes it a resumable state machine. [`Team::run`]
//! drives one to its end, and with the body inlined there the machine costs nothing.
#![allow(clippy::manual_async_fn, reason = "the body of an `async fn` cannot be marked for inlining")]
#![allow(unsafe_code)]

mod direct;
mod group;
mod movement;
mod reduction;
mod scratch;
mod split;
mod team;

pub use group::Group;
pub use movement::Spacing;
pub use reduction::Fold;
pub use split::Offer;
pub use team::{Call, Team};

pub(crate) use scratch::Scratch;

//! Teams, and the operations that all members of one make together.
//!
//! Data passes through memory that belongs to the team: a member fills its outbox, all meet at the gate, and
//! each reads what it needs. So buffers may be any memory. Long symmetric ones take the shortcut in `direct`.
//!
//! Each operation is a future that suspends only at the gate, which makes it a resumable state machine. [`Team::run`]
//! drives one to its end, and with the body inlined there the machine costs nothing.
//!
//! A [`Circle`] has collectives that are made of messages, which can take any shape and run in the background. It hands
//! the most common blocking ones to a team.
#![allow(clippy::manual_async_fn, reason = "the body of an `async fn` cannot be marked for inlining")]
#![allow(unsafe_code)]

mod circle;
mod dense;
mod direct;
mod group;
mod movement;
mod plan;
mod reduction;
mod schedule;
mod scratch;
mod split;
mod team;
mod temporary;

pub use circle::Circle;
pub use group::Group;
pub use movement::Spacing;
pub use plan::Plan;
pub use reduction::Fold;
pub use schedule::Schedule;
pub use split::Offer;
pub use team::{Call, Team};

pub(crate) use scratch::Scratch;

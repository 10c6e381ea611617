//! Tagged messages between ranks.
//!
//! Each pair that talks has a [`channel`] for each direction. A short message travels in one cache line. One up to
//! the eager limit follows in pieces through the channel's ring, and waits in the receiver's private memory if no
//! receive matches. A longer one is announced, and [`fetch`] moves it once a receive does.
#![allow(unsafe_code)]

mod background;
mod channel;
mod departure;
mod fetch;
mod label;
mod office;
mod packet;
mod post;
mod queue;
mod receive;
mod send;
mod settings;
mod traffic;
mod visitors;

pub use background::until;
pub use label::{Context, Label, MAX_TAG};
pub use post::{Claim, Delivery, Post, Request, fits};
pub use send::Mode;
pub use settings::{Mechanism, Settings};
pub use traffic::PATHS;

pub(crate) use label::Purpose;

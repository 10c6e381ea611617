//! How the processes of different jobs find each other. Only one user's processes on one machine can.

mod line;
mod port;
mod service;

pub use line::Line;
pub use port::Port;
pub use service::{Service, look_up};

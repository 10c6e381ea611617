//! What a slot of a channel can say.

/// The most bytes of a message that fit in its slot.
pub const INLINE: usize = 48;

/// The most bytes that one packet brings through the ring.
pub const PIECE: usize = 16 << 10;

/// A message of up to this many comes in one piece.
pub const SHORTEST_PIECE: usize = 2 << 10;

/// Stands for no transfer.
pub const NOBODY: u32 = u32::MAX;

/// Where the data of an announced message is to be had.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Offer {
    pub len: usize,
    /// In the sender's process, or zero if the data is scattered.
    pub address: usize,
    /// A `Place`, or zero.
    pub place: u64,
    /// KNEM's name for the data, or zero.
    pub cookie: u64,
    pub send: u32,
    /// Whether the sender stays in the library until the send is complete.
    pub is_attended: bool,
}

/// The body of a slot that holds no inline message. `send` and `receive` name transfers at their own ends.
#[derive(Clone, Copy)]
#[repr(C, u8)]
pub enum Packet {
    /// The first piece of a message. Unless `send` is [`NOBODY`], the sender wants to hear of the match.
    Eager { len: usize, send: u32 },
    /// The next piece of that message.
    More,
    /// A message whose data stays with the sender for now.
    Announce(Offer),
    /// Asks for the first `len` bytes of an announced message: at `place`, or through the ring if that is zero.
    Clear { send: u32, receive: u32, len: usize, place: u64, is_streamed: bool },
    /// The next piece of what was asked for.
    Piece { receive: u32 },
    /// All that was asked for is at its place.
    Placed { receive: u32 },
    /// The receiver needs no more of the send.
    Taken { send: u32 },
    /// Asks to take back a message, if it has not been matched.
    Recall { send: u32 },
    /// It has been taken back.
    Recalled { send: u32 },
}

const _: () = assert!(size_of::<Packet>() <= INLINE);

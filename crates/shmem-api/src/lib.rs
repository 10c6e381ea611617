//! Reads `routines.txt`, and writes from it both the C headers and the Rust entry points, so the two cannot drift.

mod entries;
mod headers;
mod table;
mod types;

pub use entries::entries;
pub use headers::headers;

/// What `SHMEM_VENDOR_STRING` and `shmem_info_get_name` give.
pub const VENDOR: &str = concat!("rushmem ", env!("CARGO_PKG_VERSION"));

/// The integer constants that both the library and the header need, without their `SHMEM_` prefix.
const CONSTANTS: &[(&str, Width, i64)] = &[
    ("THREAD_SINGLE", Width::Int, 0),
    ("THREAD_FUNNELED", Width::Int, 1),
    ("THREAD_SERIALIZED", Width::Int, 2),
    ("THREAD_MULTIPLE", Width::Int, 3),
    ("CMP_EQ", Width::Int, 1),
    ("CMP_NE", Width::Int, 2),
    ("CMP_GT", Width::Int, 3),
    ("CMP_GE", Width::Int, 4),
    ("CMP_LT", Width::Int, 5),
    ("CMP_LE", Width::Int, 6),
    ("SIGNAL_SET", Width::Int, 1),
    ("SIGNAL_ADD", Width::Int, 2),
    ("MALLOC_ATOMICS_REMOTE", Width::Long, 1),
    ("MALLOC_SIGNAL_REMOTE", Width::Long, 2),
    ("CTX_SERIALIZED", Width::Long, 1),
    ("CTX_PRIVATE", Width::Long, 2),
    ("CTX_NOSTORE", Width::Long, 4),
    ("TEAM_NUM_CONTEXTS", Width::Long, 1),
    ("SYNC_VALUE", Width::Long, 0),
];

#[derive(Clone, Copy, PartialEq)]
enum Width {
    Int,
    Long,
}

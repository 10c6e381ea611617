//! The headers' constants, by their names without `MPI_`, and the predefined datatypes and operations as enumerations.
#![allow(dead_code, reason = "some are only for programs")]

use super::{Constant, Handle};
use std::ffi::c_int;

const SLOTS: usize = 1 << 10;

/// Tells apart the predefined handles of one type, in both ABIs at once.
#[inline(always)]
const fn slot(handle: Handle) -> usize {
    (handle.0 & 0xff | handle.0 >> 30 << 8) as usize
}

macro_rules! named {
    ($enumeration:ident: $($variant:ident = ($name:literal, $mpich:expr, $standard:expr),)+) => {
        /// A predefined handle that is not null. `as usize` gives its index in `ALL`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(clippy::enum_variant_names, reason = "the standard names them")]
        pub enum $enumeration {
            $($variant,)+
        }

        impl $enumeration {
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];
            const HANDLES: &[Constant<Handle>] =
                &[$(Constant { mpich: Handle($mpich), standard: Handle($standard) }),+];

            #[inline(always)]
            pub fn from_handle(handle: Handle) -> Option<Self> {
                static BY_SLOT: [(Handle, Option<$enumeration>); SLOTS] = {
                    let mut slots = [(Handle::NONE, None); SLOTS];
                    let mut index = 0;
                    while index < 2 * $enumeration::ALL.len() {
                        let both = $enumeration::HANDLES[index / 2];
                        let handle = if index % 2 == 0 { both.mpich } else { both.standard };
                        if handle.0 != Handle::NONE.0 {
                            assert!(slots[slot(handle)].1.is_none());
                            slots[slot(handle)] = (handle, Some($enumeration::ALL[index / 2]));
                        }
                        index += 1;
                    }
                    slots
                };
                let (known, named) = BY_SLOT[slot(handle)];
                named.filter(|_| known == handle)
            }

            /// [`Handle::NONE`] if the program's ABI lacks it.
            #[inline]
            pub fn handle(self) -> Handle {
                Self::HANDLES[self as usize].get()
            }

            /// As the header spells it.
            pub fn name(self) -> &'static str {
                [$($name),+][self as usize]
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/constants.rs"));

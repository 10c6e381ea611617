//! The settings, which come from the environment unless the program chooses them.

use crate::{Result, lock};
use std::collections::BTreeMap;
use std::env;
use std::sync::Mutex;

/// What the program has chosen, by name.
static CHOSEN: Mutex<BTreeMap<&str, String>> = Mutex::new(BTreeMap::new());

/// An environment variable.
pub struct Setting {
    /// Its name.
    pub name: &'static str,
    /// Another name, if the OpenSHMEM standard requires one. It loses if both are set.
    pub old_name: &'static str,
    /// One line for the user.
    pub help: &'static str,
}

macro_rules! settings {
    ($($prefix:literal or $old_prefix:literal { $($name:ident: $help:literal,)+ })+) => {
        $($(
            #[doc = $help]
            pub const $name: Setting = Setting {
                name: concat!($prefix, stringify!($name)),
                old_name: concat!($old_prefix, stringify!($name)),
                help: $help,
            };
        )+)+
        /// Every setting.
        pub const ALL: &[Setting] = &[$($($name,)+)+];
    };
}

settings! {
    "SHMEM_" or "SMA_" {
        SYMMETRIC_SIZE: "Bytes of symmetric heap per PE, such as 512m or 1.5g. Default: an even share of memory.",
        VERSION: "If set, print the library's version at start-up.",
        INFO: "If set, print these settings at start-up.",
        DEBUG: "If set, say how each PE is set up, and why an allocation or a team fails.",
    }
    "RUSHMEM_" or "RUSHMEM_" {
        COPY: "How long messages move: ring, cma or knem. Default: the fastest that works.",
        EAGER_LIMIT: "The longest message that is sent before a receive matches it. Default: 32k.",
        KNEM_DMA_THRESHOLD: "The shortest message that KNEM's DMA engine copies. Default: 1m.",
        KNEM_COPIES: "How many DMA copies a rank has in flight at most. Default: 16.",
        UNIVERSE_SIZE: "How many processes a job and those that it spawns should have. Default: its ranks, or the CPUs if more.",
        CONNECT_TIMEOUT: "Seconds for which MPI_Comm_connect waits to be accepted. Default: 180.",
        STATS: "If 1, print the job's messages and bytes by path at the end.",
    }
}

impl Setting {
    /// The name under which it is set, and its value.
    pub fn get(&self) -> Option<(&'static str, String)> {
        let read = |name| Some((name, env::var_os(name)?.to_string_lossy().into_owned()));
        let chosen = lock(&CHOSEN).get(self.name).cloned();
        chosen.map(|text| (self.name, text)).or_else(|| read(self.name)).or_else(|| read(self.old_name))
    }

    /// Puts a value in place of the environment's, or takes it away. Returns the last such value.
    pub(crate) fn choose(&self, text: Option<String>) -> Option<String> {
        let mut chosen = lock(&CHOSEN);
        match text {
            Some(text) => chosen.insert(self.name, text),
            None => chosen.remove(self.name),
        }
    }

    /// The value of a switch, which is off at 0. Any word is 1.
    pub fn level(&self) -> i32 {
        self.get().map_or(0, |(_, text)| text.trim().parse().unwrap_or((!text.trim().is_empty()).into()))
    }

    /// What `parse` makes of the value, which has to be `expected`. A blank one counts as unset.
    pub fn parse<T>(&self, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let parse = |(name, text): (&str, String)| {
            parse(text.trim()).ok_or_else(|| error!(Setting, "{name}={text:?} is not {expected}"))
        };
        self.get().filter(|(_, text)| !text.trim().is_empty()).map(parse).transpose()
    }

    /// The value as a number of bytes.
    pub fn size(&self) -> Result<Option<usize>> {
        self.parse("a size: give a number with an optional k, m, g or t, as in 1.5g", parse_size)
    }
}

/// OpenSHMEM's own grammar, which size libraries do not follow: the suffixes are powers of two, whatever comes
/// after a suffix is ignored, and fractions round up.
fn parse_size(text: &str) -> Option<usize> {
    let text = text.trim();
    let (number, rest) =
        (1..=text.len()).rev().find_map(|end| Some((text.get(..end)?.parse::<f64>().ok()?, &text[end..])))?;
    let power = match rest.trim_start().chars().next() {
        Some(suffix) => "bkmgt".find(suffix.to_ascii_lowercase())?,
        None => 0,
    };
    let bytes = (number * 1024f64.powi(power as i32)).ceil();
    (number >= 0.0 && bytes < isize::MAX as f64).then_some(bytes as usize)
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in ["4g", "4G", "4 GiB", "4GB", " 4096m\r\n", "4294967296", "4294967296 bytes", "+4.0g", "4gk"] {
            assert_eq!(parse_size(text), Some(4 << 30), "{text:?}");
        }
        assert_eq!(parse_size(".5m"), Some(512 << 10));
        assert_eq!(parse_size("3.1M"), Some(3_250_586));
        assert_eq!(parse_size("1e6"), Some(1_000_000));
        assert_eq!(parse_size("0"), Some(0));
    }

    #[test]
    fn what_is_not_a_size_is_refused() {
        for text in ["", "g", "-1", "-0.1", "1,5g", "1 000", "4x", "0x100", "nan", "inf", "1e30", "9999999999t", "４g"]
        {
            assert_eq!(parse_size(text), None, "{text:?}");
        }
    }
}

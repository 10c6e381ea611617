//! Which CPUs each rank may use: `--bind-to` and `--map-by`.

use rustix::thread::{CpuSet, sched_getaffinity};
use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;
use std::{fs, io};

/// A part of the machine that has CPUs.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Thread,
    Core,
    /// The level.
    Cache(u8),
    Numa,
    Socket,
    Machine,
}

impl FromStr for Unit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text {
            "hwthread" => Self::Thread,
            "core" | "l1cache" => Self::Core,
            "l2cache" => Self::Cache(2),
            "l3cache" => Self::Cache(3),
            "numa" => Self::Numa,
            "socket" | "package" => Self::Socket,
            "none" | "node" | "board" | "slot" => Self::Machine,
            _ => return Err(format!("{text:?} is not none, hwthread, core, l2cache, l3cache, numa or socket")),
        })
    }
}

impl Unit {
    /// A text that the CPUs of one unit have in common. `None` if the kernel does not say.
    fn label(self, cpu: usize) -> Option<String> {
        let folder = PathBuf::from(format!("/sys/devices/system/cpu/cpu{cpu}"));
        let read = |file: &str| fs::read_to_string(folder.join(file)).ok();
        match self {
            Self::Thread => Some(cpu.to_string()),
            Self::Core => read("topology/thread_siblings_list").or(Self::Thread.label(cpu)),
            // The first level has two caches, so the numbers of the others are their levels.
            Self::Cache(level) => read(&format!("cache/index{level}/shared_cpu_list")),
            Self::Numa => {
                let mut names = fs::read_dir(folder).ok()?.flatten().flat_map(|entry| entry.file_name().into_string());
                names.find(|name| name.starts_with("node"))
            }
            Self::Socket => read("topology/physical_package_id"),
            Self::Machine => None,
        }
    }

    /// The allowed CPUs of each such unit.
    fn all(self) -> io::Result<Vec<Vec<usize>>> {
        let allowed = sched_getaffinity(None)?;
        let mut units: Vec<(Option<String>, Vec<usize>)> = Vec::new();
        for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)) {
            let label = self.label(cpu);
            match units.iter_mut().find(|(known, _)| *known == label) {
                Some((_, cpus)) => cpus.push(cpu),
                None => units.push((label, vec![cpu])),
            }
        }
        Ok(units.into_iter().map(|(_, cpus)| cpus).collect())
    }
}

fn count(text: &str) -> Result<NonZero<usize>, String> {
    text.parse().map_err(|_| format!("{text:?} is not a count"))
}

/// `core`, MPICH's `core:4`, or Open MPI's `core:overload-allowed`, whose qualifier asks for nothing new.
#[derive(Clone, Copy)]
pub struct Binding {
    unit: Unit,
    width: Option<NonZero<usize>>,
}

impl FromStr for Binding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        let (unit, rest) = text.split_once(':').unwrap_or((&text, ""));
        let width = rest.starts_with(|c: char| c.is_ascii_digit()).then(|| count(rest)).transpose()?;
        Ok(Self { unit: unit.parse()?, width })
    }
}

/// What matters on one machine of a text such as `ppr:2:socket:PE=4`.
#[derive(Clone, Copy, Default)]
pub struct Mapping {
    /// So many ranks for each such unit.
    density: Option<(NonZero<usize>, Unit)>,
    cores_each: Option<NonZero<usize>>,
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        let words: Vec<_> = text.split([':', ',']).collect();
        let density = match words[..] {
            ["ppr", ranks, unit, ..] => Some((count(ranks)?, unit.parse()?)),
            ["ppr", ..] => return Err("it should read like ppr:2:socket".into()),
            _ => None,
        };
        let cores_each = words.iter().find_map(|word| word.strip_prefix("pe=")).map(count).transpose()?;
        Ok(Self { density, cores_each })
    }
}

impl Mapping {
    /// How many ranks this asks for, if it does.
    pub fn ranks(self) -> io::Result<Option<usize>> {
        self.density.map(|(ranks, unit)| Ok(ranks.get().saturating_mul(unit.all()?.len()))).transpose()
    }
}

/// The sets of CPUs that ranks take in turn; none if they are not to be confined.
pub fn places(binding: Option<Binding>, mapping: Mapping, threads_are_cores: bool) -> io::Result<Vec<CpuSet>> {
    let implied = mapping.cores_each.map(|_| Binding { unit: Unit::Core, width: None });
    let Some(Binding { unit, width }) = binding.or(implied).filter(|binding| binding.unit != Unit::Machine) else {
        return Ok(Vec::new());
    };
    let width = width.or(mapping.cores_each.filter(|_| matches!(unit, Unit::Thread | Unit::Core)));
    let units = if unit == Unit::Core && threads_are_cores { Unit::Thread } else { unit }.all()?;
    let place = |units: &[Vec<usize>]| {
        let mut set = CpuSet::new();
        units.iter().flatten().for_each(|&cpu| set.set(cpu));
        set
    };
    Ok(units.chunks_exact(width.map_or(1, NonZero::get).min(units.len())).map(place).collect())
}

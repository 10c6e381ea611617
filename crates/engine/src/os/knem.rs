//! The KNEM driver, which copies from regions that another process has declared. The numbers are those of `knem_io.h`.
#![allow(unsafe_code)]

use super::descriptor;
use std::fs::OpenOptions;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicU8, Ordering::Acquire};

const ABI: u32 = 0x0d;
const GET_INFO: u32 = 0x4010_4b10;
const CREATE_REGION: u32 = 0xc020_4b21;
const DESTROY_REGION: u32 = 0x8008_4b22;
const INLINE_COPY: u32 = 0x8030_4b33;

const FEATURE_DMA: u32 = 1;
const FLAG_DMA: u32 = 1;
const FLAG_ASYNCHRONOUS_DMA: u32 = 2;

const PENDING: u8 = 0;
const SUCCESS: u8 = 1;

#[derive(Default)]
#[repr(C)]
struct Info {
    abi: u32,
    features: u32,
    ignored_flags: u32,
    forced_flags: u32,
}

#[derive(Default)]
#[repr(C)]
struct Region {
    vectors: u64,
    count: u32,
    flags: u32,
    protection: u32,
    padding: u32,
    cookie: u64,
}

#[derive(Default)]
#[repr(C)]
struct InlineCopy {
    vectors: u64,
    count: u32,
    is_write: u32,
    cookie: u64,
    offset: u64,
    flags: u32,
    status: u32,
    slot: u32,
    padding: u32,
}

/// The open device.
pub struct Knem {
    device: OwnedFd,
    has_dma: bool,
    /// Where the driver reports on copies in flight.
    statuses: &'static [AtomicU8],
}

/// Who does a copy.
#[derive(Clone, Copy)]
pub enum Engine {
    /// The calling thread.
    Cpu,
    /// The DMA engine, while the caller waits.
    Dma,
    /// The DMA engine, which reports in this slot.
    Background(usize),
}

fn verdict(status: u8) -> Option<io::Result<()>> {
    (status != PENDING).then(|| if status == SUCCESS { Ok(()) } else { Err(io::Error::other("the copy failed")) })
}

impl Knem {
    /// Opens the device, with room for that many copies in flight.
    pub fn open(slots: usize) -> io::Result<Self> {
        let device = OpenOptions::new().read(true).write(true).open("/dev/knem")?;
        let mut knem = Self { device: descriptor::clear_of_streams(device.into())?, has_dma: false, statuses: &[] };
        let mut info = Info::default();
        // SAFETY: the command takes this structure.
        unsafe { knem.command(GET_INFO, &mut info) }?;
        if info.abi != ABI {
            return Err(io::Error::other(format!("its interface has version {:#x}, not {ABI:#x}", info.abi)));
        }
        knem.has_dma = info.features & FEATURE_DMA != 0 && info.ignored_flags & FLAG_DMA == 0;
        if slots > 0 {
            let (access, device) = (libc::PROT_READ | libc::PROT_WRITE, knem.device.as_raw_fd());
            // SAFETY: the kernel picks an unused address.
            let start = unsafe { libc::mmap(std::ptr::null_mut(), slots, access, libc::MAP_SHARED, device, 0) };
            if start != libc::MAP_FAILED {
                // SAFETY: that many bytes are mapped, for good.
                knem.statuses = unsafe { std::slice::from_raw_parts(start.cast(), slots) };
            }
        }
        Ok(knem)
    }

    unsafe fn command<T>(&self, number: u32, argument: &mut T) -> io::Result<()> {
        // SAFETY: the caller vouches for the command and its argument.
        match unsafe { libc::ioctl(self.device.as_raw_fd(), number as _, std::ptr::from_mut(argument)) } {
            0.. => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub fn has_dma(&self) -> bool {
        self.has_dma
    }

    /// How many copies can be in flight.
    pub fn slots(&self) -> usize {
        self.statuses.len()
    }

    /// Lets whoever learns the returned cookie read these bytes.
    pub fn declare(&self, start: usize, len: usize) -> io::Result<u64> {
        let vector = [start as u64, len as u64];
        let mut region = Region {
            vectors: vector.as_ptr() as u64,
            count: 1,
            protection: libc::PROT_READ as u32,
            ..Region::default()
        };
        // SAFETY: the command takes this structure, and reads the vector.
        unsafe { self.command(CREATE_REGION, &mut region) }.map(|()| region.cookie)
    }

    pub fn withdraw(&self, mut cookie: u64) {
        // SAFETY: the command takes a cookie. If it fails, the region goes with the descriptor.
        let _ = unsafe { self.command(DESTROY_REGION, &mut cookie) };
    }

    /// Copies the first `len` bytes of a region, which must have that many. `None` while that goes on in the background.
    ///
    /// # Safety
    /// `to` must be writable for `len` bytes until there is a result.
    pub unsafe fn read(&self, to: *mut u8, cookie: u64, len: usize, engine: Engine) -> Option<io::Result<()>> {
        let (flags, slot) = match engine {
            Engine::Cpu => (0, 0),
            Engine::Dma => (FLAG_DMA, 0),
            Engine::Background(slot) => (FLAG_DMA | FLAG_ASYNCHRONOUS_DMA, slot as u32),
        };
        let vector = [to as u64, len as u64];
        let mut copy =
            InlineCopy { vectors: vector.as_ptr() as u64, count: 1, cookie, flags, slot, ..Default::default() };
        // SAFETY: the command takes this structure, and the caller vouches for the vector's bytes.
        let result = unsafe { self.command(INLINE_COPY, &mut copy) };
        match (result.map(|()| verdict(copy.status as u8)), engine) {
            (Err(cause), _) => Some(Err(cause)),
            (Ok(None), Engine::Cpu | Engine::Dma) => Some(Err(io::Error::other("the driver put the copy off"))),
            (Ok(verdict), _) => verdict,
        }
    }

    /// The result of the copy in `slot`, once it has one.
    pub fn result(&self, slot: usize) -> Option<io::Result<()>> {
        verdict(self.statuses[slot].load(Acquire))
    }
}

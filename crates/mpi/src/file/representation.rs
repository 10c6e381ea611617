//! Data representations: the standard's three, and those that a program registers.

use super::Direction;
use crate::abi::{Handle, MAX_DATAREP_STRING, NamedDatatype, present};
use crate::datatype::Definition;
use crate::engine::datatype::Buffer;
use crate::pack::batch::{Batch, Staging};
use crate::pack::external;
use crate::{Result, environment, lock};
use std::ffi::{CStr, c_int};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A handle and a count come in a register each, whatever their width.
type Convert = unsafe extern "C" fn(*const u8, usize, i64, *mut u8, i64, usize) -> c_int;
type Extent = unsafe extern "C" fn(usize, *mut i64, usize) -> c_int;

static REGISTERED: Mutex<Vec<Representation>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
pub struct Representation {
    pub name: &'static CStr,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    Native,
    External32,
    Custom(&'static Custom),
}

struct Custom {
    read: Option<Convert>,
    write: Option<Convert>,
    extent: Extent,
    state: usize,
    /// What `extent` has said of each scalar, or zero.
    sizes: [AtomicUsize; NamedDatatype::ALL.len()],
}

/// A call's buffer, as the program described it.
pub struct Data {
    pub start: *const u8,
    pub count: usize,
    pub handle: Handle,
    pub datatype: Arc<Definition>,
    pub buffer: Buffer,
}

const PREDEFINED: [Representation; 3] = [
    Representation::NATIVE,
    Representation { name: c"internal", form: Form::Native },
    Representation { name: c"external32", form: Form::External32 },
];

fn find(registered: &[Representation], name: &CStr) -> Option<Representation> {
    // MPICH takes its own in capitals too.
    let predefined = PREDEFINED.iter().find(|known| known.name.to_bytes().eq_ignore_ascii_case(name.to_bytes()));
    predefined.or_else(|| registered.iter().find(|known| known.name == name)).copied()
}

/// # Safety
/// The functions must be null, or of the types that `MPI_Register_datarep` or its `_c` form takes.
pub unsafe fn register(name: &CStr, conversions: [*mut u8; 2], extent: *mut u8, state: *mut u8) -> Result<()> {
    environment::running().and(present(extent, "dtype_file_extent_fn"))?;
    if !(1..MAX_DATAREP_STRING.get() as usize).contains(&name.count_bytes()) {
        return Err(error!(ERR_ARG, "datarep is empty, or longer than MPI_MAX_DATAREP_STRING allows"));
    }
    let mut registered = lock(&REGISTERED);
    if find(&registered, name).is_some() {
        return Err(error!(ERR_DUP_DATAREP, "datarep {name:?} exists already"));
    }
    // SAFETY: as the caller promises.
    let ([read, write], extent) =
        unsafe { (transmute::<[*mut u8; 2], [Option<Convert>; 2]>(conversions), transmute::<*mut u8, Extent>(extent)) };
    let custom = Custom { read, write, extent, state: state as usize, sizes: [const { AtomicUsize::new(0) }; _] };
    // The standard has no call that takes one back.
    registered.push(Representation { name: Box::leak(name.into()), form: Form::Custom(Box::leak(custom.into())) });
    Ok(())
}

impl Custom {
    fn size_of(&self, scalar: NamedDatatype) -> Result<usize> {
        let known = &self.sizes[scalar as usize];
        if known.load(Relaxed) == 0 {
            let mut size = 0;
            // SAFETY: the program vouches for its function.
            let code = unsafe { (self.extent)(scalar.handle().word(), &mut size, self.state) };
            if code != 0 || !(1..=c_int::MAX.into()).contains(&size) {
                let name = scalar.name();
                return Err(error!(
                    ERR_CONVERSION,
                    "dtype_file_extent_fn returned {code} and extent {size} for {name}"
                ));
            }
            known.store(size as usize, Relaxed);
        }
        Ok(known.load(Relaxed))
    }

    fn conversion(&self, direction: Direction) -> Option<Convert> {
        if direction == Direction::Read { self.read } else { self.write }
    }
}

impl Representation {
    pub const NATIVE: Self = Self { name: c"native", form: Form::Native };

    pub fn called(name: Option<&CStr>) -> Result<Self> {
        let name = name.ok_or_else(|| error!(ERR_ARG, "datarep is a null pointer"))?;
        find(&lock(&REGISTERED), name).ok_or_else(|| error!(ERR_UNSUPPORTED_DATAREP, "datarep {name:?} is not known"))
    }

    /// The same on all ranks that use this one.
    pub fn fingerprint(self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self.name)
    }

    pub fn size_of(self, scalar: NamedDatatype) -> Result<usize> {
        match self.form {
            Form::Native => Ok(scalar.class().size()),
            Form::External32 => external::size_of(scalar),
            Form::Custom(custom) => custom.size_of(scalar),
        }
    }

    /// Where a datatype's bytes lie in a file.
    pub fn stored(self, datatype: &Arc<Definition>) -> Result<Arc<Definition>> {
        match self.form {
            Form::Native => Ok(datatype.clone()),
            _ => datatype.stored(&|scalar| self.size_of(scalar)),
        }
    }

    /// Whether the bytes in the file are other than those in memory.
    pub fn converts(self, direction: Direction) -> bool {
        match self.form {
            Form::Native => false,
            Form::External32 => true,
            Form::Custom(custom) => custom.conversion(direction).is_some(),
        }
    }

    /// The bytes that `data` takes in a file.
    pub fn len(self, data: &Data, direction: Direction) -> Result<usize> {
        let size = match self.form {
            Form::Native => return Ok(data.buffer.len),
            Form::External32 => data.datatype.external_size(),
            Form::Custom(_) => self.stored(&data.datatype)?.size(),
        };
        if !self.converts(direction) && size != data.datatype.size() {
            return Err(error!(ERR_CONVERSION, "datatype has another size in {:?}, which does not convert", self.name));
        }
        size.checked_mul(data.count).ok_or_else(|| error!(ERR_COUNT, "count is too large: {}", data.count))
    }

    /// Converts a batch of `data` from or to `stored`.
    ///
    /// # Safety
    /// The program must vouch for the buffer.
    pub unsafe fn convert(
        self,
        direction: Direction,
        data: &Data,
        batch: &Batch,
        stored: &mut [u8],
        staging: &mut Staging,
    ) -> Result<()> {
        // SAFETY: the program vouches for its buffer and its function, and a batch's count fits an `int`.
        unsafe {
            let Form::Custom(custom) = self.form else {
                if direction == Direction::Read {
                    return external::decode(batch, stored, &data.buffer, staging);
                }
                external::encode(batch, &data.buffer, stored, staging);
                return Ok(());
            };
            let (count, position) = (batch.scalars.len() as i64, batch.scalars.start as i64);
            let call = |call: Convert| {
                call(data.start, data.handle.word(), count, stored.as_mut_ptr(), position, custom.state)
            };
            match custom.conversion(direction).filter(|_| count > 0).map_or(0, call) {
                0 => Ok(()),
                code => Err(error!(ERR_CONVERSION, "the conversion function of {:?} returned {code}", self.name)),
            }
        }
    }
}

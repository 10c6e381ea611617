//! Error codes: their classes and their texts.
//!
//! One of our codes is a class with a serial number above it, by which its message is found while that is recent.
//! The program's own classes and codes follow `MPI_ERR_LASTCODE`.

use crate::abi::{self, Constant, ERR_LASTCODE, MAX_ERROR_STRING};
use crate::{Error, Result, lock};
use std::collections::{BTreeMap, VecDeque};
use std::ffi::{CStr, c_int};
use std::sync::Mutex;

/// Where a serial number starts. MPICH's binding libraries take the class from the bits below.
const SERIAL: c_int = 1 << 7;
/// Above the standard ABI's classes for tools.
const FIRST_CODE: c_int = 8 * SERIAL;
/// Fewer than the serial numbers below the standard ABI's last code.
const REMEMBERED: usize = 100;

/// Our latest codes and their messages, newest first.
static RECENT: Mutex<VecDeque<(c_int, String)>> = Mutex::new(VecDeque::new());
static ADDED: Mutex<BTreeMap<c_int, Added>> = Mutex::new(BTreeMap::new());

struct Added {
    /// For a class, itself.
    class: c_int,
    text: Option<Vec<u8>>,
}

macro_rules! classes {
    ($($class:ident: $text:literal,)+) => {
        const CLASSES: &[(Constant<c_int>, &str)] = &[$((abi::$class, $text)),+];
    };
}

classes! {
    SUCCESS: "no error",
    ERR_ABI: "the binary interface cannot be changed so",
    ERR_ACCESS: "permission is denied",
    ERR_AMODE: "a file's access mode is wrong",
    ERR_ARG: "an argument is wrong",
    ERR_ASSERT: "an assertion is wrong",
    ERR_BAD_FILE: "a file's name is wrong",
    ERR_BASE: "a base address is wrong",
    ERR_BUFFER: "a buffer is wrong",
    ERR_COMM: "a communicator is wrong",
    ERR_CONVERSION: "a conversion function failed",
    ERR_COUNT: "a count is wrong",
    ERR_DIMS: "a dimension is wrong",
    ERR_DISP: "a displacement is wrong",
    ERR_DUP_DATAREP: "the data representation exists already",
    ERR_ERRHANDLER: "an error handler is wrong",
    ERR_FILE: "a file handle is wrong",
    ERR_FILE_EXISTS: "the file exists",
    ERR_FILE_IN_USE: "the file is in use",
    ERR_GROUP: "a group is wrong",
    ERR_INFO: "an info object is wrong",
    ERR_INFO_KEY: "an info key is wrong",
    ERR_INFO_NOKEY: "the info object has no such key",
    ERR_INFO_VALUE: "an info value is wrong",
    ERR_INTERN: "the library failed",
    ERR_IN_STATUS: "the statuses hold the errors",
    ERR_IO: "input or output failed",
    ERR_KEYVAL: "an attribute key is wrong",
    ERR_LASTCODE: "the last error code",
    ERR_LOCKTYPE: "a lock type is wrong",
    ERR_NAME: "no service has that name",
    ERR_NOT_SAME: "the ranks disagree on a collective call",
    ERR_NO_MEM: "there is not enough memory",
    ERR_NO_SPACE: "there is not enough space",
    ERR_NO_SUCH_FILE: "the file does not exist",
    ERR_OP: "an operation is wrong",
    ERR_OTHER: "an error of no other class",
    ERR_PENDING: "the request is still pending",
    ERR_PORT: "a port's name is wrong",
    ERR_PROC_ABORTED: "a process has ended early",
    ERR_QUOTA: "a quota is used up",
    ERR_RANK: "a rank is wrong",
    ERR_READ_ONLY: "the file is read-only",
    ERR_REQUEST: "a request is wrong",
    ERR_RMA_ATTACH: "the memory cannot be attached",
    ERR_RMA_CONFLICT: "accesses to a window conflict",
    ERR_RMA_FLAVOR: "the window is of the wrong kind",
    ERR_RMA_RANGE: "the target lies outside the window",
    ERR_RMA_SHARED: "the memory cannot be shared",
    ERR_RMA_SYNC: "a window is wrongly synchronized",
    ERR_ROOT: "a root is wrong",
    ERR_SERVICE: "a service's name is wrong",
    ERR_SESSION: "a session is wrong",
    ERR_SIZE: "a size is wrong",
    ERR_SPAWN: "processes cannot be started",
    ERR_TAG: "a tag is wrong",
    ERR_TOPOLOGY: "a topology is wrong",
    ERR_TRUNCATE: "a message was truncated",
    ERR_TYPE: "a datatype is wrong",
    ERR_UNKNOWN: "an unknown error",
    ERR_UNSUPPORTED_DATAREP: "the data representation is not supported",
    ERR_UNSUPPORTED_OPERATION: "the operation is not supported",
    ERR_VALUE_TOO_LARGE: "a value is too large to store",
    ERR_WIN: "a window is wrong",
    T_ERR_CANNOT_INIT: "the tool interface cannot start",
    T_ERR_CVAR_SET_NEVER: "the variable cannot be set any more",
    T_ERR_CVAR_SET_NOT_NOW: "the variable cannot be set now",
    T_ERR_INVALID: "the tool interface is misused",
    T_ERR_INVALID_HANDLE: "a tool's handle is wrong",
    T_ERR_INVALID_INDEX: "a tool's index is wrong",
    T_ERR_INVALID_ITEM: "a tool's item is wrong",
    T_ERR_INVALID_NAME: "no variable or category has that name",
    T_ERR_INVALID_SESSION: "a tool's session is wrong",
    T_ERR_MEMORY: "there is not enough memory for the tool",
    T_ERR_NOT_ACCESSIBLE: "the tool cannot reach that now",
    T_ERR_NOT_INITIALIZED: "the tool interface has not been started",
    T_ERR_NOT_SUPPORTED: "the tool interface does not support that",
    T_ERR_OUT_OF_HANDLES: "the tool has too many handles",
    T_ERR_OUT_OF_SESSIONS: "the tool has too many sessions",
    T_ERR_PVAR_NO_ATOMIC: "the variable cannot be read and reset at once",
    T_ERR_PVAR_NO_STARTSTOP: "the variable cannot be started or stopped",
    T_ERR_PVAR_NO_WRITE: "the variable cannot be written",
}

/// Makes a code for an error of this class.
pub fn record(class: c_int, message: String) -> c_int {
    let mut recent = lock(&RECENT);
    let next = recent.front().map(|(code, _)| code - code % SERIAL + SERIAL);
    let code = next.filter(|&next| next < ERR_LASTCODE.get()).unwrap_or(FIRST_CODE) + class;
    recent.truncate(REMEMBERED - 1);
    recent.push_front((code, message));
    code
}

/// The class and the general text of a code that is not the program's.
fn predefined(code: c_int) -> Option<(c_int, &'static str)> {
    let class = if (FIRST_CODE..ERR_LASTCODE.get()).contains(&code) { code % SERIAL } else { code };
    CLASSES.iter().find(|(known, _)| known.is(class) && (class != 0 || code == 0)).map(|&(_, text)| (class, text))
}

fn unknown(code: c_int) -> Error {
    error!(ERR_ARG, "errorcode ({code}) is not an error code")
}

pub fn class(code: c_int) -> Result<c_int> {
    let added = || lock(&ADDED).get(&code).map(|added| added.class);
    predefined(code).map(|(class, _)| class).or_else(added).ok_or_else(|| unknown(code))
}

pub fn text(code: c_int) -> Result<Vec<u8>> {
    if let Some((_, message)) = lock(&RECENT).iter().find(|(recent, _)| *recent == code) {
        return Ok(message.clone().into());
    }
    let added = || lock(&ADDED).get(&code).map(|added| added.text.clone().unwrap_or_default());
    predefined(code).map(|(_, text)| text.into()).or_else(added).ok_or_else(|| unknown(code))
}

/// The highest class there is.
pub fn last_class() -> c_int {
    lock(&ADDED).iter().rfind(|(code, added)| added.class == **code).map_or(ERR_LASTCODE.get(), |(code, _)| *code)
}

/// Adds a code to a class, or else a class.
pub fn add(to: Option<c_int>) -> Result<c_int> {
    if let Some(to) = to.filter(|&to| to == 0 || class(to).ok() != Some(to)) {
        return Err(error!(ERR_ARG, "errorclass ({to}) is not an error class"));
    }
    let mut added = lock(&ADDED);
    let code = added.last_key_value().map_or(ERR_LASTCODE.get(), |(code, _)| *code) + 1;
    added.insert(code, Added { class: to.unwrap_or(code), text: None });
    Ok(code)
}

/// Removes one of the program's classes or codes.
pub fn remove(code: c_int, is_class: bool) -> Result<()> {
    let name = if is_class { "errorclass" } else { "errorcode" };
    let mut all = lock(&ADDED);
    match all.get(&code).filter(|added| (added.class == code) == is_class) {
        None => Err(error!(ERR_ARG, "{name} ({code}) is not one that the program added")),
        Some(Added { text: Some(_), .. }) => Err(error!(ERR_OTHER, "{name} ({code}) still has a string")),
        Some(_) if all.iter().any(|(other, added)| added.class == code && *other != code) => {
            Err(error!(ERR_OTHER, "{name} ({code}) still has codes"))
        }
        Some(_) => {
            all.remove(&code);
            Ok(())
        }
    }
}

/// Sets or removes the text of one of the program's classes or codes.
pub fn set_text(code: c_int, text: Option<&CStr>) -> Result<()> {
    let mut all = lock(&ADDED);
    let added =
        all.get_mut(&code).ok_or_else(|| error!(ERR_ARG, "errorcode ({code}) is not one that the program added"))?;
    match text.map(CStr::to_bytes) {
        Some(text) if text.len() > MAX_ERROR_STRING.get() as usize => {
            return Err(error!(ERR_ARG, "string is longer than MPI_MAX_ERROR_STRING"));
        }
        None if added.text.is_none() => return Err(error!(ERR_ARG, "errorcode ({code}) has no string")),
        text => added.text = text.map(Into::into),
    }
    Ok(())
}

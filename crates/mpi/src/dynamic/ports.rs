//! Ports, and the names under which programs publish them.

use super::{in_class, link, link_by_calling, root_of};
use crate::abi::{ERR_PORT, Handle, HandlePlace, MAX_PORT_NAME, TextPlace};
use crate::comm::{Comm, publish};
use crate::engine::config::CONNECT_TIMEOUT;
use crate::engine::meeting::{self, Port, Service};
use crate::group::job;
use crate::info::Info;
use crate::{Result, environment, lock};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_int};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(180);

/// By number.
static PORTS: Mutex<BTreeMap<u64, Arc<Port>>> = Mutex::new(BTreeMap::new());
/// By name, with their ports.
static SERVICES: Mutex<BTreeMap<CString, (CString, Service)>> = Mutex::new(BTreeMap::new());

pub fn open(place: TextPlace) -> Result<()> {
    environment::running()?;
    let port = Port::open().map_err(in_class(ERR_PORT))?;
    place.set(port.name().as_bytes(), MAX_PORT_NAME.get());
    lock(&PORTS).insert(port.number, port.into());
    Ok(())
}

fn number(name: &CStr) -> Result<u64> {
    Port::number_of(name.to_bytes()).ok_or_else(|| error!(ERR_PORT, "port_name {name:?} is not from MPI_Open_port"))
}

fn own(name: &CStr) -> Result<Arc<Port>> {
    let port = lock(&PORTS).get(&number(name)?).cloned();
    port.ok_or_else(|| error!(ERR_PORT, "port_name {name:?} is not a port that this process has open"))
}

pub fn close(name: &CStr) -> Result<()> {
    own(name).map(|port| _ = lock(&PORTS).remove(&port.number))
}

/// As MPI ends.
pub fn close_all() {
    lock(&SERVICES).clear();
    lock(&PORTS).clear();
}

/// An argument that counts only at the root.
fn given(name: Option<&CStr>) -> Result<&CStr> {
    name.ok_or_else(|| error!(ERR_ARG, "port_name is a null pointer"))
}

pub fn accept(name: Option<&CStr>, root: c_int, comm: &Comm, place: HandlePlace) -> Result<()> {
    let circles = link(comm, root_of(comm, root)?, ERR_PORT, |ours| {
        let port = own(given(name)?)?;
        let is_open = || match lock(&PORTS).contains_key(&port.number) {
            true => Ok(()),
            false => Err(crate::engine::error!(State, "another thread has closed the port")),
        };
        port.accept(ours, is_open).map_err(in_class(ERR_PORT))
    })?;
    publish(Some(circles), comm.offspring(None), place)
}

fn timeout(info: Handle) -> Result<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    match Info::optional(info, "info")?.and_then(|info| info.value("timeout")) {
        Some(text) => seconds(&String::from_utf8_lossy(&text))
            .ok_or_else(|| error!(ERR_INFO_VALUE, "the timeout in info is not a number of seconds")),
        None => Ok(CONNECT_TIMEOUT.parse("a number of seconds", seconds)?.unwrap_or(DEFAULT_TIMEOUT)),
    }
}

pub fn connect(name: Option<&CStr>, info: Handle, root: c_int, comm: &Comm, place: HandlePlace) -> Result<()> {
    let circles =
        link_by_calling(comm, root_of(comm, root)?, ERR_PORT, || Ok((number(given(name)?)?, timeout(info)?)))?;
    publish(Some(circles), comm.offspring(None), place)
}

pub fn publish_name(service: &CStr, port: &CStr) -> Result<()> {
    environment::running()?;
    if port.count_bytes() >= MAX_PORT_NAME.get() as usize {
        return Err(error!(ERR_PORT, "port_name is longer than MPI_MAX_PORT_NAME"));
    }
    let published = Service::publish(job(), service.to_bytes(), port.to_bytes());
    let published = published.map_err(|error| error!(ERR_SERVICE, "service_name {service:?}: {error}"))?;
    lock(&SERVICES).insert(service.into(), (port.into(), published));
    Ok(())
}

pub fn unpublish_name(service: &CStr, port: &CStr) -> Result<()> {
    let mut services = lock(&SERVICES);
    if services.get(service).is_none_or(|(published, _)| **published != *port) {
        return Err(error!(ERR_SERVICE, "this process has not published {port:?} as service_name {service:?}"));
    }
    services.remove(service);
    Ok(())
}

pub fn look_up(service: &CStr, place: TextPlace) -> Result<()> {
    environment::running()?;
    let port = meeting::look_up(job(), service.to_bytes());
    place.set(&port.ok_or_else(|| error!(ERR_NAME, "service_name {service:?} is not published"))?, MAX_PORT_NAME.get());
    Ok(())
}

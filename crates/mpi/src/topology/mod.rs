//! Topologies. They never reorder ranks: on one host, no order is better than another.

pub mod cartesian;
pub mod dimensions;
pub mod distributed;
pub mod graph;

pub use distributed::Ends;

use crate::Result;
use crate::abi::{self, HandlePlace};
use crate::comm::{self, Comm};
use std::ffi::c_int;
use std::sync::Arc;

/// A topology as one rank sees it.
pub struct Topology {
    shape: Shape,
    /// In the order of a neighbourhood collective's blocks. `None` is `MPI_PROC_NULL`.
    pub sources: Vec<Option<usize>>,
    pub destinations: Vec<Option<usize>>,
}

enum Shape {
    Cartesian(cartesian::Grid),
    Graph(graph::Graph),
    /// The weights of the sources and of the destinations, if it has any.
    Distributed(Option<[Vec<c_int>; 2]>),
}

impl Topology {
    /// For a topology whose edges go both ways.
    fn symmetric(shape: Shape, neighbours: Vec<Option<usize>>) -> Self {
        Self { shape, sources: neighbours.clone(), destinations: neighbours }
    }

    /// If so, neighbours come in pairs: for each dimension the one below, then the one above. Both may be the same
    /// rank, and what is sent to one's neighbour below arrives as from its neighbour above.
    pub fn is_cartesian(&self) -> bool {
        matches!(self.shape, Shape::Cartesian(_))
    }
}

impl Comm {
    pub fn neighbours(&self) -> Result<&Arc<Topology>> {
        self.extras.topology.as_ref().ok_or_else(|| error!(ERR_TOPOLOGY, "comm has no topology"))
    }
}

/// `MPI_Topo_test`.
pub fn kind(comm: &Comm) -> c_int {
    let kind = comm.extras.topology.as_ref().map_or(abi::UNDEFINED, |topology| match topology.shape {
        Shape::Cartesian(_) => abi::CART,
        Shape::Graph(_) => abi::GRAPH,
        Shape::Distributed(_) => abi::DIST_GRAPH,
    });
    kind.get()
}

/// This rank's number in a topology of `size` ranks, if it is one of them.
fn map(comm: &Comm, size: usize) -> Result<Option<usize>> {
    if size > comm.intra()?.size() {
        return Err(error!(ERR_ARG, "the topology has {size} ranks, and the communicator only {}", comm.size()));
    }
    Ok(Some(comm.rank()).filter(|&rank| rank < size))
}

/// Makes a communicator for each colour, whose ranks keep their order. `topology` gets the new rank.
fn create(
    comm: &Comm,
    color: Option<usize>,
    place: HandlePlace,
    topology: impl FnOnce(usize) -> Topology,
) -> Result<()> {
    let circles = comm::split::circles(comm, color.map(|color| color as c_int), 0)?;
    let mut extras = comm.offspring(None);
    extras.topology = circles.as_ref().map(|circles| topology(circles.rank()).into());
    comm::publish(circles, extras, place)
}

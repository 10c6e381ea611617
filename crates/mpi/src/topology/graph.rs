//! Graph topologies, of which every rank knows the whole.

use super::{Shape, Topology};
use crate::abi::{Array, HandlePlace};
use crate::comm::Comm;
use crate::{Result, natural};
use std::ffi::c_int;

pub struct Graph {
    /// Where each node's edges end.
    pub index: Vec<c_int>,
    pub edges: Vec<c_int>,
}

impl Graph {
    fn new(nnodes: c_int, index: Array<c_int>, edges: Array<c_int>) -> Result<Self> {
        let index = index.read(natural(nnodes, "nnodes")?)?;
        if ![0].iter().chain(index).is_sorted() {
            return Err(error!(ERR_ARG, "index must not be negative, and must not fall"));
        }
        let edges = edges.read(index.last().map_or(0, |&end| end as usize))?;
        if let Some(node) = edges.iter().find(|node| !(0..nnodes).contains(node)) {
            return Err(error!(ERR_ARG, "edges holds {node}, and the graph has {nnodes} nodes"));
        }
        Ok(Self { index: index.into(), edges: edges.into() })
    }

    pub fn of(comm: &Comm) -> Result<&Self> {
        match &comm.neighbours()?.shape {
            Shape::Graph(graph) => Ok(graph),
            _ => Err(error!(ERR_TOPOLOGY, "comm's topology is not a graph")),
        }
    }

    fn edges_of(&self, node: usize) -> &[c_int] {
        &self.edges[self.index[..node].last().map_or(0, |&start| start as usize)..self.index[node] as usize]
    }

    pub fn neighbours(&self, rank: c_int) -> Result<&[c_int]> {
        if rank as usize >= self.index.len() {
            return Err(error!(ERR_RANK, "rank is {rank}, and comm has {} ranks", self.index.len()));
        }
        Ok(self.edges_of(rank as usize))
    }
}

/// Stores as many values as the argument called `name` gives room for.
pub fn write_some(array: Array<c_int>, values: &[c_int], room: c_int, name: &str) -> Result<()> {
    array.write(values.iter().copied().take(natural(room, name)?))
}

pub fn map(comm: &Comm, nnodes: c_int, index: Array<c_int>, edges: Array<c_int>) -> Result<Option<usize>> {
    super::map(comm, Graph::new(nnodes, index, edges)?.index.len())
}

pub fn create(comm: &Comm, nnodes: c_int, index: Array<c_int>, edges: Array<c_int>, place: HandlePlace) -> Result<()> {
    let graph = Graph::new(nnodes, index, edges)?;
    super::create(comm, super::map(comm, graph.index.len())?.and(Some(0)), place, |rank| {
        let neighbours = graph.edges_of(rank).iter().map(|&node| Some(node as usize)).collect();
        Topology::symmetric(Shape::Graph(graph), neighbours)
    })
}

pub fn get(comm: &Comm, maxindex: c_int, maxedges: c_int, index: Array<c_int>, edges: Array<c_int>) -> Result<()> {
    let graph = Graph::of(comm)?;
    write_some(index, &graph.index, maxindex, "maxindex")?;
    write_some(edges, &graph.edges, maxedges, "maxedges")
}

//! Distributed graph topologies, in which a rank knows only its own edges.

use super::graph::write_some;
use super::{Shape, Topology};
use crate::abi::{Array, HandlePlace, PROC_NULL, Place, UNWEIGHTED, WEIGHTS_EMPTY};
use crate::comm::{Comm, talk};
use crate::{Result, natural};
use std::ffi::c_int;

/// Ranks at the far ends of some edges, and those edges' weights.
#[derive(Clone, Copy)]
pub struct Ends(pub Array<c_int>, pub Array<c_int>);

/// The rank at an edge's far end, and its weight.
type End = (c_int, c_int);

fn read_ranks<'a>(comm: &Comm, ranks: Array<c_int>, count: usize) -> Result<&'a [c_int]> {
    let values = ranks.read(count)?;
    match values.iter().find(|&&rank| rank as usize >= comm.size() && !PROC_NULL.is(rank)) {
        Some(rank) => Err(error!(ERR_RANK, "{} holds {rank}, and comm_old has {} ranks", ranks.name(), comm.size())),
        None => Ok(values),
    }
}

impl Ends {
    fn is_weighted(self) -> bool {
        !UNWEIGHTED.is_at(self.1.address())
    }

    fn read(self, comm: &Comm, count: usize) -> Result<Vec<End>> {
        let (ranks, name) = (read_ranks(comm, self.0, count)?.iter().copied(), self.1.name());
        if !self.is_weighted() {
            return Ok(ranks.map(|rank| (rank, 1)).collect());
        }
        if count > 0 && WEIGHTS_EMPTY.is_at(self.1.address()) {
            return Err(error!(ERR_ARG, "{name} is MPI_WEIGHTS_EMPTY, and there are {count} edges"));
        }
        ranks.zip(self.1.read(count)?).map(|(rank, &weight)| natural(weight, name).and(Ok((rank, weight)))).collect()
    }

    fn write(self, ranks: &[Option<usize>], weights: Option<&Vec<c_int>>, room: c_int, name: &str) -> Result<()> {
        let ranks: Vec<_> = ranks.iter().map(|rank| rank.map_or(PROC_NULL.get(), |rank| rank as c_int)).collect();
        write_some(self.0, &ranks, room, name)?;
        let is_wanted = self.is_weighted() && !WEIGHTS_EMPTY.is_at(self.1.address());
        weights.filter(|_| is_wanted).map_or(Ok(()), |weights| write_some(self.1, weights, room, name))
    }
}

/// `ends` are those of the edges that arrive, and of those that leave.
fn publish(comm: &Comm, ends: [Vec<End>; 2], is_weighted: bool, place: HandlePlace) -> Result<()> {
    let [sources, destinations] = ends.each_ref().map(|ends| ends.iter().map(|end| end.0.try_into().ok()).collect());
    let weights = is_weighted.then(|| ends.map(|ends| ends.iter().map(|end| end.1).collect()));
    super::create(comm, Some(0), place, |_| Topology { shape: Shape::Distributed(weights), sources, destinations })
}

pub fn create_adjacent(comm: &Comm, degrees: [c_int; 2], [from, to]: [Ends; 2], place: HandlePlace) -> Result<()> {
    let arriving = from.read(comm.intra()?, natural(degrees[0], "indegree")?)?;
    let leaving = to.read(comm, natural(degrees[1], "outdegree")?)?;
    publish(comm, [arriving, leaving], from.is_weighted() && to.is_weighted(), place)
}

/// Any rank may name any edges.
pub fn create(
    comm: &Comm,
    n: c_int,
    sources: Array<c_int>,
    degrees: Array<c_int>,
    to: Ends,
    place: HandlePlace,
) -> Result<()> {
    let mut starts = Vec::new();
    let sources = read_ranks(comm.intra()?, sources, natural(n, "n")?)?;
    for (&source, &degree) in sources.iter().zip(degrees.read(sources.len())?) {
        starts.extend(std::iter::repeat_n(source, natural(degree, "an element of degrees")?));
    }
    let named: Vec<_> =
        to.read(comm, starts.len())?.iter().zip(starts).map(|(end, start)| [start, end.0, end.1]).collect();
    let (me, mut ends) = (comm.rank() as c_int, [Vec::new(), Vec::new()]);
    // One rank's edges at a time, so that nobody holds the whole graph.
    for (root, count) in
        talk::gather(&comm.circle, named.len())?.into_iter().enumerate().filter(|(_, count)| *count > 0)
    {
        let mut edges = if root == comm.rank() { named.clone() } else { vec![[0; 3]; count] };
        talk::broadcast(&comm.circle, root, &mut edges)?;
        for [from, to, weight] in edges {
            ends[0].extend((to == me).then_some((from, weight)));
            ends[1].extend((from == me).then_some((to, weight)));
        }
    }
    publish(comm, ends, to.is_weighted(), place)
}

fn of(comm: &Comm) -> Result<(&Topology, Option<&[Vec<c_int>; 2]>)> {
    let topology = comm.neighbours()?;
    match &topology.shape {
        Shape::Distributed(weights) => Ok((topology, weights.as_ref())),
        _ => Err(error!(ERR_TOPOLOGY, "comm's topology is not a distributed graph")),
    }
}

pub fn count(comm: &Comm, indegree: Place<c_int>, outdegree: Place<c_int>, weighted: Place<c_int>) -> Result<()> {
    let (topology, weights) = of(comm)?;
    indegree.set(topology.sources.len() as c_int);
    outdegree.set(topology.destinations.len() as c_int);
    weighted.set(weights.is_some().into());
    Ok(())
}

pub fn get(comm: &Comm, room: [c_int; 2], [from, to]: [Ends; 2]) -> Result<()> {
    let (topology, weights) = of(comm)?;
    from.write(&topology.sources, weights.map(|weights| &weights[0]), room[0], "maxindegree")?;
    to.write(&topology.destinations, weights.map(|weights| &weights[1]), room[1], "maxoutdegree")
}

//! Cartesian topologies.

use super::{Shape, Topology};
use crate::abi::{Array, COMM_NULL, HandlePlace, PROC_NULL, Place};
use crate::comm::Comm;
use crate::{Result, natural};
use std::ffi::c_int;

#[derive(Clone, Copy)]
struct Axis {
    length: usize,
    is_periodic: bool,
}

impl Axis {
    /// Brings a coordinate into range, if that can be done.
    fn wrap(self, coordinate: i64) -> Option<usize> {
        let wrapped = coordinate.rem_euclid(self.length as i64);
        (self.is_periodic || wrapped == coordinate).then_some(wrapped as usize)
    }
}

/// Ranks count fastest along the last axis.
pub struct Grid(Vec<Axis>);

impl Grid {
    fn new(ndims: c_int, dims: Array<c_int>, periods: Array<c_int>) -> Result<Self> {
        let count = super::dimensions::count(ndims)?;
        let axis = |(&length, &period): (&c_int, &c_int)| match length {
            // As in MPICH, a grid may be empty. It then has no rank to look at it.
            0.. => Ok(Axis { length: length as usize, is_periodic: period != 0 }),
            _ => Err(error!(ERR_DIMS, "dims holds {length}, which is negative")),
        };
        dims.read(count)?.iter().zip(periods.read(count)?).map(axis).collect::<Result<_>>().map(Self)
    }

    pub fn of(comm: &Comm) -> Result<&Self> {
        match &comm.neighbours()?.shape {
            Shape::Cartesian(grid) => Ok(grid),
            _ => Err(error!(ERR_TOPOLOGY, "comm's topology is not Cartesian")),
        }
    }

    pub fn dimensions(&self) -> usize {
        self.0.len()
    }

    /// How many ranks one step along the axis before `first` passes.
    fn span(&self, first: usize) -> usize {
        self.0[first..].iter().fold(1, |span, axis| span.saturating_mul(axis.length))
    }

    fn coordinate(&self, rank: usize, axis: usize) -> usize {
        rank / self.span(axis + 1) % self.0[axis].length
    }

    fn shifted(&self, rank: usize, axis: usize, steps: i64) -> Option<usize> {
        let (from, span) = (self.coordinate(rank, axis), self.span(axis + 1));
        self.0[axis].wrap(from as i64 + steps).map(|to| rank - from * span + to * span)
    }

    fn seen_from(self, rank: usize) -> Topology {
        let pairs = (0..self.dimensions()).flat_map(|axis| [-1, 1].map(|step| self.shifted(rank, axis, step)));
        let neighbours = pairs.collect();
        Topology::symmetric(Shape::Cartesian(self), neighbours)
    }

    pub fn rank(&self, coords: Array<c_int>) -> Result<usize> {
        coords.read(self.dimensions())?.iter().zip(&self.0).try_fold(0, |rank, (&coordinate, axis)| {
            let outside = || error!(ERR_ARG, "coords holds {coordinate} for a dimension of {}", axis.length);
            Ok(rank * axis.length + axis.wrap(coordinate.into()).ok_or_else(outside)?)
        })
    }

    pub fn coordinates(&self, rank: c_int, maxdims: c_int, coords: Array<c_int>) -> Result<()> {
        if rank as usize >= self.span(0) {
            return Err(error!(ERR_RANK, "rank is {rank}, and comm has {} ranks", self.span(0)));
        }
        if natural(maxdims, "maxdims")? < self.dimensions() {
            return Err(error!(ERR_ARG, "maxdims is {maxdims}, and comm has {} dimensions", self.dimensions()));
        }
        coords.write((0..self.dimensions()).map(|axis| self.coordinate(rank as usize, axis) as c_int))
    }
}

pub fn map(comm: &Comm, ndims: c_int, dims: Array<c_int>, periods: Array<c_int>) -> Result<Option<usize>> {
    super::map(comm, Grid::new(ndims, dims, periods)?.span(0))
}

pub fn create(comm: &Comm, ndims: c_int, dims: Array<c_int>, periods: Array<c_int>, place: HandlePlace) -> Result<()> {
    // Programs test for that after asking for too large a grid.
    place.set(COMM_NULL.get());
    let grid = Grid::new(ndims, dims, periods)?;
    super::create(comm, super::map(comm, grid.span(0))?.and(Some(0)), place, |rank| grid.seen_from(rank))
}

pub fn sub(comm: &Comm, remain_dims: Array<c_int>, place: HandlePlace) -> Result<()> {
    let grid = Grid::of(comm)?;
    let remains = remain_dims.read(grid.dimensions())?;
    let (kept, dropped): (Vec<_>, Vec<_>) = (0..grid.dimensions()).partition(|&axis| remains[axis] != 0);
    let color = dropped.iter().map(|&axis| grid.coordinate(comm.rank(), axis) * grid.span(axis + 1)).sum();
    let part = Grid(kept.iter().map(|&axis| grid.0[axis]).collect());
    // With no dimension left there is one grid of one rank, as in MPICH.
    let color = Some(color).filter(|&color| color == 0 || !kept.is_empty());
    super::create(comm, color, place, |rank| part.seen_from(rank))
}

pub fn get(comm: &Comm, maxdims: c_int, dims: Array<c_int>, periods: Array<c_int>, coords: Array<c_int>) -> Result<()> {
    let grid = Grid::of(comm)?;
    grid.coordinates(comm.rank() as c_int, maxdims, coords)?;
    dims.write(grid.0.iter().map(|axis| axis.length as c_int))?;
    periods.write(grid.0.iter().map(|axis| axis.is_periodic.into()))
}

pub fn shift(comm: &Comm, direction: c_int, disp: c_int, source: Place<c_int>, dest: Place<c_int>) -> Result<()> {
    let grid = Grid::of(comm)?;
    if direction as usize >= grid.dimensions() {
        return Err(error!(ERR_DIMS, "direction is {direction}, and comm has {} dimensions", grid.dimensions()));
    }
    for (place, steps) in [(source, -i64::from(disp)), (dest, disp.into())] {
        place.set(grid.shifted(comm.rank(), direction as usize, steps).map_or(PROC_NULL.get(), |rank| rank as c_int));
    }
    Ok(())
}

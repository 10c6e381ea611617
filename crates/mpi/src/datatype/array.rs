//! The constructors that take a part of an array of many dimensions.

use super::build::{derive, lengths, old_type};
use super::map::Map;
use super::recipe::Recipe;
use crate::Result;
use crate::abi::*;
use std::ffi::c_int;

/// The dimensions' indices, from the one that varies fastest.
fn dimensions(count: c_int, order: c_int) -> Result<impl ExactSizeIterator<Item = usize>> {
    let count = usize::try_from(count).map_err(|_| error!(ERR_DIMS, "ndims is negative: {count}"))?;
    if !ORDER_C.is(order) && !ORDER_FORTRAN.is(order) {
        return Err(error!(ERR_ARG, "order is {order}, not MPI_ORDER_C or MPI_ORDER_FORTRAN"));
    }
    Ok((0..count).map(move |index| if ORDER_C.is(order) { count - 1 - index } else { index }))
}

/// `select` gets a dimension's index and the map of one step along it, and takes some of those steps.
fn part_of_array(
    element: &Map,
    sizes: &[i64],
    mut dimensions: impl Iterator<Item = usize>,
    select: impl Fn(usize, &Map) -> Option<Map>,
) -> Option<Map> {
    dimensions.try_fold(element.clone(), |step, index| {
        select(index, &step)?.resized(0, step.extent().checked_mul(sizes[index])?)
    })
}

/// `length` steps, from the one numbered `start` on.
fn stretch(step: &Map, start: i64, length: i64) -> Option<Map> {
    step.block(length)?.shifted(start.checked_mul(step.extent())?)
}

pub fn subarray(ndims: c_int, arrays: [Integers; 3], order: c_int, oldtype: Handle, large: bool) -> Result<Handle> {
    let (dimensions, old) = (dimensions(ndims, order)?, old_type(oldtype)?);
    let [sizes, subsizes, starts] = arrays.map(|array| lengths(array, dimensions.len()));
    let (sizes, subsizes, starts) = (sizes?, subsizes?, starts?);
    if let Some(index) = (0..sizes.len()).find(|&index| starts[index] > sizes[index] - subsizes[index]) {
        let (size, subsize, start) = (sizes[index], subsizes[index], starts[index]);
        return Err(error!(
            ERR_ARG,
            "array_of_starts[{index}] ({start}) and array_of_subsizes[{index}] ({subsize}) \
             reach past array_of_sizes[{index}] ({size})"
        ));
    }
    let map = part_of_array(&old.map, &sizes, dimensions, |index, step| stretch(step, starts[index], subsizes[index]));
    let recipe = Recipe::new(COMBINER_SUBARRAY, large).integers(&[ndims]);
    derive(old, map, recipe.counts(&sizes).counts(&subsizes).counts(&starts).integers(&[order]))
}

/// How an array is dealt out to a grid of processes, and which of them the datatype is for.
pub struct Distribution {
    pub size: c_int,
    pub rank: c_int,
    pub kinds: Array<c_int>,
    pub arguments: Array<c_int>,
    pub grid: Array<c_int>,
}

/// One process's part of a dimension. Every kind of distribution is a cyclic one with some length of block.
struct Share {
    size: i64,
    block: i64,
    processes: i64,
    coordinate: i64,
}

impl Share {
    fn block_length(index: usize, size: i64, kind: c_int, argument: c_int, processes: i64) -> Result<i64> {
        let least_to_cover = (size as u64).div_ceil(processes as u64) as i64;
        let (default, least) = match kind {
            _ if DISTRIBUTE_NONE.is(kind) => return Ok(size),
            _ if DISTRIBUTE_BLOCK.is(kind) => (least_to_cover, least_to_cover.max(1)),
            _ if DISTRIBUTE_CYCLIC.is(kind) => (1, 1),
            _ => return Err(error!(ERR_ARG, "array_of_distribs[{index}] is {kind}, which is no distribution")),
        };
        match i64::from(argument) {
            _ if DISTRIBUTE_DFLT_DARG.is(argument) => Ok(default),
            block if block >= least => Ok(block.min(size)),
            _ => Err(error!(ERR_ARG, "array_of_dargs[{index}] is {argument}, but must be at least {least}")),
        }
    }

    fn select(&self, step: &Map) -> Option<Map> {
        let period = self.block.checked_mul(self.processes)?;
        let first = self.block * self.coordinate;
        if first >= self.size {
            return Some(Map::default());
        }
        let earlier_blocks = (self.size - first - 1) / period;
        let last = first + earlier_blocks * period;
        let blocks = |count| stretch(step, first, self.block)?.repeated(count, period.checked_mul(step.extent())?);
        match self.size - last {
            rest if rest >= self.block => blocks(earlier_blocks + 1),
            rest => Map::list([blocks(earlier_blocks), stretch(step, last, rest)]),
        }
    }
}

pub fn distributed_array(
    ndims: c_int,
    sizes: Integers,
    Distribution { size, rank, kinds, arguments, grid }: Distribution,
    order: c_int,
    oldtype: Handle,
    large: bool,
) -> Result<Handle> {
    let (dimensions, old) = (dimensions(ndims, order)?, old_type(oldtype)?);
    let sizes = lengths(sizes, dimensions.len())?;
    let (kinds, arguments, grid) = (kinds.read(sizes.len())?, arguments.read(sizes.len())?, grid.read(sizes.len())?);
    if grid.iter().try_fold(1, |product, &side| side.checked_mul(product).filter(|_| side > 0)) != Some(size) {
        return Err(error!(ERR_ARG, "array_of_psizes is {grid:?}, which is not a grid of size ({size}) processes"));
    }
    if !(0..size).contains(&rank) {
        return Err(error!(ERR_RANK, "rank is {rank}, but size is {size}"));
    }
    // The grid is in C's order, whatever the array's is.
    let mut ranks_per_step = i64::from(size);
    let share = |index: usize| {
        let (size, processes) = (sizes[index], i64::from(grid[index]));
        let block = Share::block_length(index, size, kinds[index], arguments[index], processes)?;
        ranks_per_step /= processes;
        Ok(Share { size, block, processes, coordinate: i64::from(rank) / ranks_per_step % processes })
    };
    let shares = (0..sizes.len()).map(share).collect::<Result<Vec<_>>>()?;
    let map = part_of_array(&old.map, &sizes, dimensions, |index, step| shares[index].select(step));
    let recipe = Recipe::new(COMBINER_DARRAY, large).integers(&[size, rank, ndims]).counts(&sizes);
    derive(old, map, recipe.integers(kinds).integers(arguments).integers(grid).integers(&[order]))
}

//! `MPI_Dims_create`: factors that are as close to each other as they can be.

use crate::Result;
use crate::abi::Array;
use std::ffi::c_int;

pub fn count(ndims: c_int) -> Result<usize> {
    ndims.try_into().map_err(|_| error!(ERR_DIMS, "ndims is {ndims}, and must not be negative"))
}

/// Tries every falling sequence of factors that can still match the best.
struct Search {
    /// Rising, without 1.
    divisors: Vec<u64>,
    count: usize,
    chosen: Vec<u64>,
    /// The gap from the largest factor to the smallest, and the factors without their trailing ones.
    best: (u64, Vec<u64>),
}

impl Search {
    fn extend(&mut self, rest: u64) {
        let left = (self.count - self.chosen.len()) as u32;
        if rest == 1 {
            let gap = self.chosen[0] - if left == 0 { self.chosen[self.count - 1] } else { 1 };
            // Of equal gaps the one with the largest small factors wins, as in MPICH.
            let weight = |factors: &[u64]| (factors.len(), factors.iter().rev().copied().collect::<Vec<_>>());
            if gap < self.best.0 || gap == self.best.0 && weight(&self.chosen) > weight(&self.best.1) {
                self.best = (gap, self.chosen.clone());
            }
            return;
        }
        for index in 0..self.divisors.len() {
            let factor = self.divisors[index];
            let largest = *self.chosen.first().unwrap_or(&factor);
            // To match the best, every factor must be at least this.
            let least = largest.saturating_sub(self.best.0).max(1);
            let is_hopeless = left == 0 || least.saturating_pow(left) > rest;
            if is_hopeless || self.chosen.last().is_some_and(|&last| factor > last) {
                break;
            }
            if rest.is_multiple_of(factor) && factor.saturating_pow(left) >= rest {
                self.chosen.push(factor);
                self.extend(rest / factor);
                self.chosen.pop();
            }
        }
    }
}

/// At most `count` falling factors of `product`, none of them 1.
fn factors(product: u64, count: usize) -> Vec<u64> {
    let small = (1..=product.isqrt()).filter(|&divisor| product.is_multiple_of(divisor));
    let mut divisors: Vec<_> = small.flat_map(|divisor| [divisor, product / divisor]).filter(|&one| one != 1).collect();
    divisors.sort_unstable();
    divisors.dedup();
    let mut search = Search { divisors, count, chosen: Vec::new(), best: (u64::MAX, Vec::new()) };
    if product > 1 {
        search.extend(product);
    }
    search.best.1
}

pub fn create(nnodes: c_int, ndims: c_int, dims: Array<c_int>) -> Result<()> {
    let given = dims.read(count(ndims)?)?.to_vec();
    if nnodes < 1 {
        return Err(error!(ERR_DIMS, "nnodes is {nnodes}, and must be positive"));
    }
    if let Some(length) = given.iter().find(|&&length| length < 0) {
        return Err(error!(ERR_DIMS, "dims holds {length}, and must not be negative"));
    }
    let free = given.iter().filter(|&&length| length == 0).count();
    let fixed = given.iter().fold(1u64, |product, &length| product.saturating_mul(length.max(1) as u64));
    let rest = nnodes as u64 / fixed;
    if rest * fixed != nnodes as u64 || free == 0 && rest != 1 {
        return Err(error!(ERR_DIMS, "dims {given:?} cannot be completed to {nnodes} ranks"));
    }
    let mut factors = factors(rest, free).into_iter();
    dims.write(given.iter().map(|&length| if length == 0 { factors.next().unwrap_or(1) as c_int } else { length }))
}

#[cfg(test)]
mod tests {
    use super::factors;

    #[test]
    fn three_factors_are_as_close_as_trying_all_finds() {
        for product in 1..500u64 {
            let triples = (1..=product).flat_map(|a| (1..=a).map(move |b| [a, b, product / a / b]));
            let valid = triples.filter(|&[a, b, c]| a * b * c == product && c <= b);
            let mut found = factors(product, 3);
            found.resize(3, 1);
            assert_eq!(found, valid.min_by_key(|&[a, _, c]| (a - c, u64::MAX - c)).unwrap());
        }
    }

    #[test]
    fn many_factors_of_a_number_with_many_divisors_are_found() {
        for count in 1..40 {
            assert_eq!(factors(2_095_133_040, count).iter().product::<u64>(), 2_095_133_040);
        }
    }
}

//! Programs that would be undefined behaviour if they compiled. Each line with a comment must give that error.

use rushmem::{Job, Sum, Sym, SymAtomic, Team};

pub fn an_array_outlives_its_job() {
    let mut escaped = None;
    let _ = rushmem::run(2, |job| {
        escaped = job.alloc::<u8>(1).ok(); // E0521
        Ok(())
    });
}

pub fn the_local_slice_escapes<'a>(job: &Job, array: &'a mut Sym<u8>) {
    let mut escaped: &mut [u8] = &mut [];
    job.with_local(array, |local| escaped = local); // E0521
}

pub fn a_put_during_a_borrow(job: &Job, array: &mut Sym<u8>) {
    let _ = job.with_local(array, |_| array.write(0, 0, 1)); // E0502
}

pub fn a_borrow_while_a_thread_puts(job: &Job, array: &mut Sym<u8>) {
    std::thread::scope(|scope| {
        scope.spawn(|| array.write(0, 0, 1));
        job.with_local(array, |_| ()); // E0502
    });
}

pub fn a_second_handle_to_an_array(array: Sym<u8>) {
    let _: Sym<u8> = Clone::clone(&array); // E0277
}

pub fn a_reference_into_memory_that_peers_write(array: &Sym<u8>) {
    let _ = &array[0]; // E0608
}

pub fn elements_for_which_some_bytes_are_invalid(job: &Job) {
    let _ = job.alloc::<bool>(1); // E0277
    let _ = job.alloc::<&u8>(1); // E0277
    let _ = job.alloc::<(u8, u32)>(1); // E0277
    let _ = job.broadcast(0, &mut [String::new()]); // E0277
}

pub fn atomics_that_the_cpu_lacks(job: &Job, floats: &SymAtomic<f64>) {
    let _ = job.alloc_atomic::<u128>(1); // E0277
    let _ = floats.fetch_add(0, 0, 1.0); // E0599
}

pub fn a_plain_copy_into_atomics(job: &Job, words: &mut SymAtomic<u64>) {
    let _ = words.put(0, 0, &[1]); // E0599
    job.with_local(words, |_: &mut [u64]| ()); // E0308
}

pub fn two_threads_in_one_team(team: &Team) {
    std::thread::scope(|scope| drop(scope.spawn(|| team.barrier()))); // E0277
}

pub fn overlapping_buffers(team: &Team, values: &mut [u32]) {
    let _ = team.reduce_into(Sum, &values[..2], &mut values[1..]); // E0502
}

pub fn a_guard_outlives_its_lock(job: &Job) {
    let lock = job.alloc_lock().unwrap();
    let _held = lock.lock();
    drop(lock); // E0505
}

pub struct CodeInsideAReduction;

#[rustfmt::skip]
impl rushmem::Operation<u32> // E0046
    for CodeInsideAReduction {} // E0277

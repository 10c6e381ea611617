//! Programs that would be undefined behaviour if they compiled. Each line with a comment must give that error.

use rushmem::{Job, Selection, Sum, Sym, SymAtomic, Team, scope};
use std::mem::forget;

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

pub fn a_buffer_is_read_after_its_receive_is_forgotten(job: &Job, values: &mut [u8]) {
    let _ = scope(|scope| {
        forget(job.start_receive(scope, 0, 0, values)?);
        Ok(values[0]) // E0503
    });
}

pub fn a_buffer_is_written_after_its_send_is_dropped(job: &Job, values: &mut [u8]) {
    let _ = scope(|scope| {
        job.start_send(scope, 0, 0, values)?;
        values[0] = 1; // E0506
        Ok(())
    });
}

pub fn a_buffer_is_read_during_a_collective(job: &Job, values: &mut [u8]) {
    let _ = scope(|scope| {
        job.start_reduce(scope, Sum, values);
        Ok(values[0]) // E0503
    });
}

pub fn a_buffer_dies_inside_its_scope(job: &Job) {
    let _ = scope(|scope| {
        let values = vec![0u8];
        job.start_send(scope, 0, 0, &values).map(forget) // E0597
    });
}

pub fn a_mapped_buffer_is_freed_while_it_is_sent(job: &Job) {
    let values = job.alloc_buffer::<u8>(1).unwrap();
    let _ = scope(|scope| {
        job.start_send(scope, 0, 0, &values)?; // E0597
        drop(values); // E0505
        Ok(())
    });
}

pub fn a_request_outlives_its_scope(job: &Job) {
    let mut escaped = None;
    let _ = scope(|scope| {
        escaped = Some(job.start_barrier(scope)); // E0521
        Ok(())
    });
}

pub fn a_receive_outlives_the_local_slice(job: &Job, array: &mut Sym<u8>) {
    let _ = scope(|scope| job.with_local(array, |local| job.start_receive(scope, 0, 0, local).map(forget))); // E0521
}

pub fn a_request_is_waited_for_twice(job: &Job, values: &mut [u8]) {
    let _ = scope(|scope| {
        let receive = job.start_receive(scope, 0, 0, values)?;
        receive.wait()?;
        receive.wait().map(drop) // E0382
    });
}

pub fn a_request_moves_to_another_thread(request: rushmem::Request) {
    std::thread::scope(|threads| drop(threads.spawn(|| request.wait()))); // E0277
}

pub fn messages_for_which_some_bytes_are_invalid(job: &Job) {
    let _ = job.receive(0, 0, &mut [true]); // E0277
    let _ = job.send(0, 0, &[(0u8, 0u32)]); // E0277
    let _ = job.alloc_buffer::<char>(1); // E0277
}

pub fn a_selection_of_another_type(job: &Job, selection: &Selection<u64>) {
    let _ = job.send_selected::<u8>(0, 0, &[0], selection); // E0308
}

pub fn a_started_closure_holds_what_belongs_to_its_thread(job: &Job, calls: &std::cell::Cell<u8>) {
    let _ = scope(|scope| {
        job.start_reduce_with(scope, &mut [], |_: u8, _| calls.replace(1)); // E0277
        job.start_scan_with(scope, &mut [], |_: usize, _| job.reduce_value(Sum, 1)); // E0277
        Ok(())
    });
}

pub fn a_started_closure_has_a_destructor(job: &Job, table: Vec<u8>) {
    let _ = scope(|scope| {
        job.start_reduce_with(scope, &mut [], move |_: u8, _| table[0]); // E0277
        Ok(())
    });
}

pub fn what_a_started_closure_borrows_dies_inside_its_scope(job: &Job) {
    let _ = scope(|scope| {
        let table = vec![0u8];
        job.start_reduce_with(scope, &mut [], |_: u8, _| table[0]); // E0373
        Ok(())
    });
}

pub fn a_buffer_is_written_during_a_gather(job: &Job, values: &mut [u8]) {
    let _ = scope(|scope| {
        forget(job.start_gather(scope, values));
        values[0] = 1; // E0506
        Ok(())
    });
}

pub struct CodeInsideAReduction;

#[rustfmt::skip]
impl rushmem::Operation<u32> // E0046
    for CodeInsideAReduction {} // E0277

//! Rust's ways to lay data out and to reach it. probe.h explains the output.
use std::hint::spin_loop;
use std::mem::{size_of_val, ManuallyDrop};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

extern "C" {
    fn trap_page() -> *mut u8;
    fn expect_access(code: extern "C" fn(), name: *const u8);
    fn expect_global(address: *const u8, size: usize, name: *const u8);
    fn wait_to_be_examined();
}

pub struct Stats {
    small: AtomicU32,
    hits: AtomicU64,
}

pub struct Totals {
    sum: u64,
    count: u64,
}

static STATS: Stats = Stats { small: AtomicU32::new(0), hits: AtomicU64::new(0) };
static PAIRS: [(AtomicU64, AtomicU64); 2] =
    [(AtomicU64::new(0), AtomicU64::new(0)), (AtomicU64::new(0), AtomicU64::new(0))];
static TOTALS: Mutex<Totals> = Mutex::new(Totals { sum: 0, count: 0 });
static ONE: AtomicUsize = AtomicUsize::new(0);

#[inline(never)]
#[no_mangle]
pub fn through_arc(stats: &Arc<Stats>) {
    stats.hits.fetch_add(1, Relaxed);
    spin_loop();
}

#[inline(never)]
#[no_mangle]
pub fn through_slice(all: &[Stats], index: usize) {
    all[index].small.fetch_add(1, Relaxed);
}

extern "C" fn arc() {
    through_arc(&ManuallyDrop::new(unsafe { Arc::from_raw(trap_page().add(16).cast()) }));
}

extern "C" fn slice() {
    through_slice(unsafe { std::slice::from_raw_parts(trap_page().cast(), 4) }, ONE.load(Relaxed));
}

fn global<T>(value: &T, name: &str) {
    let name = format!("{}\0", name);
    unsafe { expect_global((value as *const T).cast(), size_of_val(value), name.as_ptr()) }
}

fn main() {
    ONE.store(1, Relaxed);
    global(&STATS.hits, "data::STATS.hits");
    global(&STATS.small, "data::STATS.small");
    global(&PAIRS[1].0, "data::PAIRS[1].0");
    global(&TOTALS.lock().unwrap().sum, "data::TOTALS.sum");
    global(&TOTALS.lock().unwrap().count, "data::TOTALS.count");
    unsafe {
        expect_access(arc, "(data::Stats).hits\0".as_ptr());
        expect_access(slice, "(data::Stats).small\0".as_ptr());
        wait_to_be_examined();
    }
}

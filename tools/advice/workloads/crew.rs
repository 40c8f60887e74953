//! One thread works on two fields, and the other only reads a third.
// Fix: split-struct, a gap of `[u64; 16]` before `
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::{env, thread, time::Duration};

#[repr(align(64))]
struct Crew {
    done: AtomicU64,
    failed: AtomicU64,
    epoch: AtomicU32,
    names: Vec<&'static str>,
}

#[inline(never)]
fn work(crew: &Crew) {
    crew.done.fetch_add(1, Relaxed);
    crew.failed.fetch_add(1, Relaxed);
}

#[inline(never)]
fn watch(crew: &Crew) {
    assert!(crew.epoch.load(Relaxed) == 1, "{:?}", crew.names);
}

fn main() {
    let crew: &'static Crew =
        Box::leak(Box::new(Crew { done: 0.into(), failed: 0.into(), epoch: 1.into(), names: vec![] }));
    thread::spawn(move || loop { work(crew) });
    thread::spawn(move || loop { watch(crew) });
    thread::sleep(Duration::from_secs_f64(env::args().nth(1).unwrap().parse().unwrap()));
}

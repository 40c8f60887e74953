//! Readers of a library's lock, which keeps its own word beside the data.
// Fix: align-payload, `RwLock<Padded<T>>`
use std::sync::RwLock;
use std::{env, ptr, thread, time::Duration};

#[repr(align(64))]
struct Settings {
    limits: RwLock<(u64, u64)>,
}

#[inline(never)]
fn mix(pair: &(u64, u64)) {
    let mut mixed = 1u64;
    for _ in 0..40 {
        mixed = mixed.wrapping_mul(mixed | 3) ^ unsafe { ptr::read_volatile(&pair.1) };
    }
    assert!(mixed != 2);
}

#[inline(never)]
fn consult(settings: &Settings) {
    mix(&settings.limits.read().unwrap());
}

fn main() {
    let settings: &'static Settings = Box::leak(Box::new(Settings { limits: RwLock::new((1, 2)) }));
    for _ in 0..2 {
        thread::spawn(move || loop { consult(settings) });
    }
    thread::sleep(Duration::from_secs_f64(env::args().nth(1).unwrap().parse().unwrap()));
}

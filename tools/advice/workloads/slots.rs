//! A struct for each thread, in a static array.
// Fix: pad-struct
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{env, thread, time::Duration};

struct Slot {
    done: AtomicU64,
}

#[repr(align(64))]
struct Board([Slot; 2]);

static BOARD: Board = Board([Slot { done: AtomicU64::new(0) }, Slot { done: AtomicU64::new(0) }]);

fn main() {
    for slot in &BOARD.0 {
        thread::spawn(move || loop {
            slot.done.fetch_add(1, Relaxed);
        });
    }
    thread::sleep(Duration::from_secs_f64(env::args().nth(1).unwrap().parse().unwrap()));
}

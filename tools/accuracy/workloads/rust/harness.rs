//! The harness of the Rust workloads. `--cfg fixed` builds the twin.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, mem, process, ptr, thread};

/// The cure for false sharing: in the twin, what follows starts a line.
#[derive(Default)]
#[cfg_attr(fixed, repr(align(64)))]
pub struct Gap;

/// The cure for true sharing: in the twin, each thread has its own copy.
pub fn shard(id: usize) -> usize {
    if cfg!(fixed) {
        id
    } else {
        0
    }
}

/// Make the compiler compute a value.
pub fn keep(value: u64) {
    unsafe { ptr::read_volatile(&value) };
}

pub fn describe<T>(path: &str, field: &T) {
    println!("field {:p} {} 1 0 {}", field, mem::size_of::<T>(), path);
}

#[repr(align(64))]
struct Stop(AtomicBool);

static STOP: Stop = Stop(AtomicBool::new(false));

/// Run each step over and over on a thread of its own, and print the steps per second.
pub fn run<Step: FnMut() + Send>(time: Duration, steps: impl Iterator<Item = Step>) {
    let start = Instant::now();
    let total: u64 = thread::scope(|scope| {
        let spawn = |mut step: Step| {
            scope.spawn(move || {
                let mut count = 0;
                while !STOP.0.load(Relaxed) {
                    step();
                    count += 1;
                }
                count
            })
        };
        let workers: Vec<_> = steps.map(spawn).collect();
        thread::sleep(time);
        STOP.0.store(true, Relaxed);
        workers.into_iter().map(|worker| worker.join().unwrap()).sum::<u64>()
    });
    println!("rate {}", total as f64 / start.elapsed().as_secs_f64());
}

pub fn dispatch(workloads: &[(&str, fn(Duration))]) {
    if let [_, name, seconds] = &env::args().collect::<Vec<_>>()[..] {
        let workload = workloads.iter().find(|(known, _)| known == name);
        if let (Some((_, workload)), Ok(seconds)) = (workload, seconds.parse()) {
            return workload(Duration::from_secs_f64(seconds));
        }
    }
    eprintln!("usage: workloads WORKLOAD SECONDS");
    process::exit(2);
}

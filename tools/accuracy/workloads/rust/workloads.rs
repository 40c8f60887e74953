//! Sharing in Rust, with the standard library alone.

mod harness;

use harness::{describe, keep, run, shard, Gap};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[repr(C, align(64))]
struct Metrics {
    hits: AtomicU64,
    gap: Gap,
    misses: AtomicU64,
}

static METRICS: Metrics = Metrics { hits: AtomicU64::new(0), gap: Gap, misses: AtomicU64::new(0) };

/// Two counters in one static.
fn statics(time: Duration) {
    describe("METRICS(Metrics).hits", &METRICS.hits);
    describe("METRICS(Metrics).misses", &METRICS.misses);
    let counters = [&METRICS.hits, &METRICS.misses];
    run(time, counters.iter().map(|counter| move || keep(counter.fetch_add(1, Relaxed))));
}

#[derive(Default)]
struct Progress {
    _gap: Gap,
    done: AtomicU64,
}

impl Progress {
    fn advance(&self) {
        self.done.fetch_add(1, Relaxed);
    }
}

/// A Vec with a counter for each thread.
fn progress(time: Duration) {
    let slots: Vec<Progress> = (0..2).map(|_| Progress::default()).collect();
    slots.iter().for_each(|slot| describe("(Progress).done", &slot.done));
    run(time, slots.iter().map(|slot| move || slot.advance()));
}

#[derive(Default)]
struct Digest {
    _gap: Gap,
    state: u32,
    length: u32,
}

impl Digest {
    #[inline(never)]
    fn update(&mut self, byte: u8) {
        self.state = (self.state ^ u32::from(byte)).wrapping_mul(16777619);
        self.length = self.length.wrapping_add(1);
    }
}

/// Disjoint `&mut` borrows of one Vec: no atomics, and no unsafe code.
fn borrows(time: Duration) {
    let mut digests: Vec<Digest> = (0..2).map(|_| Digest::default()).collect();
    for digest in &digests {
        describe("(Digest).state", &digest.state);
        describe("(Digest).length", &digest.length);
    }
    let feed = |digest: &mut Digest| b"payload".iter().for_each(|&byte| digest.update(byte));
    run(time, digests.iter_mut().map(|digest| move || feed(digest)));
}

#[derive(Default)]
struct Shard {
    _gap: Gap,
    entries: Mutex<u32>,
}

#[derive(Default)]
#[repr(align(64))]
struct Cache {
    shards: [Shard; 2],
}

fn lock_shards(time: Duration, choose: fn(usize) -> usize) {
    let cache = Box::new(Cache::default());
    for (index, shard) in cache.shards.iter().enumerate() {
        let path = format!("(Cache).shards[{index}](Shard).entries(Mutex|MovableMutex).*");
        describe(&path, &shard.entries);
    }
    let shards = (0..2).map(|id| &cache.shards[choose(id)]);
    run(time, shards.map(|shard| move || *shard.entries.lock().unwrap() ^= 1));
}

#[repr(align(64))]
struct Settings {
    timeout: u64,
}

/// Every request clones an Arc of the settings.
fn arc(time: Duration) {
    let settings = [30, 30].map(|timeout| Arc::new(Settings { timeout }));
    for handle in &settings {
        // An Arc points to its strong count.
        let strong: &AtomicUsize = unsafe { std::mem::transmute_copy(handle) };
        describe("(ArcInner).strong", strong);
    }
    let handles = (0..2).map(|id| Arc::clone(&settings[shard(id)]));
    run(time, handles.map(|handle| move || keep(Arc::clone(&handle).timeout)));
}

fn main() {
    harness::dispatch(&[
        ("statics", statics),
        ("progress", progress),
        ("borrows", borrows),
        ("shards", |time| lock_shards(time, |id| id)),
        ("mutex", |time| lock_shards(time, shard)),
        ("arc", arc),
    ]);
}

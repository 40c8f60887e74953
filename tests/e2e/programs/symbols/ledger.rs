//! Two threads that each count in their own field, of a global and of an object on the heap.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

#[repr(C, align(64))]
pub struct Ledger {
    credits: AtomicU64,
    debits: AtomicU64,
}

#[no_mangle]
pub static TOTALS: Ledger = Ledger { credits: AtomicU64::new(0), debits: AtomicU64::new(0) };

#[inline(never)]
fn credit(account: &Ledger) {
    account.credits.fetch_add(1, Relaxed);
    TOTALS.credits.fetch_add(1, Relaxed);
}

#[inline(never)]
fn debit(account: &Ledger) {
    account.debits.fetch_add(2, Relaxed);
    TOTALS.debits.fetch_add(2, Relaxed);
}

fn main() {
    let length = Duration::from_millis(std::env::args().nth(1).unwrap().parse().unwrap());
    let end = Instant::now() + length;
    let account: &Ledger = Box::leak(Box::new(Ledger { credits: 0.into(), debits: 0.into() }));
    let repeat = move |step: fn(&Ledger)| {
        while Instant::now() < end {
            (0..10000).for_each(|_| step(account));
        }
    };
    let other = std::thread::spawn(move || repeat(credit));

    repeat(debit);
    other.join().unwrap();
}

//! rustc makes one function of both instances of `scan`. probe.h explains the output.
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

extern "C" {
    fn trap_page() -> *mut u8;
    fn expect_access(code: extern "C" fn(), name: *const u8);
    fn wait_to_be_examined();
}

#[repr(C)]
struct Worker<const GAP: usize> {
    link: AtomicUsize,
    gap: [u64; GAP],
    state: AtomicUsize,
}

#[inline(never)]
unsafe fn scan<const GAP: usize>(worker: *const Worker<GAP>) {
    (*worker).link.fetch_add(1, Relaxed);
}

#[inline(never)]
fn own<const GAP: usize>(worker: &Worker<GAP>) {
    worker.state.fetch_add(1, Relaxed);
}

extern "C" fn scans<const GAP: usize>() {
    unsafe { scan::<GAP>(trap_page().cast()) }
}

extern "C" fn owns<const GAP: usize>() {
    own::<GAP>(unsafe { &*trap_page().cast() });
}

fn main() {
    unsafe {
        expect_access(scans::<0>, "scan 0\0".as_ptr());
        expect_access(owns::<0>, "own 0\0".as_ptr());
        expect_access(scans::<3>, "scan 3\0".as_ptr());
        expect_access(owns::<3>, "own 3\0".as_ptr());
        wait_to_be_examined();
    }
}

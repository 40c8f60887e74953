use std::sync::atomic::{AtomicU64, Ordering};

mod shop {
    #[inline(never)]
    pub fn ring(total: &super::AtomicU64) {
        for _ in 0..20_000_000 {
            total.fetch_add(1, super::Ordering::SeqCst); // HOT
        }
    }
}

static TOTAL: AtomicU64 = AtomicU64::new(0);

fn main() {
    shop::ring(&TOTAL);
}

//! Both threads clone one Arc.
// Fix: reference-count, borrow
use std::{env, sync::Arc, thread, time::Duration};

#[inline(never)]
fn consult(name: Arc<String>) {
    assert!(Arc::as_ptr(&name) as usize > 1);
}

fn main() {
    let name = Arc::new(String::new());
    for _ in 0..2 {
        let name = name.clone();
        thread::spawn(move || loop { consult(name.clone()) });
    }
    thread::sleep(Duration::from_secs_f64(env::args().nth(1).unwrap().parse().unwrap()));
}

//! Counts the words of its input on several threads: much of the standard library, inlined.
use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead};
use std::sync::{mpsc, Arc, Mutex};
use std::thread;

fn count(lines: &[String]) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for word in lines.iter().flat_map(|line| line.split_whitespace()) {
        *counts.entry(word.to_lowercase()).or_insert(0) += 1;
    }
    counts
}

fn main() {
    let lines: Vec<String> = io::stdin().lock().lines().map(Result::unwrap).collect();
    let totals = Arc::new(Mutex::new(BTreeMap::new()));
    let (done, finished) = mpsc::channel();
    for chunk in lines.chunks(1000).map(<[String]>::to_vec) {
        let (totals, done) = (Arc::clone(&totals), done.clone());
        thread::spawn(move || {
            for (word, number) in count(&chunk) {
                *totals.lock().unwrap().entry(word).or_insert(0) += number;
            }
            done.send(()).unwrap();
        });
    }
    drop(done);
    finished.iter().for_each(drop);
    let mut ranked: Vec<(String, usize)> = totals.lock().unwrap().clone().into_iter().collect();
    ranked.sort_by(|a, b| b.1.cmp(&a.1));
    println!("{:#?}", &ranked[..ranked.len().min(10)]);
}

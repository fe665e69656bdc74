// Leaves a thread waiting for ever on each of Rust's locks, and prints "ready".
use std::sync::{Condvar, Mutex, RwLock};
use std::thread::{Builder, JoinHandle};

static PLAIN: Mutex<()> = Mutex::new(());
static SHARED: RwLock<()> = RwLock::new(());
static NEWS: Condvar = Condvar::new();

fn start(name: &str, wait: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    Builder::new().name(name.into()).spawn(wait).unwrap()
}

fn main() {
    let _held = (PLAIN.lock(), SHARED.write());
    let locker = start("in_mutex", || drop(PLAIN.lock()));
    start("in_reader", || drop(SHARED.read()));
    start("in_writer", || drop(SHARED.write()));
    start("in_condition", || drop(NEWS.wait(Mutex::new(()).lock().unwrap())));
    let joiner = start("in_join", || drop(locker.join()));
    println!("ready");
    joiner.join().unwrap();
}

// Threads wait for a Mutex, an RwLock and a Condvar while the main thread sleeps.
use std::sync::{Condvar, Mutex, RwLock};
use std::thread;
use std::time::Duration;

static TOTAL: Mutex<u64> = Mutex::new(0);
static TABLE: RwLock<u64> = RwLock::new(0);
static READY: Mutex<bool> = Mutex::new(false);
static NEWS: Condvar = Condvar::new();

#[inline(never)]
fn add_one() {
    *TOTAL.lock().unwrap() += 1;
}

#[inline(never)]
fn read_table() -> u64 {
    *TABLE.read().unwrap()
}

#[inline(never)]
fn await_news() {
    drop(NEWS.wait_while(READY.lock().unwrap(), |ready| !*ready));
}

fn main() {
    let held = (TOTAL.lock(), TABLE.write());
    let threads = [
        thread::spawn(add_one),
        thread::spawn(|| assert_eq!(read_table(), 0)),
        thread::spawn(await_news),
    ];
    thread::sleep(Duration::from_millis(500));
    drop(held);
    *READY.lock().unwrap() = true;
    NEWS.notify_all();
    for thread in threads {
        thread.join().unwrap();
    }
}

// Rust's read-write lock, barrier and once, all of which sleep on futexes that look like conditions.
use std::sync::{Barrier, Once, RwLock};
use std::{fs, thread, time::Duration};

fn waiter_is_asleep() -> bool {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    tasks.flatten().any(|task| {
        let stat = fs::read_to_string(task.path().join("stat"));
        stat.unwrap_or_default().contains("(waiter) S")
    })
}

fn start_waiter(call: fn()) -> thread::JoinHandle<()> {
    let waiter = thread::Builder::new().name("waiter".into()).spawn(call);
    for _ in 0..3 {
        thread::sleep(Duration::from_millis(1));
        while !waiter_is_asleep() {}
    }
    waiter.unwrap()
}

static LOCK: RwLock<()> = RwLock::new(());
static BARRIER: Barrier = Barrier::new(2);
static ONCE: Once = Once::new();

fn read() {
    drop(LOCK.read()); /* @read */
}

fn write() {
    drop(LOCK.write()); /* @write */
}

fn meet() {
    BARRIER.wait(); /* @barrier */
}

fn initialize() {
    ONCE.call_once(|| {}); /* @once */
}

fn main() {
    for call in [read, write] {
        let held = LOCK.write();
        let waiter = start_waiter(call);
        drop(held);
        waiter.join().unwrap();
    }
    let waiter = start_waiter(meet);
    BARRIER.wait();
    waiter.join().unwrap();

    let mut waiter = None;
    ONCE.call_once(|| waiter = Some(start_waiter(initialize)));
    waiter.unwrap().join().unwrap();
}

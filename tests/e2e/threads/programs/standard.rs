// Rust's threads, whose locks are futexes and no pthread objects.
use std::sync::Mutex;
use std::{fs, thread, time::Duration};

fn waiter_is_asleep() -> bool {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    tasks.flatten().any(|task| {
        let stat = fs::read_to_string(task.path().join("stat"));
        stat.unwrap_or_default().contains("(waiter) S")
    })
}

fn main() {
    static MUTEX: Mutex<()> = Mutex::new(());
    let held = MUTEX.lock();
    let waiter = thread::Builder::new().name("waiter".into()).spawn(|| {
        drop(MUTEX.lock()); /* @lock */
    });
    for _ in 0..10 {
        thread::sleep(Duration::from_millis(1));
        while !waiter_is_asleep() {}
    }
    drop(held);
    waiter.unwrap().join().unwrap();
}

// A method, called on a thread of the standard library's.
mod shop {
    pub struct Till;

    impl Till {
        #[inline(never)]
        pub fn count(&self) {
            for coin in 0..400_000_000u64 {
                std::hint::black_box(coin);
            }
        }
    }
}

fn main() {
    std::thread::spawn(|| shop::Till.count()).join().unwrap();
}

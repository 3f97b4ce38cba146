// Faults for test_schedulers.c, which finds each marked line by its comment.

fn count(depth: u32) -> u64 {
    if depth == 0 { return 1; }
    let (left, right) = rayon::join(|| count(depth - 1), || count(depth - 1)); // tiny
    left + right
}

#[inline(never)]
fn work(turns: u64) -> f64 {
    let mut x = 1.0;
    for _ in 0..turns { x = x * 1.0000001 + 1e-9 } // work
    x
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "tiny" => println!("{}", count(24)),
        "uneven" => println!("{:?}", rayon::join(|| work(20_000_000), || work(200_000_000))),
        _ => println!("{:?}", (rayon::join(|| work(20_000_000), || work(20_000_000)), work(200_000_000))),
    }
}

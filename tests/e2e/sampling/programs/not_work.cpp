// Two threads run for as long as the test needs, in the way that the argument names. A comment with
// that name marks the line to blame.
// clang-format off
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static std::atomic_flag guard = ATOMIC_FLAG_INIT;
static std::atomic<long> total, turn;
alignas(128) static volatile long counts[32];

[[gnu::noinline]] static void compute(long steps)
{
    double x = 1;
    for (long i = 0; i < steps; i++) { x = x * 1.0000001 + 1e-9; asm volatile("" : "+x"(x)); } // flag
}

template <class Step> static void on_two_threads(Step step)
{
    const auto run = [&](int thread) {
        while (clock() < CLOCKS_PER_SEC / 2)
            step(thread);
    };
    std::thread first(run, 0), second(run, 1);
    first.join();
    second.join();
}

template <class Step> static void often(Step step)
{
    on_two_threads([&](int thread) {
        for (int i = 0; i < 50000; i++)
            step(thread);
    });
}

static void spin(int)
{
    while (guard.test_and_set(std::memory_order_acquire)) {} // spin
    compute(200000);
    guard.clear(std::memory_order_release);
}

static void yield(int)
{
    while (guard.test_and_set(std::memory_order_acquire)) std::this_thread::yield(); // yield
    compute(200000);
    guard.clear(std::memory_order_release);
}

static void flag(int thread)
{
    if (thread == 0) {
        while (clock() < CLOCKS_PER_SEC / 2)
            compute(200000);
        turn = 1;
    }
    while (turn == 0) {}
}

static void churn(int)
{
    std::vector<char> scratch(40 << 20, 1); // churn
    asm volatile("" : : "r"(scratch.data()) : "memory");
}

static void keep(int)
{
    auto *kept = new std::vector<char>(1 << 20, 1);
    asm volatile("" : : "r"(kept) : "memory");
    compute(300000);
}

static void allocate(int)
{
    void *block = malloc(2000);
    asm volatile("" : : "r"(block) : "memory");
    free(block);
}

int main(int, char **argv)
{
    const std::string name = argv[1];
    FILE *const sink = fopen("/dev/null", "w");
    if (name == "spin") on_two_threads(spin);
    if (name == "yield") on_two_threads(yield);
    if (name == "flag") on_two_threads(flag);
    if (name == "churn") on_two_threads(churn);
    if (name == "keep") on_two_threads(keep);
    if (name == "rand") often([](int) { asm volatile("" : : "r"(rand())); }); // rand
    if (name == "stdio") often([=](int thread) { fprintf(sink, "%d\n", thread); }); // stdio
    if (name == "adjacent") often([](int thread) { counts[thread] = counts[thread] + 1; }); // adjacent
    if (name == "atomic") often([](int) { total++; }); // atomic
    if (name == "bytes") often([=](int) { asm volatile("" : : "r"(write(fileno(sink), "x", 1))); }); // bytes
    if (name == "padded") often([](int thread) { counts[thread * 16] = counts[thread * 16] + 1; });
    if (name == "table") often([](int thread) { asm volatile("" : : "r"(counts[thread])); });
    if (name == "jobs") on_two_threads([](int) { total++, compute(20000); });
    if (name == "arenas") often(allocate);
}

// Two threads take small items from a counter, while the main thread waits for their results and a
// fourth thread sleeps until the end. Neither wait leaves a core empty: nothing is lost.
#include <atomic>
#include <future>

#include "work.h"

int main()
{
    std::promise<void> finished;
    auto watchdog = std::async(std::launch::async, [&] { finished.get_future().wait(); });
    std::atomic<int> next{0};
    const auto drain = [&] {
        for (int i = next++; i < 300; i = next++)
            work(1 + i % 3);
    };
    auto first = std::async(std::launch::async, drain);
    auto second = std::async(std::launch::async, drain);
    first.get();
    second.get();
    finished.set_value();
}

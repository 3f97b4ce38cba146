// A pipeline makes an item in 8 units, and uses it in 2. The second stage waits for 6 of every 8:
// 6 of 16 are lost.
#include <condition_variable>
#include <mutex>
#include <thread>

#include "work.h"

int main()
{
    constexpr int items = 40;
    std::mutex mutex;
    std::condition_variable arrival;
    int made = 0;
    std::thread maker([&] {
        for (int i = 0; i < items; i++) {
            work(8);
            const std::lock_guard<std::mutex> guard(mutex);
            made++;
            arrival.notify_one();
        }
    });
    for (int used = 0; used < items; used++) {
        std::unique_lock<std::mutex> lock(mutex);
        arrival.wait(lock, [&] { return made > used; }); // dependency
        lock.unlock();
        work(2);
    }
    maker.join();
}

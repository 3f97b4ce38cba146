// A round is 40 units on the main thread, and then 20 on new threads. It lasts 50, and a core is
// empty for 40: 40 of 100 are lost.
#include <thread>
#include <vector>

#include "work.h"

int main(int argc, char **)
{
    const double shared = argc > 1 ? 60 : 20;
    for (int round = 0; round < 6; round++) {
        work(60 - shared);
        std::vector<std::thread> threads;
        threads.reserve(2);
        for (int i = 0; i < thread_count(); i++)
            threads.emplace_back(work, shared / thread_count()); // serial
        for (std::thread &thread : threads)
            thread.join();
    }
}

// Faults for test_schedulers.c, which finds each marked line by its comment.
#include <cstdio>
#include <string>
#include <tbb/parallel_for.h>
#include <tbb/task_group.h>

// All of each loop is on one line.
#define WORK(turns)                                                                                \
    for (volatile long i = 0; i < (turns); i = i + 1)                                              \
    continue

int main(int, char **argv)
{
    const std::string fault = argv[1];
    tbb::task_group group;
    for (int step = 0; fault == "serial" && step < 200; step++) {
        tbb::parallel_for(0, 8, [](int) { WORK(20000); });
        WORK(2000000); // serial
    }
    if (fault == "uneven") {
        group.run([] { WORK(40000000); });
        group.run([] { WORK(400000000); }); // uneven
    }
    for (int item = 0; fault == "tiny" && item < 1500000; item++)
        group.run([] {}); // tiny
    group.wait();
    std::puts("done");
}

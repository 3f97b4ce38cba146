// Sums a range by halving it down to single numbers, with a task for each left half. A task makes
// one addition, so nearly all the time is the runtime's.
#include <cstdint>

static int64_t sum(int64_t from, int64_t to) // NOLINT(misc-no-recursion)
{
    if (to - from == 1)
        return from;
    int64_t left = 0;
#pragma omp task shared(left) // overhead
    left = sum(from, (from + to) / 2);
    const int64_t right = sum((from + to) / 2, to);
#pragma omp taskwait
    return left + right;
}

int main()
{
    constexpr int64_t count = 500000;
    int64_t total = 0;
#pragma omp parallel
#pragma omp single
    total = sum(0, count);
    return total == count * (count - 1) / 2 ? 0 : 1;
}

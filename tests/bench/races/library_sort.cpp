// library_sort COUNT: the OpenMP algorithms of libstdc++'s parallel mode, as real library code.
#include <cstdlib>
#include <parallel/algorithm>
#include <parallel/numeric>
#include <random>
#include <vector>

int main(int argc, char **argv)
{
    std::vector<double> items(std::strtoul(argv[argc - 1], nullptr, 10)), sums(items.size());
    std::generate(items.begin(), items.end(), std::minstd_rand());
    __gnu_parallel::sort(items.begin(), items.end());
    __gnu_parallel::partial_sum(items.begin(), items.end(), sums.begin());
    return !std::is_sorted(sums.begin(), sums.end());
}

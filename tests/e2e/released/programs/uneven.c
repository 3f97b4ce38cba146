/* An OpenMP loop in which one of two threads works for 150 ms and the other for 50 ms. So a third
 * of two cores is lost to imbalance. */
#include "work.h"

int main(void)
{
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < 2; i++)
        work(i == 0 ? 150000 : 50000);
    return 0;
}

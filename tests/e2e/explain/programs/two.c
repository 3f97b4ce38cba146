/* A round is 40 units on one thread, an even loop that lasts 2, and a static loop whose halves take
 * 28 and 4. It lasts 70. Of 140, 40 are lost to the first fault and 24 to the second. */
#include "work.h"

int main(void)
{
    for (int round = 0; round < 5; round++) {
        work(40);
#pragma omp parallel for /* serial */
        for (int i = 0; i < 2; i++)
            work(2);
#pragma omp parallel for schedule(static) /* imbalance */
        for (int i = 0; i < 12; i++)
            work(i < 6 ? 28.0 / 6 : 4.0 / 6);
    }
    return 0;
}

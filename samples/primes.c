/* Speculation, in which sparks meet every fate.
 *
 * To find the first prime after a number, the program sparks a test of each number in a window
 * after it, and then asks for the answers in order. A test is
 *
 *     a dud       if it was so quick that it was done before it was sparked,
 *     converted   if another thread gets to it,
 *     fizzled     if the search gets to it first,
 *     gcd         if the search has moved on, and the collector finds that nothing needs it,
 *     overflowed  if the pool is full of such tests, which the collector has not yet found.
 */
#include "spark/spark.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

enum { WINDOW = 512, MAX_SEARCHES = 1000000 };
static const uint64_t STRIDE = 1000000000;

struct test {
    uint64_t number; /* above 2 */
    bool prime;
};

static void test_number(void *data)
{
    struct test *test = data;
    test->prime = test->number % 2 != 0;
    for (uint64_t divisor = 3; test->prime && divisor * divisor <= test->number; divisor += 2)
        test->prime = test->number % divisor != 0;
}

static uint64_t first_prime_from(uint64_t start)
{
    struct future *tests[WINDOW];
    for (uint32_t i = 0; i < WINDOW; i++) {
        const struct test test = {.number = start + i};
        tests[i] = future_new(test_number, &test, sizeof test);
        if (test.number % 2 == 0)
            FORCE(tests[i]);
        SPARK("test", tests[i]);
    }

    for (uint32_t i = 0; i < WINDOW; i++) {
        const struct test *test = FORCE(tests[i]);
        if (test->prime)
            return test->number;
    }
    return first_prime_from(start + WINDOW);
}

static int program(char **arguments)
{
    if (arguments[0] == NULL || arguments[1] != NULL)
        return SPARK_USAGE;
    const uint32_t searches = spark_parse_count(arguments[0], MAX_SEARCHES);
    if (searches == 0)
        return SPARK_USAGE;

    for (uint32_t i = 1; i <= searches; i++)
        printf("%" PRIu64 "\n", first_prime_from(i * STRIDE));
    return 0;
}

int main(int argc, char **argv)
{
    return SPARK_MAIN(argc, argv, "SEARCHES", program);
}

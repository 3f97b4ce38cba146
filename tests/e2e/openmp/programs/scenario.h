/* A test program is a table of scenarios, of which its argument names one. Each prints a result
 * that the test knows. A comment such as `at:task` names its line for the tests. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

struct scenario {
    const char *name;
    long (*run)(void);
};

static int play(const struct scenario *scenarios, int argc, char **argv)
{
    for (; argc == 2 && scenarios->name != NULL; scenarios++)
        if (strcmp(scenarios->name, argv[1]) == 0)
            return printf("%ld\n", scenarios->run()) < 0;
    return 2;
}

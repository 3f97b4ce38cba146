/* Records a program as an ordinary user, by either source, and looks into its samples. */
#ifndef TESTS_SAMPLING_SAMPLED_H
#define TESTS_SAMPLING_SAMPLED_H

#include "support.h"

#define PROGRAMS "$SOURCE/tests/e2e/sampling/programs/"
#define SHAPES "$BUILD/tests/e2e/sampling/shapes "
#define FRAGILE "$BUILD/tests/e2e/sampling/fragile "

/* Two rows of a cmocka table. The test calls choose_source() first. */
#define BY_BOTH(test) BY_PTRACE(test), BY_SOURCE(test, "perf")
#define BY_PTRACE(test) BY_SOURCE(test, "ptrace")
#define BY_SOURCE(test, source)                                                                    \
    {                                                                                              \
#test "_by_" source, test, scenario_begin, scenario_end, source                            \
    }

/* Skips the test if this machine does not allow the source. Returns its name. */
const char *choose_source(void **state);

/* The start of a command line that runs the rest as an ordinary user, and with perf_event_open
 * refused unless that is the source. The other also refuses ptrace. */
const char *confined(void);
const char *wholly_confined(void);

/* The start of a command line that records into t.ember so, and takes more options. */
const char *recorder(void);

/* Records a command at 997 samples a second, and reads the trace, which must be sound. */
void record(const char *command);
void read_samples(void);

struct selection {
    /* A regular expression for the stack, which is written innermost first, like "read < main <
     * _start". An inlined function ends in '*', and a stack that is not whole in "(broken)" or
     * "(cut)". */
    const char *stack;
    const char *state; /* as the format names it; NULL for all but "asleep" */
    const char *call;
    const char *span; /* the innermost */
};

struct sum {
    double seconds, faults;
    double count; /* of samples of equal weight that would be as precise */
};

#define SUM(...) sum_of((struct selection){.stack = __VA_ARGS__})
struct sum sum_of(struct selection selection);

/* A field of the last thread_usage event that was read. */
double last_usage(uint32_t field);

/* The share of the running time must be within four standard errors of the truth, and `slack`. */
void assert_share(const char *stack, double expected, double slack);

#endif

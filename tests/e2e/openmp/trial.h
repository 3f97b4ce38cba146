/* Builds an OpenMP program, records it, and looks at the text form of its trace. */
#ifndef TESTS_OPENMP_TRIAL_H
#define TESTS_OPENMP_TRIAL_H

#include "support.h"

#define PROGRAMS "$SOURCE/tests/e2e/openmp/programs/"

/* Two rows of a cmocka table: the test with GCC and libgomp, and with Clang and libomp. */
#define WITH(test, compiler)                                                                       \
    {                                                                                              \
#test " (" #compiler ")", test, with_##compiler, scenario_end, NULL                        \
    }
#define WITH_BOTH(test) WITH(test, gcc), WITH(test, clang)
int with_gcc(void **state);
int with_clang(void **state);
bool is_gcc(void);

/* The compiler for a file's language, with its flags. Skips the test if it is missing. */
const char *compiler_for(const char *source);

/* The path of a file of PROGRAMS once built. A build is kept until its source changes. */
const char *built(const char *source);

/* Records a command after `settings`, which are variables for the shell, and returns its output. It
 * must succeed in silence, and `check` must find nothing odd. */
const char *record(const char *settings, const char *command);

/* Records a scenario of a program, which must print `expected`. */
void trial(const char *source, const char *scenario, int threads, long expected);

/* These look at the latest recording. A pattern is a regular expression for a line from its event
 * on; `sum` adds up its first group. */
int count(const char *pattern, ...) G_GNUC_PRINTF(1, 2);
long sum(const char *pattern);
const char *report(const char *command); /* `emberline COMMAND --json` */

/* A pattern for the line of the latest program that has the comment at:`marker`. */
const char *at(const char *marker);

#endif

/* What the tests of interpreters share. */
#ifndef TESTS_INTERPRETERS_SCENE_H
#define TESTS_INTERPRETERS_SCENE_H

#include "sampled.h"

#define SCENES "$SOURCE/tests/e2e/interpreters/programs/"

/* The number of the line of a file in SCENES that ends with `comment`. */
int line_with(const char *file, const char *comment);

/* The largest finding of t.ember with this kind, as JSON; or "null". It is explained for two cores,
 * whatever this machine has. */
const char *finding_of_kind(const char *kind);

/* The seconds that `stats` gives to waits for a reason at a line, or at any if that is 0. */
double waited_s(const char *reason, int line);

#endif

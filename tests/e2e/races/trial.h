/* Builds programs for the race detector, and compares its races with those that they mark. */
#ifndef TESTS_RACES_TRIAL_H
#define TESTS_RACES_TRIAL_H

#include "support.h"

#define PROGRAMS "$SOURCE/tests/e2e/races/programs/"

/* Starts a shell line that can find the flags in the build tree. */
#define WITH_FLAGS "export PKG_CONFIG_PATH=\"$BUILD/meson-uninstalled\" && "

/* Makes ./program. `compiler` may have options after its name. */
void build(const char *compiler, const char *sources);

/* Runs `emberline races --json` on a command, and leaves the report in report.json. Returns the
 * races as sorted lines of "FIRST_LINE SECOND_LINE". The status must agree with them, and the
 * command itself must succeed. */
const char *races_of(const char *command, uint32_t threads);

/* The races that a source file marks, in the same form. Two lines race if both have "races: NAME"
 * in a comment, and a line races with itself if it has "races alone". */
const char *marked_races(const char *source);

#endif

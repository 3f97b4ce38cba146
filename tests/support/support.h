/* What the tests share: a scratch folder, running commands, and looking into JSON.
 * Whatever these return lives until the test ends. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <emberline/reader.h>
#include <glib.h>

/* A row of a cmocka table. The test runs in an empty folder of its own, which is also the parent of
 * its cache folder. The built `emberline` is on PATH, and $SOURCE and $BUILD name the two trees. */
#define SCENARIO(test) cmocka_unit_test_setup_teardown(test, scenario_begin, scenario_end)
int scenario_begin(void **state);
int scenario_end(void **state);

struct outcome {
    int status; /* as a shell shows it */
    const char *out, *err;
};

/* Runs a line of `sh`, and kills it after two minutes. shell_ok() fails the test unless it exits 0,
 * and returns its output. */
struct outcome shell(const char *format, ...) G_GNUC_PRINTF(1, 2);
const char *shell_ok(const char *format, ...) G_GNUC_PRINTF(1, 2);

const char *text_of(const char *format, ...) G_GNUC_PRINTF(1, 2);
void write_file(const char *path, const char *text);
const char *read_file(const char *path, size_t *size); /* `size` may be NULL */

/* Skips the test, with a reason that tests/run shows. CI fails unless .ci/may-skip allows it. */
void skip_because(const char *reason);

/* A path in the folder of outside test material beside the checkout. Skips the test without it. */
const char *outside_material(const char *path);

/* Skips the test unless a program is on PATH. */
void require_program(const char *name);

/* A trace from the lines of a text form, less its first line. */
ember_trace *trace_from_text(const char *lines);

/* A path is like "threads.0.running_s", and ".#" at its end gives an array's length. A missing key
 * fails the test, except in json_has(), which is also false for null. Booleans are 0 and 1. */
double json_at(const char *json, const char *path);
const char *json_text_at(const char *json, const char *path);
bool json_has(const char *json, const char *path);

#define assert_near(actual, expected, within)                                                      \
    check_near((double)(actual), (double)(expected), (double)(within), #actual, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)
void check_near(double actual, double expected, double within, const char *what, const char *file,
                int line);
void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);

#endif

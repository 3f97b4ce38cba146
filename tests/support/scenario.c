#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "import/import.h"
#include "import/text/print.h"

static char *folder;
static GPtrArray *texts, *traces;

static char *keep(char *text)
{
    if (texts == NULL)
        texts = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(texts, text);
    return text;
}

const char *text_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return keep(text);
}

int scenario_begin(void **state)
{
    (void)state;
    folder = g_dir_make_tmp("emberline-test-XXXXXX", NULL);
    if (folder == NULL || chdir(folder) != 0)
        return -1;
    if (!g_str_has_prefix(getenv("PATH"), BUILD_TREE "/analyzer/cli:"))
        setenv("PATH", text_of("%s/analyzer/cli:%s", BUILD_TREE, getenv("PATH")), 1);
    setenv("SOURCE", SOURCE_TREE, 1);
    setenv("BUILD", BUILD_TREE, 1);
    setenv("XDG_CACHE_HOME", text_of("%s/.cache", folder), 1);
    return 0;
}

int scenario_end(void **state)
{
    (void)state;
    const int status = chdir("/") != 0 || shell("rm -rf '%s'", folder).status != 0 ? -1 : 0;
    g_clear_pointer(&folder, g_free);
    g_clear_pointer(&traces, g_ptr_array_unref);
    g_clear_pointer(&texts, g_ptr_array_unref);
    return status;
}

static struct outcome run_line(const char *line)
{
    const char *argv[] = {"timeout", "-s", "KILL", "120", "sh", "-c", line, NULL};
    char *out = NULL, *err = NULL;
    int status = 0;
    GError *error = NULL;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &out, &err,
                      &status, &error))
        fail_msg("%s: %s", line, error->message);
    /* A sanitizer exits with 1, which a test may be expecting for another reason. */
    if (strstr(keep(err), "ERROR: AddressSanitizer") != NULL ||
        strstr(err, "ERROR: LeakSanitizer") != NULL || strstr(err, ": runtime error: ") != NULL)
        fail_msg("%s\n%s", line, err);
    return (struct outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                            keep(out), err};
}

struct outcome shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = keep(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    return run_line(line);
}

const char *shell_ok(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = keep(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    const struct outcome outcome = run_line(line);
    if (outcome.status != 0) {
        fprintf(stderr, "%.4000s%.8000s", outcome.out, outcome.err);
        fail_msg("status %d from: %s", outcome.status, line);
    }
    return outcome.out;
}

void write_file(const char *path, const char *text)
{
    unlink(path);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
}

const char *read_file(const char *path, size_t *size)
{
    char *bytes = NULL;
    if (!g_file_get_contents(path, &bytes, size, NULL))
        fail_msg("cannot read %s", path);
    return keep(bytes);
}

void skip_because(const char *reason)
{
    print_message("[ BECAUSE  ] %s\n", reason);
    skip();
}

const char *outside_material(const char *path)
{
    const char *root = getenv("TEST_MATERIAL");
    const char *found = text_of("%s/%s", root != NULL ? root : SOURCE_TREE "/../shared", path);
    if (!g_file_test(found, G_FILE_TEST_EXISTS))
        skip_because("it needs test material from outside the project");
    return found;
}

void require_program(const char *name)
{
    if (keep(g_find_program_in_path(name)) == NULL)
        skip_because(text_of("%s is not installed", name));
}

static void close_trace(void *trace)
{
    ember_trace_close(trace);
}

ember_trace *trace_from_text(const char *lines)
{
    char *path = NULL;
    GError *error = NULL;
    close(g_file_open_tmp("emberline-test-XXXXXX", &path, NULL));
    write_file(keep(path), text_of(TEXT_FIRST_LINE "\n%s\n", lines));
    ember_trace *trace = import_open((const char *[]){path, NULL}, NULL, &error);
    unlink(path);
    if (trace == NULL)
        fail_msg("%s", error->message);
    if (traces == NULL)
        traces = g_ptr_array_new_with_free_func(close_trace);
    g_ptr_array_add(traces, trace);
    return trace;
}

void check_near(double actual, double expected, double within, const char *what, const char *file,
                int line)
{
    if (fabs(actual - expected) <= within)
        return;
    print_error("%s is %.12g, not %.12g within %g\n", what, actual, expected, within);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if ((strstr(text, part) != NULL) == wanted)
        return;
    fprintf(stderr, "'%s' is %s in:\n%.8000s\n", part, wanted ? "not" : "wrongly", text);
    _fail(file, line);
}

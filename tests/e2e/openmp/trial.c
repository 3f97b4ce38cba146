#include "trial.h"

#include <stdlib.h>
#include <string.h>

static bool gcc;
static const char *source_name, *events;

int with_gcc(void **state)
{
    gcc = true;
    return scenario_begin(state);
}

int with_clang(void **state)
{
    gcc = false;
    return scenario_begin(state);
}

bool is_gcc(void)
{
    return gcc;
}

const char *compiler_for(const char *source)
{
    const char *compiler = g_str_has_suffix(source, ".f90")   ? "gfortran"
                           : g_str_has_suffix(source, ".cpp") ? (gcc ? "g++" : "clang++")
                                                              : (gcc ? "gcc" : "clang");
    require_program(compiler);
    return text_of("%s -O2 -g -fopenmp", compiler);
}

const char *built(const char *source)
{
    const char *path = text_of("$BUILD/tests/e2e/openmp/%s.%s", source, gcc ? "gcc" : "clang");
    source_name = source;
    /* Another test may be building or running the same. */
    shell_ok("program=\"%s\" source=\"" PROGRAMS "%s\"; [ \"$program\" -nt \"$source\" ] || "
             "{ %s \"$source\" -o \"$program.$$\" && mv \"$program.$$\" \"$program\"; }",
             path, source, compiler_for(source));
    return text_of("\"%s\"", path);
}

const char *record(const char *settings, const char *command)
{
    const struct outcome run = shell("%s emberline record --quiet -- %s", settings, command);
    assert_string_equal(run.err, "");
    assert_int_equal(run.status, 0);
    shell_ok("emberline check trace.ember");
    events = shell_ok("emberline dump trace.ember");
    return run.out;
}

void trial(const char *source, const char *scenario, int threads, long expected)
{
    const char *out = record(text_of("OMP_CANCELLATION=true OMP_NUM_THREADS=%d", threads),
                             text_of("%s %s", built(source), scenario));
    assert_string_equal(out, text_of("%ld\n", expected));
}

static long scan(const char *pattern, bool adds)
{
    g_autoptr(GRegex) regex = g_regex_new(text_of("^\\d+ +\\S+ +%s(?= |$)", pattern),
                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    long total = 0;
    assert_non_null(regex);
    for (g_regex_match(regex, events, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *group = adds ? g_match_info_fetch(match, 1) : NULL;
        total += adds ? atol(group) : 1;
    }
    return total;
}

int count(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    g_autofree char *whole = g_strdup_vprintf(pattern, arguments);
    va_end(arguments);
    return (int)scan(whole, false);
}

long sum(const char *pattern)
{
    return scan(pattern, true);
}

const char *report(const char *command)
{
    return shell_ok("emberline %s --json trace.ember", command);
}

const char *at(const char *marker)
{
    const int line =
        atoi(shell_ok("grep -nF '/* at:%s */' \"" PROGRAMS "%s\"", marker, source_name));
    return text_of("file=\"[^\"]*/%s\" line=%d", source_name, line);
}

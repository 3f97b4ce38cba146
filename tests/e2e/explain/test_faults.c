/* Programs with a known fault get its cause and its line. Shares move with the machine's load, so
 * tests/bench/explain/accuracy measures those. */
#include "two_cpus.h"

enum { TRIES = 3 };
enum { FILE_COLUMN, KIND_COLUMN, CAUSE_COLUMN = 3 };

/* A wait for a signal is blamed on the hot line, which is in work.h. So is serial work, which these
 * programs reach by a call from their main(). */
static bool is_at(const char *json, int index, int line)
{
    const char *finding = text_of("findings.%d", index);
    if (strcmp(json_text_at(json, text_of("%s.kind", finding)), "signal_wait") == 0)
        return g_str_has_suffix(json_text_at(json, text_of("%s.file", finding)), "/work.h");
    if (strcmp(json_text_at(json, text_of("%s.cause", finding)), "serial") == 0)
        return json_at(json, text_of("%s.code.0.share", finding)) > 0.3 &&
               json_at(json, text_of("%s.code.0.line", finding)) ==
                   json_at(json, text_of("%s.line", finding)) &&
               strcmp(json_text_at(json, text_of("%s.callers.0.name", finding)), "main") == 0;
    return json_has(json, text_of("%s.line", finding)) &&
           json_at(json, text_of("%s.line", finding)) == line;
}

/* Other programs may take the CPUs, and that is rightly found too. So `preempted` is passed over,
 * unless it is what is wanted, and so is the cost of recording. `place` counts from 0. */
static bool finds(const char *json, const char *cause, int line, int place)
{
    for (int i = 0; i < json_at(json, "findings.#"); i++) {
        const char *found = json_text_at(json, text_of("findings.%d.cause", i));
        if (strcmp(found, cause) == 0)
            return is_at(json, i, line);
        if (strcmp(found, "preempted") != 0 && strcmp(found, "tracing") != 0 && place-- == 0)
            return strcmp(cause, "none") == 0 &&
                   json_at(json, text_of("findings.%d.share", i)) < 0.1;
    }
    return strcmp(cause, "none") == 0;
}

static void check_case(const char *folder, char *const *row, int place, const char *compiler)
{
    const char *source = text_of("%s/%s", folder, row[FILE_COLUMN]), *cause = row[CAUSE_COLUMN];
    shell_ok(PROGRAMS "/build %s %s %s program", compiler, row[KIND_COLUMN], source);
    const int line = atoi(shell("grep -nE '. /[*/] (planted|%s)( \\*/)?$' %s", cause, source).out);
    for (int try = 0; try < TRIES; try++) {
        shell_ok("OMP_NUM_THREADS=2 emberline record --quiet -- ./program");
        if (finds(shell_ok("emberline explain --json trace.ember"), cause, line, place))
            return;
    }
    fail_msg("%s with %s should have %s at line %d:\n%s", source, compiler, cause, line,
             shell_ok("emberline explain trace.ember"));
}

/* The compilers take turns, and each test starts with its own. */
static void check_cases(const char *folder, size_t turn)
{
    require_two_cpus();
    require_program("clang");
    g_auto(GStrv) rows = g_strsplit(shell_ok("tail -n +2 %s/cases.tsv", folder), "\n", -1);
    assert_true(g_strv_length(rows) > 10);
    for (size_t i = 0; rows[i][0] != '\0'; i++) {
        g_auto(GStrv) row = g_strsplit(rows[i], "\t", -1);
        const bool second_fault = i > 0 && g_str_has_prefix(rows[i - 1], row[FILE_COLUMN]);
        check_case(folder, row, second_fault, (i + turn) % 2 == 0 ? "gcc" : "clang");
    }
}

static void our_programs(void **state)
{
    (void)state;
    check_cases(PROGRAMS, 0);
}

/* They list the same faults in the same order, so each fault meets both compilers. */
static void outside_programs(void **state)
{
    (void)state;
    check_cases(outside_material("planted"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCENARIO(our_programs), SCENARIO(outside_programs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Running time that is not work gets its kind and its line from one run, by either source, and
 * programs that only look alike get none. Shares move with the machine's load, and are left to the
 * simulations. */
#include "../explain/two_cpus.h"
#undef PROGRAMS
#include "sampled.h"

#define SOURCE PROGRAMS "not_work.cpp"

enum { TRIES = 4 };

static const char *const kinds[] = {
    "spinning", "library_lock", "false_sharing", "shared_write", "page_churn", "tiny_transfers",
    NULL};

static const struct row {
    const char *name, *kind, *words; /* no kind for a healthy program */
} rows[] = {
    {"spin", "spinning", "`guard`"},
    {"yield", "spinning", "lock"},
    {"flag", "uneven_threads", ""},
    {"rand", "library_lock", "inside rand"},
    {"stdio", "library_lock", "printf"},
    {"adjacent", "false_sharing", "`counts`"},
    {"atomic", "shared_write", "atomic `total`"},
    {"churn", "page_churn", "allocated"},
    {"bytes", "tiny_transfers", "a write system call"},
    {"keep", NULL, NULL},
    {"padded", NULL, NULL},
    {"table", NULL, NULL},
    {"jobs", NULL, NULL},
    {"arenas", NULL, NULL},
};

static const char *of_finding(const char *json, int index, const char *key)
{
    return json_text_at(json, text_of("findings.%d.%s", index, key));
}

/* Other programs may take the CPUs, and that is rightly found too. */
static bool is_right(const char *json, const struct row *row, int line)
{
    for (int i = 0; i < json_at(json, "findings.#"); i++) {
        const char *kind = of_finding(json, i, "kind");
        /* The line of a thread that others wait for is its hot code. */
        const char *line_key =
            text_of("findings.%d.%s", i, g_strv_contains(kinds, kind) ? "line" : "code.0.line");
        if (row->kind == NULL && g_strv_contains(kinds, kind))
            fail_msg("%s is healthy, but has %s", row->name, kind);
        if (row->kind != NULL && strcmp(of_finding(json, i, "cause"), "preempted") != 0)
            return strcmp(kind, row->kind) == 0 && json_has(json, line_key) &&
                   json_at(json, line_key) == line &&
                   strstr(of_finding(json, i, "reason"), row->words) != NULL;
    }
    return row->kind == NULL;
}

static void check_row(const struct row *row)
{
    const int line = atoi(shell("grep -n '// %s$' " SOURCE, row->name).out);
    for (int try = 0; try < TRIES; try++) {
        shell_ok("%s --samples 499 -- ./program %s", recorder(), row->name);
        if (is_right(shell_ok("emberline explain --json t.ember"), row, line))
            return;
    }
    fail_msg("%s should have %s at line %d:\n%s", row->name, row->kind, line,
             shell_ok("emberline explain t.ember"));
}

/* Each source gets a compiler of its own. */
static void faults_are_found_and_look_alikes_are_not(void **state)
{
    const char *compiler = strcmp(choose_source(state), "perf") == 0 ? "g++" : "clang++";
    require_two_cpus();
    require_program(compiler);
    shell_ok("%s -O2 -g -pthread " SOURCE " -o program", compiler);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        check_row(&rows[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {BY_BOTH(faults_are_found_and_look_alikes_are_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

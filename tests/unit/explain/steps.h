/* Runs a command on a few lines of text trace. */
#ifndef TESTS_UNIT_EXPLAIN_STEPS_H
#define TESTS_UNIT_EXPLAIN_STEPS_H

#include "support.h"

#define assert_ns(json, path, ns) assert_near(json_at(json, path) * 1e9, ns, 0.51)
#define assert_share(json, path, share) assert_near(json_at(json, path), share, 1e-9)

/* The one process has two CPUs, and ends at `end_ns`. */
static inline void write_trace(const char *path, const char *lines, int end_ns)
{
    write_file(path, text_of("emberline-text 1\n0 1 process_begin cpus=2 command=\"p\"\n%s"
                             "%d 1 process_end status=0\n",
                             lines, end_ns));
}

static inline const char *json_of(const char *command, const char *lines, int end_ns)
{
    write_trace("t.txt", lines, end_ns);
    return shell_ok("emberline %s --json t.txt", command);
}

/* What a command says of the latest trace, with its lines joined. */
static inline const char *words_of(const char *command)
{
    return shell_ok("emberline %s t.txt 2>&1 | tr -s ' \\n' ' '", command);
}

#endif

/* Short ways to write a text trace, and to ask for its summary. */
#ifndef TESTS_E2E_CORE_TRACES_H
#define TESTS_E2E_CORE_TRACES_H

#include "support.h"

#define CONFORMANCE "\"$SOURCE\"/format-spec/conformance"
#define EXAMPLE CONFORMANCE "/example.txt"

#define assert_ns(json, path, ns) assert_near(json_at(json, path) * 1e9, ns, 1e-3)
#define assert_count(json, path, count) assert_near(json_at(json, path), count, 0)

static inline void write_trace(const char *lines)
{
    write_file("t.txt", text_of("emberline-text 1\n%s", lines));
}

static inline const char *stats_of(const char *lines)
{
    write_trace(lines);
    return shell_ok("emberline stats --json t.txt");
}

static inline uint32_t count_lines(const char *text)
{
    uint32_t count = 0;
    for (; *text != '\0'; text++)
        count += *text == '\n';
    return count;
}

#endif

/* Short ways to ask for the profile of t.txt. */
#ifndef TESTS_E2E_PROFILE_PROFILES_H
#define TESTS_E2E_PROFILE_PROFILES_H

#include "../core/traces.h"

static inline const char *profile_of(const char *options)
{
    return shell_ok("emberline profile --json t.txt %s", options);
}

/* The rows of a list that have time of their own, as "solve=3000 main=1000", in nanoseconds. */
static inline const char *self_times(const char *json, const char *list)
{
    const char *text = "";
    for (uint32_t i = 0; i < json_at(json, text_of("%s.#", list)); i++) {
        const double self_ns = json_at(json, text_of("%s.%u.self_s", list, i)) * 1e9;
        if (self_ns > 0)
            text = text_of("%s%s%s=%.0f", text, i > 0 ? " " : "",
                           json_text_at(json, text_of("%s.%u.name", list, i)), self_ns);
    }
    return text;
}

#define assert_functions(options, expected)                                                        \
    assert_string_equal(self_times(profile_of(options), "functions"), expected)

#endif

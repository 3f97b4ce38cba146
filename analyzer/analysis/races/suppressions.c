#include "analysis/races/suppressions.h"

#include <string.h>

enum subject { ON_VARIABLE = 1, ON_FUNCTION = 2, ON_FILE = 4, ON_MODULE = 8 };

static const struct kind {
    const char *name;
    uint32_t subjects;
} kinds[] = {
    {"variable", ON_VARIABLE},
    {"function", ON_FUNCTION},
    {"file", ON_FILE},
    {"line", ON_FILE},
    {"race", ON_VARIABLE | ON_FUNCTION | ON_FILE | ON_MODULE}, /* as in ThreadSanitizer's files */
};

struct rule {
    uint32_t subjects;
    uint32_t line; /* or 0 for any */
    char *pattern;
};

struct suppressions {
    GArray *rules;
};

/* ThreadSanitizer's patterns match any part of a name, unless ^ or $ ties them to an end. */
static char *loose_pattern(const char *text)
{
    const bool is_at_start = g_str_has_prefix(text, "^"), is_at_end = g_str_has_suffix(text, "$");
    const int length = (int)strlen(text) - is_at_start - is_at_end;
    return g_strdup_printf("%s%.*s%s", is_at_start ? "" : "*", length, text + is_at_start,
                           is_at_end ? "" : "*");
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_rule(char *text, struct rule *rule)
{
    char *pattern = strchr(text, ':');
    if (pattern == NULL)
        return "expected KIND:PATTERN, as in function:update_statistics";
    *pattern = '\0';
    pattern = g_strstrip(pattern + 1);
    const struct kind *kind = kinds;
    while (kind < kinds + G_N_ELEMENTS(kinds) &&
           g_ascii_strcasecmp(kind->name, g_strchomp(text)) != 0)
        kind++;
    if (kind == kinds + G_N_ELEMENTS(kinds))
        return "the kind must be variable, function, file, line or race";
    guint64 line = 0;
    if (strcmp(kind->name, "line") == 0) {
        char *const number = strrchr(pattern, ':');
        if (number == NULL ||
            !g_ascii_string_to_unsigned(number + 1, 10, 1, UINT32_MAX, &line, NULL))
            return "expected a file and a line, as in line:solver.c:120";
        *number = '\0';
    }
    if (pattern[0] == '\0')
        return "the pattern is empty";
    *rule = (struct rule){kind->subjects, (uint32_t)line,
                          kind->subjects & ON_MODULE ? loose_pattern(pattern) : g_strdup(pattern)};
    return NULL;
}

struct suppressions *suppressions_read(const char *path, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    g_autofree char *text = NULL;
    size_t size_bytes = 0;
    if (!g_file_get_contents(path, &text, &size_bytes, error))
        return NULL;
    struct suppressions *const suppressions = g_new(struct suppressions, 1);
    suppressions->rules = g_array_new(false, false, sizeof(struct rule));
    char *line = text + (g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
    for (uint32_t number = 1; line < text + size_bytes; number++) {
        char *const end = line + strcspn(line, "\r\n");
        char *const next = end + 1 + (end[0] == '\r' && end[1] == '\n');
        const bool is_text = *end != '\0' || end == text + size_bytes;
        *end = '\0';
        struct rule rule = {0};
        const char *fault = NULL;
        if (!is_text || !g_utf8_validate(line, -1, NULL))
            fault = "this is not UTF-8 text";
        else if (*g_strstrip(line) != '\0' && line[0] != '#')
            fault = parse_rule(line, &rule);
        if (fault != NULL) {
            error_set(error, ERROR_USAGE, "%s, line %u: %s", path, number, fault);
            suppressions_destroy(suppressions);
            return NULL;
        }
        if (rule.pattern != NULL)
            g_array_append_val(suppressions->rules, rule);
        line = next;
    }
    return suppressions;
}

void suppressions_destroy(struct suppressions *suppressions)
{
    if (suppressions == NULL)
        return;
    for (guint i = 0; i < suppressions->rules->len; i++)
        g_free(g_array_index(suppressions->rules, struct rule, i).pattern);
    g_array_unref(suppressions->rules);
    g_free(suppressions);
}

static bool matches(const struct rule *rule, enum subject subject, const char *text)
{
    return (rule->subjects & subject) && text != NULL && g_utf8_validate(text, -1, NULL) &&
           g_pattern_match_simple(rule->pattern, text);
}

/* A pattern may leave out the folders at the start of a path. */
static bool matches_path(const struct rule *rule, enum subject subject, const char *path)
{
    for (const char *rest = path; rest != NULL; rest = strchr(rest + (*rest != '\0'), '/'))
        if (matches(rule, subject, rest) || (*rest == '/' && matches(rule, subject, rest + 1)))
            return true;
    return false;
}

static bool matches_stack(const struct rule *rule, const struct race_stack *stack)
{
    for (guint i = 0; i < stack->frames->len; i++) {
        const ember_frame_info *const frame = &g_array_index(stack->frames, ember_frame_info, i);
        if (matches(rule, ON_FUNCTION, frame->name) ||
            matches_path(rule, ON_MODULE, frame->module) ||
            (matches_path(rule, ON_FILE, frame->file) &&
             (rule->line == 0 || rule->line == frame->line)))
            return true;
    }
    return false;
}

bool suppressions_match(const struct suppressions *suppressions, const struct race *race)
{
    for (guint i = 0; suppressions != NULL && i < suppressions->rules->len; i++) {
        const struct rule *const rule = &g_array_index(suppressions->rules, struct rule, i);
        if (matches(rule, ON_VARIABLE, race->variable) || matches_stack(rule, &race->first.stack) ||
            matches_stack(rule, &race->second.stack))
            return true;
    }
    return false;
}

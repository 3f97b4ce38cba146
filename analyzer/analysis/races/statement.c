#include "analysis/races/statement.h"

#include <glib.h>
#include <string.h>

/* A whole statement, which may follow the head of an `if` or a `for`. */
static const char assignment[] =
    "^(?:(?:else\\s+)?(?:if|for|while)\\s*(?<round>\\((?:[^()]|(?&round))*\\))\\s*)*\\{?\\s*"
    "(?<before>\\+\\+|--)?(?<whole>(?<star>\\(?\\*)?(?<name>[A-Za-z_]\\w*)\\)?"
    "(?<rest>(?:\\s*(?<square>\\[(?:[^][]|(?&square))*\\])|(?&round)|(?:\\.|->|%)\\w+)*))\\s*"
    "(?:(?<after>\\+\\+|--)|(?<operator>[-+*/%&|^]|<<|>>)?=(?!=)(?<value>[^;]*))?"
    "\\s*(?:;\\s*\\}?\\s*)?(?://.*|/\\*.*)?$";

static bool has_group(const GMatchInfo *match, const char *group)
{
    g_autofree char *text = g_match_info_fetch_named(match, group);
    return text != NULL && text[0] != '\0';
}

static enum statement_kind kind_of_operator(char sign)
{
    if (sign == '+' || sign == '-')
        return STATEMENT_SUMS;
    return sign == '*' ? STATEMENT_MULTIPLIES : STATEMENT_UPDATES;
}

static enum statement_kind kind_of(const GMatchInfo *match)
{
    if (has_group(match, "before") || has_group(match, "after"))
        return STATEMENT_SUMS;
    if (!has_group(match, "value"))
        return STATEMENT_OTHER;
    g_autofree char *sign = g_match_info_fetch_named(match, "operator");
    if (sign[0] != '\0')
        return kind_of_operator(sign[0]);

    g_autofree char *whole = g_match_info_fetch_named(match, "whole");
    g_autofree char *value = g_match_info_fetch_named(match, "value");
    g_autofree char *target = g_regex_escape_string(whole, -1);
    g_autofree char *leading = g_strdup_printf("^\\s*%s\\s*[-+]", target);
    g_autofree char *anywhere = g_strdup_printf("(?<![\\w.>])%s(?!\\w)", target);
    if (g_regex_match_simple(leading, value, G_REGEX_RAW, 0))
        return STATEMENT_SUMS;
    return g_regex_match_simple(anywhere, value, G_REGEX_RAW, 0) ? STATEMENT_UPDATES
                                                                 : STATEMENT_ASSIGNS;
}

struct statement statement_read(const char *line)
{
    enum { LONGEST_BYTES = 400 };
    struct statement statement = {STATEMENT_OTHER, NULL};
    if (line == NULL || strlen(line) > LONGEST_BYTES || !g_str_is_ascii(line))
        return statement;
    g_autoptr(GRegex) pattern = g_regex_new(assignment, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, line, 0, &match))
        return statement;
    statement.kind = kind_of(match);
    g_autofree char *rest = g_match_info_fetch_named(match, "rest");
    if (statement.kind != STATEMENT_OTHER && !has_group(match, "star") &&
        strstr(rest, "->") == NULL)
        statement.target = g_match_info_fetch_named(match, "name");
    return statement;
}

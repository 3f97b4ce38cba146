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

/* The updates that a reduction can make. Each pattern is for the whole statement without its
 * spaces, with @ for the target. A term has no operator that binds less tightly than a product
 * does. */
#define TERM "(?:[\\w.*/]|->|(?<nested>[([](?:[^][()]|(?&nested))*[])]))+"
#define LIMIT(less, more, name)                                                                    \
    "^(?:if\\((?<a>.+)" more "=?@\\)\\{?@=\\k<a>|if\\(@" less "=?(?<b>.+)\\)\\{?@=\\k<b>|"         \
    "@=(?:std::|f)?" name "f?\\((?:@,[^@]+|[^@]+,@)\\))$"

static const struct {
    const char *pattern, *reduction;
} reductions[] = {
    {"^[^@]*(?:(?:\\+\\+|--)@|@(?:\\+\\+|--|[-+]=[^@]+|=@[-+][^@?<>&|^=]+|=@[-+]" TERM "))$", "+"},
    {"^[^@]*@(?:\\*=[^@]+|=@\\*" TERM ")$", "*"},
    {"^[^@]*@(?:\\|=[^@]+|=@\\|" TERM ")$", "|"},
    {"^[^@]*@(?:&=[^@]+|=@&" TERM ")$", "&"},
    {"^[^@]*@(?:\\^=[^@]+|=@\\^" TERM ")$", "^"},
    {"^[^@]*@=@\\|\\|[^@?]+$", "||"},
    {"^[^@]*@=@&&[^@?|]+$", "&&"},
    {LIMIT("<", ">", "max"), "max"},
    {LIMIT(">", "<", "min"), "min"},
};

/* The statement in the form that the patterns above are for. */
static char *shape_of(const char *line, const char *whole)
{
    g_autofree char *target = g_regex_escape_string(whole, -1);
    g_autofree char *alone = g_strdup_printf("(?<![\\w.])(?<!->)%s(?!\\w)", target);
    g_autoptr(GRegex) targets = g_regex_new(alone, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) spare =
        g_regex_new("\\s|^else\\s|(?://|/\\*|;[^)]*$).*", G_REGEX_RAW, 0, NULL);
    g_autofree char *marked = g_regex_replace_literal(targets, line, -1, 0, "@", 0, NULL);
    return g_regex_replace_literal(spare, marked, -1, 0, "", 0, NULL);
}

static struct statement classify(const GMatchInfo *match, const char *line)
{
    if (!has_group(match, "before") && !has_group(match, "after") && !has_group(match, "value"))
        return (struct statement){.kind = STATEMENT_OTHER};
    g_autofree char *whole = g_match_info_fetch_named(match, "whole");
    g_autofree char *shape = shape_of(line, whole);
    for (size_t i = 0; i < G_N_ELEMENTS(reductions); i++)
        if (g_regex_match_simple(reductions[i].pattern, shape, G_REGEX_RAW, 0))
            return (struct statement){STATEMENT_UPDATES, reductions[i].reduction, NULL};
    const bool is_plain = has_group(match, "value") && !has_group(match, "operator") &&
                          strchr(shape, '@') == strrchr(shape, '@');
    return (struct statement){.kind = is_plain ? STATEMENT_ASSIGNS : STATEMENT_UPDATES};
}

struct statement statement_read(const char *line)
{
    enum { LONGEST_BYTES = 400 };
    struct statement statement = {.kind = STATEMENT_OTHER};
    if (line == NULL || strlen(line) > LONGEST_BYTES || !g_str_is_ascii(line))
        return statement;
    g_autoptr(GRegex) pattern = g_regex_new(assignment, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, line, 0, &match))
        return statement;
    statement = classify(match, line);
    g_autofree char *rest = g_match_info_fetch_named(match, "rest");
    /* A reduction clause takes a plain name, and not a member or an element. */
    if (rest[0] != '\0')
        statement.reduction = NULL;
    if (statement.kind != STATEMENT_OTHER && !has_group(match, "star") &&
        strstr(rest, "->") == NULL)
        statement.target = g_match_info_fetch_named(match, "name");
    return statement;
}

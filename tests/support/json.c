#include "support.h"

#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_tree.h>

/* Tests ask many things of one text, so its tree is kept. */
static yajl_val tree_of(const char *json)
{
    static char *last_json;
    static yajl_val tree;
    if (g_strcmp0(json, last_json) != 0) {
        char message[200] = "";
        g_clear_pointer(&last_json, g_free);
        yajl_tree_free(tree);
        tree = yajl_tree_parse(json, message, sizeof message);
        if (tree == NULL)
            fail_msg("not JSON: %s\n%.400s", message, json);
        last_json = g_strdup(json);
    }
    return tree;
}

static yajl_val find(const char *json, const char *path)
{
    yajl_val value = tree_of(json);
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    for (char **step = steps; *step != NULL && value != NULL && strcmp(*step, "#") != 0; step++) {
        const size_t index = strtoul(*step, NULL, 10);
        if (YAJL_IS_ARRAY(value))
            value = index < value->u.array.len ? value->u.array.values[index] : NULL;
        else
            value = yajl_tree_get(value, (const char *[]){*step, NULL}, yajl_t_any);
    }
    return value;
}

double json_at(const char *json, const char *path)
{
    yajl_val value = find(json, path);
    if (YAJL_IS_ARRAY(value) && g_str_has_suffix(path, "#"))
        return (double)value->u.array.len;
    if (YAJL_IS_NUMBER(value))
        return g_ascii_strtod(value->u.number.r, NULL);
    if (!YAJL_IS_TRUE(value) && !YAJL_IS_FALSE(value))
        fail_msg("no number at %s in:\n%.800s", path, json);
    return YAJL_IS_TRUE(value);
}

const char *json_text_at(const char *json, const char *path)
{
    yajl_val value = find(json, path);
    if (YAJL_IS_STRING(value))
        return text_of("%s", value->u.string);
    fail_msg("no text at %s in:\n%.800s", path, json);
    return "";
}

bool json_has(const char *json, const char *path)
{
    yajl_val value = find(json, path);
    return value != NULL && !YAJL_IS_NULL(value);
}

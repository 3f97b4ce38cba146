#include "base/json.h"

#include <math.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/digits.h"
#include "base/escape.h"

struct json {
    yajl_gen generator;
    GString *scratch;
};

/* The pieces are a few bytes each, too short to repay a call of fwrite. */
static void write_out(void *stream, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        putc_unlocked(bytes[i], stream);
}

struct json *json_create(FILE *stream, bool indented)
{
    struct json *json = g_new(struct json, 1);
    *json = (struct json){yajl_gen_alloc(NULL), g_string_new(NULL)};
    yajl_gen_config(json->generator, yajl_gen_print_callback, write_out, stream);
    yajl_gen_config(json->generator, yajl_gen_beautify, (int)indented);
    yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
    return json;
}

void json_destroy(struct json *json)
{
    yajl_gen_free(json->generator);
    g_string_free(json->scratch, TRUE);
    g_free(json);
}

static yajl_gen keyed(const struct json *json, const char *key)
{
    if (key != NULL)
        yajl_gen_string(json->generator, (const unsigned char *)key, strlen(key));
    return json->generator;
}

/* yajl passes a "number" through as it is. */
static void put_literal(struct json *json, const char *key, const char *literal)
{
    yajl_gen_number(keyed(json, key), literal, strlen(literal));
}

void json_object_begin(struct json *json, const char *key)
{
    yajl_gen_map_open(keyed(json, key));
}

void json_object_end(struct json *json)
{
    yajl_gen_map_close(json->generator);
}

void json_array_begin(struct json *json, const char *key)
{
    yajl_gen_array_open(keyed(json, key));
}

void json_array_end(struct json *json)
{
    yajl_gen_array_close(json->generator);
}

void json_null(struct json *json, const char *key)
{
    yajl_gen_null(keyed(json, key));
}

void json_bool(struct json *json, const char *key, bool value)
{
    yajl_gen_bool(keyed(json, key), value);
}

void json_count(struct json *json, const char *key, uint64_t value)
{
    put_literal(json, key, digits_append(g_string_truncate(json->scratch, 0), value)->str);
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    yajl_gen_integer(keyed(json, key), value);
}

void json_number(struct json *json, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    /* 0.1 should read as 0.1, so more digits are given only where they are needed. */
    if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", value), NULL) != value)
        g_ascii_dtostr(text, sizeof text, value);
    put_literal(json, key, isfinite(value) ? text : "null");
}

void json_text(struct json *json, const char *key, const char *text)
{
    if (text == NULL) {
        json_null(json, key);
        return;
    }
    /* yajl's own quoting would let DEL and the C1 controls through to a terminal. */
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : escape_bad_bytes(text);
    escape_quoted(g_string_truncate(json->scratch, 0), valid != NULL ? valid : text);
    put_literal(json, key, json->scratch->str);
}

void json_seconds(struct json *json, const char *key, int64_t ns)
{
    char text[DIGITS_MOST_BYTES + 2];
    if (ns < 0)
        json_null(json, key);
    else
        yajl_gen_number(keyed(json, key), text,
                        (size_t)(digits_put_decimal(text, (uint64_t)ns, 9) - text));
}

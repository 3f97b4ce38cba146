/* Streams JSON to a file. `key` is NULL for the outermost value, and inside an array. Write errors
 * are left in the stream, for its owner to find. */
#ifndef ANALYZER_BASE_JSON_H
#define ANALYZER_BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json;

struct json *json_create(FILE *stream, bool indented);
void json_destroy(struct json *json);

void json_object_begin(struct json *json, const char *key);
void json_object_end(struct json *json);
void json_array_begin(struct json *json, const char *key);
void json_array_end(struct json *json);

void json_null(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_count(struct json *json, const char *key, uint64_t value);
void json_integer(struct json *json, const char *key, int64_t value);
void json_number(struct json *json, const char *key, double value); /* NAN gives null */
void json_text(struct json *json, const char *key,
               const char *text); /* any bytes; NULL gives null */

/* Nanoseconds as seconds, to the last digit. A negative time is unknown, and gives null. */
void json_seconds(struct json *json, const char *key, int64_t ns);

#endif

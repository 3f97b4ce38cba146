/* An output file that appears whole or not at all. Until it is committed, it has no name, so a
 * failure or a signal leaves no partial file, and an existing file as it was. */
#ifndef ANALYZER_BASE_OUTPUT_H
#define ANALYZER_BASE_OUTPUT_H

#include <stdio.h>

#include "base/error.h"

struct output;

struct output *output_create(const char *path, GError **error);
FILE *output_stream(const struct output *output); /* also readable and seekable, if a file */
bool output_commit(struct output *output, GError **error);
void output_destroy(struct output *output);

/* What is at a path, for a message: "a file of 6 B", "a link to a folder". */
struct output_description {
    char text[64];
};
struct output_description output_describe(const char *path);

/* A file with no name in the temporary directory, open to read and write; -1 on failure. */
int output_scratch_fd(GError **error);

#endif

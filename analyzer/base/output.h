/* An output file that appears whole or not at all. Until it is committed, it has no name, so a
 * failure or a signal leaves no partial file, and an existing file as it was.
 *
 * An output replaces only an empty file or an earlier output of its kind, and never an input. It is
 * no more open to other users than the least open of its inputs. */
#ifndef ANALYZER_BASE_OUTPUT_H
#define ANALYZER_BASE_OUTPUT_H

#include <stdio.h>

#include "base/error.h"

struct output;

/* Whether the contents of a file, which is not empty, show that emberline wrote it. */
typedef bool output_recognizer(const char *bytes, size_t size_bytes);

/* A form that has room for a comment puts this in its first kilobyte, or for PDF in its metadata,
 * and is recognized by output_has_mark(). */
#define OUTPUT_MARK "Made by emberline, which may replace this file"
output_recognizer output_has_mark;

/* For the recognizers of other forms. */
bool output_starts_with(const char *bytes, size_t size_bytes, const char *start);

struct output_rules {
    /* NULL for a file in a folder of emberline's own: whatever has that name is replaced. */
    output_recognizer *recognizes;

    /* The paths that the output is made from, up to a NULL. "-" is standard input. With no list,
     * the output is for its owner alone. */
    const char *const *inputs;
    bool is_private; /* for its owner alone, whatever its inputs allow */
};

/* Fails with ERROR_REFUSED, and says what is at the path, if the rules do not let it be replaced.
 * output_commit() looks again. */
struct output *output_create(const char *path, const struct output_rules *rules, GError **error);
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

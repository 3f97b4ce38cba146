/* Reads the text form's strings, as escape_quoted() and any JSON library write them. */
#ifndef ANALYZER_IMPORT_TEXT_QUOTED_H
#define ANALYZER_IMPORT_TEXT_QUOTED_H

#include "base/error.h"

/* `*at` is a quote. Decodes the string in place, to start there, and moves `*at` past it. */
bool quoted_decode(char **at, GError **error);

#endif

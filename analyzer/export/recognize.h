/* Tells an earlier export from a file of the user's that has the same name, by how each form
 * starts. Change a recognizer with its writer, and keep what it knows of released ones. */
#ifndef ANALYZER_EXPORT_RECOGNIZE_H
#define ANALYZER_EXPORT_RECOGNIZE_H

#include "base/output.h"

output_recognizer recognize_ember, recognize_chrome, recognize_perfetto, recognize_sqlite,
    recognize_csv, recognize_dot;

output_recognizer recognize_folded;

#endif

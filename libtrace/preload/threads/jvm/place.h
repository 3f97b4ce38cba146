/* What a place in a Java method is called. The agent names waits with this, and `record` samples,
 * so that the two agree. */
#ifndef EMBER_PRELOAD_THREADS_JVM_PLACE_H
#define EMBER_PRELOAD_THREADS_JVM_PLACE_H

#include <stdbool.h>
#include <stdint.h>

/* Longer texts are cut. */
struct java_place {
    char name[256];  /* "com.example.Totals.add" */
    char file[256];  /* "com/example/Totals.java", or empty if the class does not say */
    uint32_t line;   /* or 0 */
    bool is_library; /* of the JDK, or of a language's own library, or made by them for a lambda */
};

/* Sets all but the line. `class_path` is like "com/example/Totals", and may end with a semicolon.
 * `file` is like "Totals.java", or NULL. */
void java_place_name(struct java_place *place, const char *class_path, const char *method,
                     const char *file);

#endif

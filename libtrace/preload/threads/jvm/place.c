#include "preload/threads/jvm/place.h"

#include <stdio.h>
#include <string.h>

static bool is_library(const char *name)
{
    static const char *const packages[] = {"java.",   "javax.",   "jdk.",   "sun.",    "com.sun.",
                                           "kotlin.", "kotlinx.", "scala.", "clojure."};
    for (size_t i = 0; i < sizeof packages / sizeof packages[0]; i++)
        if (strncmp(name, packages[i], strlen(packages[i])) == 0)
            return true;
    return false;
}

void java_place_name(struct java_place *place, const char *class_path, const char *method,
                     const char *file)
{
    /* The name of a hidden class, such as a lambda's, goes on with a sign and an address. */
    const size_t length = strcspn(class_path, ".+;");
    const bool is_hidden = class_path[length] == '.' || class_path[length] == '+';
    const char *const slash = strrchr(class_path, '/');
    snprintf(place->name, sizeof place->name, "%.*s.%s", (int)length, class_path, method);
    for (char *at = place->name; (at = strchr(at, '/')) != NULL;)
        *at = '.';
    place->file[0] = '\0';
    if (file != NULL)
        snprintf(place->file, sizeof place->file, "%.*s%s",
                 slash != NULL ? (int)(slash + 1 - class_path) : 0, class_path, file);
    place->is_library = is_hidden || is_library(place->name);
}

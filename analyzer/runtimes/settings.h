/* Settings that need no rebuild, for `emberline tune` to try. Each runtime lists its own. */
#ifndef ANALYZER_RUNTIMES_SETTINGS_H
#define ANALYZER_RUNTIMES_SETTINGS_H

#include "analysis/explain/explain.h"

#define FOR_CAUSE(name) (1U << CAUSE_##name)

/* A list of these ends with a row of zeros. */
struct setting {
    uint32_t causes; /* the findings that it may cure, as FOR_CAUSE() bits */

    /* Words like NAME=VALUE, in a shell's quoting. {half} stands for half the run's cores. With +=,
     * the value is added to the variable's present one, after a space. */
    const char *assignments;
};

/* The settings that the findings point to, each as a list of NAME=VALUE (GStrv). Those that the
 * environment has already are left out. Unref the array. */
GPtrArray *settings_to_try(const struct explanation *explanation);

#endif

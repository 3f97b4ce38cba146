/* Tells, without running it, whether an executable is a Haskell program that can write a log. */
#ifndef ANALYZER_RUNTIMES_GHC_EXECUTABLE_H
#define ANALYZER_RUNTIMES_GHC_EXECUTABLE_H

#include <stdbool.h>

/* What it was linked to do with the runtime's flags. */
enum ghc_flag_policy {
    GHC_FLAGS_UNKNOWN, /* it has been stripped */
    GHC_FLAGS_TAKEN,
    GHC_FLAGS_FROM_ENVIRONMENT, /* -rtsopts=ignore */
    GHC_FLAGS_REFUSED,          /* -rtsopts=none or ignoreAll */
};

struct ghc_executable {
    bool is_haskell;
    bool can_log; /* to a file of our choice, which GHC allows from 8.8 */
    bool is_dynamic;
    enum ghc_flag_policy policy;
};

/* All false for a file that cannot be read, or is not ELF. */
struct ghc_executable ghc_executable_inspect(const char *path);

#endif

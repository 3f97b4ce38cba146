/* Decides whether a program is to write a GHC eventlog for `record`, and to which file. */
#ifndef ANALYZER_RUNTIMES_GHC_LAUNCH_H
#define ANALYZER_RUNTIMES_GHC_LAUNCH_H

#include <glib.h>
#include <stdbool.h>

struct ghc_command {
    const char *executable; /* a path to read it by */
    const char *name;       /* its real path */
    char *const *argv;
    const char *ghcrts; /* the variable's value, or NULL */
    bool is_named;      /* the user gave it to `record`, and did not reach it through another */
};

struct ghc_plan {
    bool wants_log;
    bool by_arguments;  /* it is static, so no preload can give it the flags */
    const char *remedy; /* what it takes to have a log, if the program cannot write one; or NULL */
    char *own_log;      /* the file that the user's flags ask for, or NULL; the caller frees it */
};

/* All zero for a program that is not Haskell, and for GHC's own tools. */
struct ghc_plan ghc_plan_log(const struct ghc_command *command);

/* `argv` with the flags that write a log to `path`, or with NULL to the user's own file. */
char **ghc_add_log_flags(char *const *argv, const char *path);

#endif

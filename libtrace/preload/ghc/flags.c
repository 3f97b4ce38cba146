/* Gives GHC's runtime its flags, and keeps them from the program and from its children.
 *
 * On the command line, flags would stop a program linked with -rtsopts=none, and reach one linked
 * with -rtsopts=ignore as arguments. GHCRTS does neither, but every Haskell child would inherit it.
 * So the flags answer the runtime's one look at GHCRTS, and are never in the environment by that
 * name. See analyzer/runtimes/ghc/launch.c for the other side. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/ghc/flags.h"
#include "preload/real.h"

/* Set before main, and pointing into the first environment, which is never freed. */
static char *flags;
static const char *log_path;

static char *find_variable(const char *name)
{
    const size_t length = strlen(name);
    for (char **entry = environ; length > 0 && entry != NULL && *entry != NULL; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    }
    return NULL;
}

__attribute__((constructor)) static void restore_environment(void)
{
    real_find_all();
    flags = find_variable(GHC_FLAGS_VARIABLE);
    log_path = find_variable(GHC_LOG_VARIABLE);
    if (flags == NULL)
        return;
    unsetenv(GHC_FLAGS_VARIABLE);
    unsetenv(GHC_LOG_VARIABLE);

    const char *preloads = find_variable("LD_PRELOAD");
    const char *others = preloads != NULL ? strchr(preloads, ':') : NULL; /* this one is first */
    if (others != NULL)
        setenv("LD_PRELOAD", others + 1, 1);
    else
        unsetenv("LD_PRELOAD");
}

REAL_EXPORT char *getenv(const char *name)
{
    static atomic_flag given = ATOMIC_FLAG_INIT; /* guards nothing but itself */
    if (flags != NULL && strcmp(name, "GHCRTS") == 0 && !atomic_flag_test_and_set(&given))
        return flags;
    return find_variable(name);
}

/* A child of forkProcess opens its parent's log again, and would truncate it. */
static FILE *open_log_once(__typeof__(&fopen) real_open, const char *path, const char *mode)
{
    static atomic_flag opened = ATOMIC_FLAG_INIT; /* guards nothing but itself */
    if (log_path != NULL && path != NULL && strcmp(path, log_path) == 0) {
        if (atomic_flag_test_and_set(&opened))
            path = "/dev/null";
        mode = "wbe"; /* nor does a child keep it open */
    }
    return real_open(path, mode);
}

REAL_EXPORT FILE *fopen(const char *restrict filename, const char *restrict modes)
{
    return open_log_once(REAL(fopen), filename, modes);
}

REAL_EXPORT FILE *fopen64(const char *restrict filename, const char *restrict modes)
{
    return open_log_once(REAL(fopen64), filename, modes);
}

/* Records a Haskell program through the eventlog of its own runtime. */
#ifndef ANALYZER_IMPORT_GHC_LAUNCH_H
#define ANALYZER_IMPORT_GHC_LAUNCH_H

#include "base/error.h"

struct ghc_launch;

/* NULL unless argv[0], found on PATH, is a Haskell program that can write an eventlog. For one that
 * cannot, `advice` is set to a line to show and free. */
struct ghc_launch *ghc_launch_create(char *const *argv, char **advice);
void ghc_launch_destroy(struct ghc_launch *launch);

/* What to run, as a child of this process, while the launch lasts. Both belong to the launch. */
char **ghc_launch_argv(const struct ghc_launch *launch);
char **ghc_launch_environment(const struct ghc_launch *launch);

/* Once the program has ended: writes its log to `out_fd` as a .ember trace. */
bool ghc_launch_convert(const struct ghc_launch *launch, int out_fd, GError **error);

#endif

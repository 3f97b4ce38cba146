/* Records a Haskell program through the eventlog of its own runtime. */
#ifndef ANALYZER_RUNTIMES_GHC_LAUNCH_H
#define ANALYZER_RUNTIMES_GHC_LAUNCH_H

#include "runtimes/runtime.h"

/* As runtimes_launch(), for a Haskell program that can write an eventlog. */
struct launch *ghc_launch_create(char *const *argv, char **warning);

#endif

/* What `record` tells the preload for Haskell programs, which must be first in LD_PRELOAD. */
#ifndef EMBER_PRELOAD_GHC_FLAGS_H
#define EMBER_PRELOAD_GHC_FLAGS_H

#define GHC_FLAGS_VARIABLE "EMBERLINE_GHC_FLAGS" /* what the runtime is to take for GHCRTS */
#define GHC_LOG_VARIABLE "EMBERLINE_GHC_LOG"     /* the path in those flags */

#endif

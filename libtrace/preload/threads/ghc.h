/* Has GHC's runtime write an eventlog for `record`, however the program was started.
 *
 * On the command line, flags would stop a program linked with -rtsopts=none, and reach one linked
 * with -rtsopts=ignore as arguments. GHCRTS does neither, but every Haskell child would inherit it.
 * So the flags answer the runtime's one look at GHCRTS, and are never in the environment. Whether
 * to give any is for `record` to decide: see analyzer/recorder/eventlogs.h. */
#ifndef EMBER_PRELOAD_THREADS_GHC_H
#define EMBER_PRELOAD_THREADS_GHC_H

/* From the constructor. It changes nothing in a program that cannot be a Haskell one. */
void ghc_attach_if_linked(void);

#endif

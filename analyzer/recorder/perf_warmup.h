/* The kernel takes 10 ms or more over the first request for switch records, and it cannot be
 * interrupted. So a process of its own makes it, which holds up neither a drain nor the exit. */
#ifndef ANALYZER_RECORDER_PERF_WARMUP_H
#define ANALYZER_RECORDER_PERF_WARMUP_H

#include <stdatomic.h>

/* Call it once, with signals blocked. The flag that it returns is set when requests are quick. */
const atomic_bool *perf_warmup_start(void);

#endif

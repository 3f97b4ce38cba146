/* What a spawn takes of the time that shows as its parent's work. */
#ifndef ANALYZER_MODEL_SPAWN_COST_H
#define ANALYZER_MODEL_SPAWN_COST_H

#include "model/metadata.h"

/* As the process measured it, or else as a few of its chunks suggest, or else 0. */
double spawn_cost_ns(const struct trace_metadata *metadata, uint32_t process);

#endif

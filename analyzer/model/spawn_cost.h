/* What a spawn takes of the time that shows as its parent's work. */
#ifndef ANALYZER_MODEL_SPAWN_COST_H
#define ANALYZER_MODEL_SPAWN_COST_H

#include "model/metadata.h"

/* The cost that the process measured, or else an estimate from a few of its chunks, or else 0. */
double spawn_cost_ns(const struct trace_metadata *metadata, uint32_t process);

#endif

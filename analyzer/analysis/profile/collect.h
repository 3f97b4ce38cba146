/* Follows the model, and adds up the samples and waits that a profile's options keep. */
#ifndef ANALYZER_ANALYSIS_PROFILE_COLLECT_H
#define ANALYZER_ANALYSIS_PROFILE_COLLECT_H

#include "analysis/profile/profile.h"

/* Fills in `entries` and `on_cpu_ns`. */
bool profile_collect(struct profile *profile, const struct progress *progress, GError **error);

#endif

/* Cuts a range out of a trace, as a whole trace of its own with the same times.
 *
 * Each thread opens with those of its earlier events that still bear on the range, in their order
 * but all at the range's start. Each process that outlives the range ends with it, as one does
 * whose recording was stopped. Edges that lead out of the range are left out. */
#ifndef ANALYZER_EXPORT_EMBER_CUT_H
#define ANALYZER_EXPORT_EMBER_CUT_H

#include "export/ember/copier.h"

bool cut_range(struct copier *copier, GError **error);

#endif

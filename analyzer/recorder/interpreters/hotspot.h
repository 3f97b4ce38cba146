/* Walks the Java frames of a thread of another process, which runs the HotSpot JVM on x86-64.
 *
 * The frames come from the registers and the stack alone, so a copy of those serves as well as a
 * stopped thread. The JVM runs on meanwhile. Nothing that is read from it is trusted, every walk is
 * bounded, and a walk ends at the first frame that is not borne out by the JVM's own tables. */
#ifndef ANALYZER_RECORDER_INTERPRETERS_HOTSPOT_H
#define ANALYZER_RECORDER_INTERPRETERS_HOTSPOT_H

#include "recorder/sampling/unwind.h"

struct hotspot;

/* `file` is the JVM's library, which must outlive the result, and `bias` is added to its addresses.
 * It reads nothing until the JVM has begun to run Java. */
struct hotspot *hotspot_create(struct code_file *file, uint64_t bias);
void hotspot_destroy(struct hotspot *hotspot);

/* Whether the JVM has turned out to be one that cannot be read. */
bool hotspot_is_unknown(const struct hotspot *hotspot);

/* For struct vm_unwinder, with a struct hotspot as `user`. */
enum ember_unwind hotspot_unwind(void *user, struct vm_walk *walk);

#endif

/* Writes a .ember trace from events that come one at a time, with threads in any mix, in bounded
 * memory. A failure is kept, makes later calls do nothing, and is returned by builder_finish(). */
#ifndef ANALYZER_IMPORT_BUILDER_H
#define ANALYZER_IMPORT_BUILDER_H

#include <emberline/reader.h>

#include "base/error.h"
#include "format/encoder.h"

struct builder;
struct builder_thread;

struct builder *builder_create(int fd); /* which stays the caller's */
void builder_destroy(struct builder *builder);

/* A site's number, for a field. Equal sites get one number, and an empty one gets 0. */
uint32_t builder_site(struct builder *builder, const char *name, const char *file, uint32_t line);

/* A call stack's number, for a field. The frames are innermost first, and are copied. */
uint32_t builder_stack(struct builder *builder, const ember_frame_info *frames, uint32_t count,
                       enum ember_unwind unwind);

/* Finds or makes a thread, by the P and T of the text form. It lasts as long as the builder. */
struct builder_thread *builder_thread(struct builder *builder, uint32_t process, uint32_t thread);

/* Copies an event, and its texts, to the end of a thread. */
void builder_add(struct builder_thread *thread, const ember_event *event);

/* Adds events of which none is a thread_end. A long run is not copied, and gets chunks of its
 * own, which a reader that wants other types can skip. */
void builder_add_many(struct builder_thread *thread, const ember_event *events, uint32_t count);

/* Makes a batch's context hold for the thread's next event, in place of what earlier ones left. */
void builder_resume(struct builder_thread *thread, const ember_event *context, uint32_t count,
                    bool partial);

/* A process's facts, which the caller may change until the end. */
struct ember_stream_facts *builder_facts(struct builder *builder, uint32_t process);

/* Notes what is wrong with the source, at an offset in it. */
void builder_problem(struct builder *builder, enum ember_problem_kind kind, uint64_t offset_bytes,
                     const char *format, ...) G_GNUC_PRINTF(4, 5);
const GArray *builder_problems(const struct builder *builder); /* of ember_problem */

bool builder_failed(const struct builder *builder);
bool builder_finish(struct builder *builder, GError **error);

#endif

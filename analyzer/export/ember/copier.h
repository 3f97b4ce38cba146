/* Copies events from an open trace into a new .ember file. Threads and processes are indexes in the
 * old trace, and keep their ids in the new. */
#ifndef ANALYZER_EXPORT_EMBER_COPIER_H
#define ANALYZER_EXPORT_EMBER_COPIER_H

#include "export/ember/redactor.h"
#include "export/export.h"
#include "import/renumbering.h"
#include "model/walk.h"

struct copier {
    const struct export_job *job;
    struct builder *builder;
    struct redactor *redactor;       /* or NULL */
    struct builder_thread **threads; /* NULL until one has an event */
    struct renumbering renumbering;
    bool *in_step;           /* by thread: the events written so far lead up to its next chunk */
    bool *written, *damaged; /* by process */
    bool saw_gap;
};

void copier_init(struct copier *copier, const struct export_job *job, int fd);
void copier_finish(struct copier *copier);

void copier_add(struct copier *copier, uint32_t thread, const ember_event *event);

/* For an event that belongs to none of the process's threads. */
void copier_add_to_process(struct copier *copier, uint32_t process, const ember_event *event);

/* Call before any of a chunk's events are added. After a gap, it passes on what the chunk says was
 * open. It fails if the file cannot be written. */
bool copier_begin_chunk(struct copier *copier, const struct walk_run *run, GError **error);

/* Marks the processes that are not whole, and ends the file. */
bool copier_close(struct copier *copier, GError **error);

#endif

/* In a build, a script or a pipeline, the thing to change is a command and not a line.
 *
 * This module works out beforehand, for each command, what it would mean if cores stood idle until
 * that command's work was done: that it is a pipeline's slow stage, say, or that its launcher runs
 * one command at a time. A command with parallel work of its own has no such meaning, and is
 * explained like any other program. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_CULPRITS_H
#define ANALYZER_ANALYSIS_EXPLAIN_CULPRITS_H

#include "analysis/explain/cause.h"
#include "model/commands.h"

struct culprit {
    enum loss_kind kind; /* LOSS_NONE if the command is not to blame as a command */
    uint32_t subject;    /* the command that the finding names: this one, or one above it */
};

/* What a finding about a command rests on. */
struct command_evidence {
    int64_t life_ns, running_ns; /* of the subject; the second with all that it launched */
    int64_t most_gain_ns;        /* that the fix can bring, or -1 if the trace cannot say */

    int64_t alone_ns, late_ns; /* a job: it was the last under way; it could have started sooner */
    bool is_last;              /* no job began after it, while it ran */

    uint32_t count, slots; /* a launcher, or a job's: its commands, and how many ran at once */
    uint32_t launcher;     /* that launcher, or NO_COMMAND */

    /* The launcher's longest command, or the pipeline's next busiest stage; or NO_COMMAND. */
    uint32_t other;
    int64_t other_ns;
};

struct culprits {
    struct commands *commands;
    struct culprit *by_command; /* NULL if the run is one command */

    /* Private. */
    struct jobs *jobs;
    struct command_work *work;
};

struct culprits *culprits_create(const struct trace_metadata *metadata,
                                 const struct progress *progress, GError **error);
void culprits_destroy(struct culprits *culprits);

/* What it means that idle cores waited for a thread, where that would else be a loss of `kind`. */
struct culprit culprits_blame(const struct culprits *culprits, uint32_t thread,
                              enum loss_kind kind);

/* Whether a thread's command launches others or is in a pipeline, and so may wait for those. */
bool culprits_stands_by(const struct culprits *culprits, uint32_t thread);

/* Whether a thread's work is only that of starting one of many tiny commands. */
bool culprits_only_starts(const struct culprits *culprits, uint32_t thread);

struct command_evidence culprits_evidence(const struct culprits *culprits, struct culprit culprit);

#endif

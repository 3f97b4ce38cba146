/* Follows every process and thread that descends from the recorded program, from outside and with
 * no privilege, whether or not the recorder got into it. It works on the default main loop.
 *
 * `record` is a child subreaper, so a process whose parent has ended stays in the tree, and the
 * kernel's total of CPU time comes back to `record` in the end. */
#ifndef ANALYZER_RECORDER_TREE_H
#define ANALYZER_RECORDER_TREE_H

#include "recorder/cpu_audit.h"
#include "recorder/process.h"

struct tree;

/* Call it just before the program is launched. */
struct tree *tree_create(void);
void tree_destroy(struct tree *tree);

struct tree_options {
    struct images *images;   /* with none, processes are followed but not recorded */
    struct cpu_audit *audit; /* NULL if there are no images */
    int64_t open_ns;         /* when its readings start, or 0 for at once */
};

/* Starts on the child that `record` has launched, or on a running process and its descendants. */
void tree_follow_child(struct tree *tree, const struct tree_options *options, uint32_t pid,
                       char *const *argv);
void tree_follow_running(struct tree *tree, const struct tree_options *options, uint32_t pid);

/* The process with this id, which has just connected. It is added if it is not known yet. */
struct process *tree_process(struct tree *tree, uint32_t pid);

/* Call it once that process has connected. */
void tree_note_connection(struct tree *tree, const struct process *process);

/* Waits for each child of `record` that has died. Call it on SIGCHLD. */
void tree_reap(struct tree *tree);

/* Whether the first process has ended, and then its status as from waitpid(), or -1. */
bool tree_has_root_ended(const struct tree *tree, int *wait_status);

/* Whether any process lives. When that is in doubt, it looks thoroughly first. */
bool tree_has_processes(struct tree *tree);

/* Ends every image. If the processes that still live are `unexpected`, the trace says that they are
 * missing, and so does the result; otherwise that is NULL. Children are still reaped afterwards. */
const struct ember_unseen *tree_stop(struct tree *tree, bool unexpected);

/* Once the images are written, gives the audit its last reading. */
void tree_close_audit(struct tree *tree);

#endif

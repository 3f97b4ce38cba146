/* Tells a wait for another recorded thread, as on a pipe or for a child, from real input, output
 * and sleep. The first is idle time, and the loss belongs to whoever is busy.
 *
 * The recorder says whom a thread waits for only when it happens to see the thread asleep. So any
 * other wait follows the nearest one like it that was seen. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_PEERS_H
#define ANALYZER_ANALYSIS_EXPLAIN_PEERS_H

#include "model/observer.h"

struct peers;
struct sample_list;

struct peers *peers_create(const struct trace_metadata *metadata);
void peers_destroy(struct peers *peers);

/* Give it each CHANGE_PEER of the trace, in any order, and then sort them. */
void peers_add(struct peers *peers, const struct thread_state *thread, const struct change *change);
void peers_sort(struct peers *peers);

/* Gives their meaning to those of a thread's asleep samples that wait for another thread. */
void peers_mark_sleeps(const struct peers *peers, uint32_t thread, struct sample_list *asleep);

/* The same question for a wait that has events. */
bool peers_wait_is_idle(const struct peers *peers, const struct thread_state *thread,
                        const struct activity *wait);

#endif

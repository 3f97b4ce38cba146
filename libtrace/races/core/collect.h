/* Takes back the histories and the nodes that no cell refers to, so that the detector's memory
 * follows the program's and not the number of tasks that have run.
 *
 * Other threads are kept out of the detector meanwhile, but their fast paths go on. That is safe,
 * because a fast path stores only histories from its thread's cache, and those are kept too. */
#ifndef EMBER_RACES_COLLECT_H
#define EMBER_RACES_COLLECT_H

/* Runs a collection if one is still due. Call it from outside the detector. */
void collect(void);

#endif

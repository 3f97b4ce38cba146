/* Spreads a round's stops over its period, so that one sample does not colour the next.
 *
 * While a thread is held up, by a stop or because the sampler has taken its CPU, its siblings run
 * on to their next barrier or lock. Sampled then, they would seem to wait far more than they do. So
 * the sampler stops one thread each time that it wakes. If it has to displace a thread to wake at
 * all, it first moves to the CPU of the one that it will stop. Call these with the sampler's lock.
 */
#ifndef ANALYZER_RECORDER_SAMPLING_TURNS_H
#define ANALYZER_RECORDER_SAMPLING_TURNS_H

#include "recorder/sampling/state.h"

/* Turns cost twice as much as stopping all threads in one go. So they are taken only for a while
 * after a sample has found a thread busy waiting, as a biased one would. `backtrace` may be NULL.
 */
void turns_note_sample(struct sampler *sampler, const struct snapshot *snapshot,
                       const struct backtrace *backtrace, bool spins);

/* The same holds for a while for a thread whose stop ran on into a system call. The sampler's
 * timer, on that thread's own CPU, interrupts it wherever it is. */
void turns_note_skid(struct ember_sampled_thread *thread);

/* Call it after a round's visits. It stops a thread if one can be sampled fairly at once. */
void turns_begin(struct sampler *sampler);

/* Call these before and after the sleep that leads up to a turn. The first lets go of the lock for
 * a moment. */
void turns_prepare_next(struct sampler *sampler);
void turns_take_next(struct sampler *sampler);

#endif

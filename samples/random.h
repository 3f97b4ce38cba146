/* Random numbers that are the same on every machine, from a 64-bit linear congruential generator.
 */
#ifndef SAMPLES_RANDOM_H
#define SAMPLES_RANDOM_H

#include <stdint.h>

/* Only the high half of the state is random enough to use. */
static inline uint32_t random_next(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

/* From 0 up to, but not including, 1. */
static inline double random_fraction(uint64_t *state)
{
    return random_next(state) / 0x1p32;
}

#endif

/* Guesses each task id in a chunk from those before it. In a tree of tasks nearly every guess is
 * right and is stored as 0, so ids cost next to nothing. The encoder and the decoder must run it
 * alike: it is part of the format. */
#ifndef EMBER_FORMAT_PREDICTOR_H
#define EMBER_FORMAT_PREDICTOR_H

#include <emberline/events.h>

#include "format/bytes.h"

/* All zero at a chunk's start. The two stacks wrap around, as their tops are 8 bits wide. */
struct ember_predictor {
    uint64_t pooled[256], running[256];
    uint64_t last[EMBER_KIND_JOINED_TASK + 1]; /* by kind */
    uint8_t pooled_top, running_top;
};

static inline bool ember_kind_is_task(uint32_t kind)
{
    return kind >= EMBER_KIND_NEW_TASK && kind <= EMBER_KIND_JOINED_TASK;
}

/* A right guess is stored as 0. Any other id is stored as its distance from the last id of its
 * kind. The guess's own distance is never needed, so each smaller distance is raised by one, which
 * frees the code 0. */
static inline uint64_t ember_task_encode(uint64_t id, uint64_t guess, uint64_t last)
{
    if (id == guess)
        return 0;
    const uint64_t distance = ember_zigzag(id - last);
    return distance < ember_zigzag(guess - last) ? distance + 1 : distance;
}

static inline uint64_t ember_task_decode(uint64_t code, uint64_t guess, uint64_t last)
{
    if (code == 0)
        return guess;
    return last + ember_unzigzag(code <= ember_zigzag(guess - last) ? code - 1 : code);
}

/* Turns an id into its code or, if `decoding`, a code into its id, and learns from it. */
static inline uint64_t ember_predict(struct ember_predictor *predictor, uint32_t kind,
                                     uint64_t value, bool decoding)
{
    uint64_t id = 0, result = 0;
#define CODE(guess)                                                                                \
    (result = decoding ? ember_task_decode(value, guess, predictor->last[kind])                    \
                       : ember_task_encode(value, guess, predictor->last[kind]),                   \
     id = decoding ? result : value, (decoding ? value : result) == 0)

    switch (kind) {
    case EMBER_KIND_NEW_TASK:
        (void)CODE(predictor->last[EMBER_KIND_NEW_TASK] + 1);
        predictor->pooled[++predictor->pooled_top] = id;
        break;
    case EMBER_KIND_STARTED_TASK:
        if (CODE(predictor->pooled[predictor->pooled_top]))
            predictor->pooled_top--;
        predictor->running[++predictor->running_top] = id;
        break;
    case EMBER_KIND_STOPPED_TASK:
        if (CODE(predictor->running[predictor->running_top]))
            predictor->running_top--;
        break;
    case EMBER_KIND_DROPPED_TASK:
        if (CODE(predictor->pooled[predictor->pooled_top]))
            predictor->pooled_top--;
        break;
    default:
        (void)CODE(predictor->last[EMBER_KIND_STOPPED_TASK]);
    }
#undef CODE
    predictor->last[kind] = id;
    return result;
}

#endif

#include "preload/openmp/frame.h"

#include <pthread.h>
#include <stdlib.h>

THREAD_LOCAL struct frames frames;

static pthread_key_t exit_key;
static bool has_exit_key;

static void free_frames(void *unused)
{
    (void)unused;
    for (struct frame *frame = frames.base.above, *next; frame != NULL; frame = next) {
        next = frame->above;
        free(frame);
    }
    frames = (struct frames){0};
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, free_frames) == 0;
}

struct frame *frame_grow(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct frame *frame = frames.unpushed == 0 ? calloc(1, sizeof *frame) : NULL;
    if (frame == NULL) {
        frames.unpushed++;
        return frame_top();
    }
    frame->below = frame_top();
    frame->below->above = frame;
    pthread_once(&once, create_exit_key);
    if (has_exit_key)
        pthread_setspecific(exit_key, &frames);
    return frame;
}

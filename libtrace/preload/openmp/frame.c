#include "preload/openmp/frame.h"

#include <stdlib.h>

#include "preload/exit_key.h"
#include "preload/openmp/runtime.h"

THREAD_LOCAL struct frames frames;

static void free_frames(void *unused)
{
    (void)unused;
    for (struct frame *frame = frames.thread->base.above, *next; frame != NULL; frame = next) {
        next = frame->above;
        free(frame);
    }
    free(frames.thread);
    frames = (struct frames){0};
}

void frames_create(void)
{
    static struct exit_key key = {.destructor = free_frames};
    struct omp_thread *const thread = runtime_allocate(sizeof *thread);
    *thread = (struct omp_thread){0};
    frames = (struct frames){&thread->base, thread, 0};
    exit_key_set(&key, thread);
}

struct frame *frame_grow(void)
{
    struct frame *frame = frames.unpushed == 0 ? calloc(1, sizeof *frame) : NULL;
    if (frame == NULL) {
        frames.unpushed++;
        return frame_top();
    }
    frame->below = frame_top();
    frame->below->above = frame;
    return frame;
}

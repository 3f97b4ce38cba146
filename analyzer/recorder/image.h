/* One recorded process image: the memory that it shares with `record`, and the thread that drains
 * it. Only the main thread calls these. */
#ifndef ANALYZER_RECORDER_IMAGE_H
#define ANALYZER_RECORDER_IMAGE_H

#include "record/drain/drain.h"
#include "recorder/destination.h"

/* What a run's images share. */
struct image_setting {
    struct destination *destination;
    uint64_t run;
    int64_t open_ns, close_ns; /* as in ember_drain_options */
    const atomic_bool *may_watch;
    struct ember_spares spares;

    GMutex symbols_lock;
    struct symbols *symbols;
};

struct image;

/* Whether the limit on the size of files, which also holds for shared memory, leaves enough. */
bool image_memory_is_allowed(void);

/* Takes over the process's connection. `done` is called on the main loop once the stream has ended.
 * NULL sets errno. */
struct image *image_create(struct image_setting *setting, int connection, uint32_t pid,
                           GSourceFunc done, void *user);

/* After `done`. Returns why the recording stopped early, as ember_drain_error() does. */
int image_destroy(struct image *image);

void image_end(struct image *image, struct ember_ending ending);

/* Whether the image was seen to start an exec that did not fail. */
bool image_has_left_by_exec(const struct image *image);

/* Returns once what the image has recorded is in the file. */
void image_flush(struct image *image);

#endif

/* The process images of a run: each program that a process runs, from its fork or exec to its next
 * exec or its death. An image is one stream of the trace, written by one drain.
 *
 * A *connected* image has the recorder inside, and shares its rings with `record`. Any other is
 * seen from *outside*, through /proc alone. Only the main thread calls these. */
#ifndef ANALYZER_RECORDER_IMAGE_H
#define ANALYZER_RECORDER_IMAGE_H

#include "recorder/destination.h"
#include "recorder/drain_pool.h"
#include "recorder/procfs.h"

/* What a run's images share. */
struct images;

struct images_options {
    struct destination *destination;
    uint64_t run;
    struct ember_settings settings; /* for those seen from outside */
    uint32_t sample_rate;           /* 0 for no samples */
    void (*warn)(const char *format, ...);
};

/* Creating starts no thread, so the program can still be launched. `open_ns` is as in
 * ember_drain_options. Destroy them once none is being written. */
struct images *images_create(const struct images_options *options, GError **error);
bool images_start(struct images *images, int64_t open_ns, GError **error);
void images_destroy(struct images *images);

struct images_totals {
    uint32_t count;
    uint64_t thread_count;
    int64_t cpu_ns;  /* that they account for, or -1 if one of them cannot tell */
    bool has_failed; /* the trace could not be written, and a warning has said why */
};

struct images_totals images_totals(const struct images *images);
bool images_are_written(const struct images *images);

/* Appends the first few distinct obstacles and endings' `unseen` of the written images. */
void images_list_unseen(const struct images *images, GArray *unseen);

/* As sampler_await_parent(), if there is a sampler. */
void images_await_parent(struct images *images, uint32_t child);

/* Returns once all that has been recorded is in the file, with 0 or an errno. */
int images_flush(struct images *images);

/* Where an image takes over from the one before it. See ember_drain_options. */
struct image_start {
    struct ember_usage base;
    int64_t begin_ns, exec_ns;
};

struct image;

/* Answers a process that has connected and waits. NULL sets errno, and leaves it unanswered. */
struct image *image_connect(struct images *images, uint32_t pid, const struct image_start *start,
                            int connection);

struct outside_image {
    struct ember_process_facts facts;
    struct ember_unseen obstacle; /* its texts are interned */
    int64_t probation_ns;
    bool is_under_way; /* it began before the recording, and its threads count from now */
};

/* Starts on a process, and on the threads that it has now. NULL if it is gone. */
struct image *image_watch(struct images *images, const struct outside_image *outside,
                          const struct image_start *start);

/* Tells the image of a thread that began before `seen_ns`, whether or not it knows of it. */
void image_add_thread(struct image *image, uint32_t tid, int64_t seen_ns);

/* Whether a connected image has begun an exec that has not failed. `next` may be NULL. */
bool image_is_leaving_by_exec(const struct image *image, struct image_start *next);

/* Whether it is, and is a forked child's that has done next to nothing else. */
bool image_was_forked_to_exec(const struct image *image);

/* Whether its recorder has left because of a sandbox. It then also seems to be leaving by exec. */
bool image_is_sandboxed(const struct image *image);

/* Each of these gives the image up. The second works only until it is first written, and leaves no
 * trace of the image; if it returns false, the caller still has it. */
void image_end(struct image *image, struct ember_ending ending);
bool image_withdraw(struct image *image);

#endif

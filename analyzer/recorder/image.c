#include "recorder/image.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "record/common/socket.h"
#include "recorder/code_names.h"
#include "recorder/perf_warmup.h"
#include "recorder/sampling/sampler.h"
#include "recorder/shared_file.h"

enum { MOST_UNSEEN_LISTED = 3 }; /* of those that are missing, and of the others */

/* A process that ends sooner than this costs one step of its drain, and need not wait for that. */
#define FIRST_LOOK_NS (2 * EMBER_MS)
/* With more images than this to write, processes do wait, so that they cannot outrun the drains. */
enum { MOST_IMAGES_FOR_LATE_LOOKS = 256 };

struct images {
    struct images_options options;
    int64_t open_ns;
    const atomic_bool *may_watch;
    struct drain_pool *pool;
    struct symbols *symbols;
    struct ember_stacks *stacks;
    struct sampler *sampler;      /* or NULL */
    GQueue unwritten;             /* of images */
    struct images_totals written; /* of the others */
    _Atomic uint32_t live_count;  /* of the images that have not been given up */
    atomic_bool was_flushed;
    int64_t cpu_at_start_ns; /* `record`'s own */
    bool has_told_of_limit;
    GArray *unseen;
};

struct image {
    struct images *images;
    uint32_t pid;
    GList link; /* in `unwritten` */
    struct ember_shared shared;
    struct ember_drain *drain;
    bool is_written, is_given_up; /* it is destroyed when both hold */
    bool is_withdrawn;
    struct ember_unseen obstacle;

    pthread_mutex_t lock;
    GQueue found_threads; /* for the drain to take; guarded by the lock */
};

struct images *images_create(const struct images_options *options, GError **error)
{
    struct drain_pool *const pool = drain_pool_create(error);
    if (pool == NULL)
        return NULL;
    struct images *const images = g_new(struct images, 1);
    *images = (struct images){
        .options = *options,
        .pool = pool,
        .symbols = symbols_create(),
        .stacks = ember_stacks_create(EMBER_RECORDED_STACK_LIMIT),
        .unseen = g_array_new(FALSE, FALSE, sizeof(struct ember_unseen)),
    };
    if (images->stacks == NULL)
        g_abort(); /* as GLib does without memory */
    return images;
}

/* Samples are the first thing to do without, where threads are short. */
static void start_sampler(struct images *images)
{
    if (images->options.sample_rate == 0)
        return;
    images->sampler = sampler_create(&(struct sampler_options){
        .rate = images->options.sample_rate,
        .is_flight_recorder = images->options.settings.keep_bytes != 0,
        .perf_is_warm = images->may_watch,
        .symbols = images->symbols,
        .stacks = images->stacks,
    });
    if (images->sampler == NULL)
        images->options.warn("not sampling call stacks: cannot start a thread: %s",
                             g_strerror(errno));
}

bool images_start(struct images *images, int64_t open_ns, GError **error)
{
    images->open_ns = open_ns;
    images->cpu_at_start_ns = ember_process_cpu_ns((uint32_t)getpid());
    /* The threads seldom allocate, and would each take longer to set up a heap. */
    mallopt(M_ARENA_MAX, 1);
    if (!drain_pool_start(images->pool, error))
        return false;
    images->may_watch = perf_warmup_start();
    start_sampler(images);
    return true;
}

void images_destroy(struct images *images)
{
    if (images == NULL)
        return;
    drain_pool_destroy(images->pool);
    sampler_destroy(images->sampler);
    ember_stacks_destroy(images->stacks);
    symbols_destroy(images->symbols);
    g_array_unref(images->unseen);
    g_free(images);
}

void images_await_parent(struct images *images, uint32_t child)
{
    if (images->sampler != NULL)
        sampler_await_parent(images->sampler, child);
}

static void add_to_totals(struct images_totals *totals, const struct image *image)
{
    if (image->is_withdrawn)
        return;
    const int64_t cpu_ns = ember_drain_cpu_ns(image->drain);
    totals->cpu_ns = totals->cpu_ns < 0 || cpu_ns < 0 ? -1 : totals->cpu_ns + cpu_ns;
    totals->thread_count += atomic_load(&image->shared.area->thread_count);
    totals->count++;
}

struct images_totals images_totals(const struct images *images)
{
    struct images_totals totals = images->written;
    for (const GList *link = images->unwritten.head; link != NULL; link = link->next)
        add_to_totals(&totals, link->data);
    return totals;
}

bool images_are_written(const struct images *images)
{
    return images->unwritten.length == 0;
}

/* The texts are static or interned, so equal ones have one address. */
static void note_unseen(struct images *images, const struct ember_unseen *unseen)
{
    uint32_t like_count = 0;
    for (guint i = 0; i < images->unseen->len; i++) {
        const struct ember_unseen *const known =
            &g_array_index(images->unseen, struct ember_unseen, i);
        if (known->what == unseen->what)
            return;
        like_count += known->is_missing == unseen->is_missing;
    }
    if (like_count < MOST_UNSEEN_LISTED)
        g_array_append_vals(images->unseen, unseen, 1);
}

void images_list_unseen(const struct images *images, GArray *unseen)
{
    g_array_append_vals(unseen, images->unseen->data, images->unseen->len);
}

int images_flush(struct images *images)
{
    images->was_flushed = true;
    for (const GList *link = images->unwritten.head; link != NULL; link = link->next) {
        const struct image *const image = link->data;
        if (!image->is_given_up && atomic_load(&image->shared.area->state) == EMBER_AREA_READY)
            ember_area_flush(&image->shared);
    }
    return destination_error(images->options.destination);
}

static void destroy(struct image *image)
{
    if (image->drain != NULL)
        ember_drain_destroy(image->drain);
    ember_shared_finish(&image->shared, false);
    g_queue_clear_full(&image->found_threads, g_free);
    g_free(image);
}

/* Each kind of trouble gets one line, however many processes meet it. */
static void warn_of_trouble(struct images *images, const struct image *image)
{
    const struct ember_area *const area = image->shared.area;
    const int error = ember_drain_error(image->drain);
    const bool lacked_memory = error == ENOMEM || atomic_load(&area->lacked_memory) != 0;
    if (error != 0 && error != ENOMEM) {
        if (!images->written.has_failed)
            images->options.warn("recording stopped: cannot write %s: %s",
                                 destination_path(images->options.destination),
                                 ember_drain_error_text(error));
        images->written.has_failed = true;
    } else if (!images->has_told_of_limit &&
               (lacked_memory || atomic_load(&area->unrecorded) != 0)) {
        images->has_told_of_limit = true;
        images->options.warn("some events of process %u were not recorded: %s", image->pid,
                             lacked_memory ? "no more memory could be mapped. Raise `ulimit -v`"
                                           : "it had too many threads at once for their rings");
    }
}

static void on_written(void *user)
{
    struct image *const image = user;
    struct images *const images = image->images;
    warn_of_trouble(images, image);
    if (image->obstacle.what != NULL && !image->is_withdrawn)
        note_unseen(images, &image->obstacle);
    add_to_totals(&images->written, image);
    g_queue_unlink(&images->unwritten, &image->link);
    image->is_written = true;
    if (image->is_given_up)
        destroy(image);
}

/* The drain calls the next six, on the pool's threads. */

static int write_block(void *user, const uint8_t *bytes, size_t size_bytes)
{
    const struct image *const image = user;
    return destination_write(image->images->options.destination, bytes, size_bytes);
}

static bool take_thread(void *user, struct ember_found_thread *thread)
{
    struct image *const image = user;
    pthread_mutex_lock(&image->lock);
    g_autofree struct ember_found_thread *found = g_queue_pop_head(&image->found_threads);
    pthread_mutex_unlock(&image->lock);
    if (found != NULL)
        *thread = *found;
    return found != NULL;
}

static ember_site_info name_code(void *user, const struct ember_site_view *site)
{
    struct image *const image = user;
    return code_names_find(image->images->symbols, &image->shared, site);
}

static uint32_t stack_of_code(void *user, const struct ember_site_view *site)
{
    struct image *const image = user;
    return code_names_add_stack(image->images->symbols, image->images->stacks, &image->shared,
                                site);
}

static bool next_stack_block(void *user, struct ember_encoder *encoder, struct ember_stream *stream,
                             bool is_ending, struct ember_block *block)
{
    struct images *const images = user;
    if (images->sampler != NULL)
        sampler_finish_names(images->sampler, images->live_count == 0 || images->was_flushed);
    const struct ember_stack_source table = ember_stacks_source(images->stacks);
    return table.next_block(table.table, encoder, stream, is_ending, block);
}

static const char *take_note(void *user)
{
    return symbols_take_note(((const struct image *)user)->images->symbols);
}

/* `fd` is the shared file, or -1 for an image that shares nothing. NULL sets errno. */
static struct image *create(struct images *images, uint32_t pid, int fd)
{
    struct image *const image = g_new(struct image, 1);
    *image = (struct image){
        .images = images, .pid = pid, .link.data = image, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!ember_shared_init(&image->shared, fd)) {
        g_free(image);
        return NULL;
    }
    image->shared.is_remote = image->shared.sites.follows = image->shared.rings.follows = true;
    return image;
}

/* Returns the image, or destroys it. `outside` is NULL for a connected one. */
static struct image *start_drain(struct image *image, const struct image_start *start,
                                 const struct outside_image *outside)
{
    struct images *const images = image->images;
    const int64_t now_ns = ember_monotonic_ns();
    const bool looks_late =
        outside == NULL && images->unwritten.length < MOST_IMAGES_FOR_LATE_LOOKS;
    atomic_store(&image->shared.area->first_look_is_coming, looks_late);
    image->drain = ember_drain_create(&(struct ember_drain_options){
        .shared = &image->shared,
        .run = images->options.run,
        .pid = image->pid,
        .open_ns = images->open_ns,
        .may_watch = images->may_watch,
        .user = image,
        .write = write_block,
        .base = start->base,
        .begin_ns = start->begin_ns,
        .exec_ns = start->exec_ns,
        .obstacle = image->obstacle,
        .probation_end_ns = now_ns + (outside != NULL ? outside->probation_ns : 0),
        .take_thread = take_thread,
        .name_code = name_code,
        .take_note = take_note,
        .stacks = {next_stack_block, images},
        .stack_of_code = stack_of_code,
        .samples = images->sampler != NULL ? sampler_source(images->sampler)
                                           : (struct ember_sample_source){0},
        .omits_samples = images->options.sample_rate == 0,
    });
    if (image->drain == NULL) {
        destroy(image);
        errno = ENOMEM;
        return NULL;
    }
    images->live_count++;
    g_queue_push_tail_link(&images->unwritten, &image->link);
    drain_pool_add(images->pool, image->drain, &image->shared,
                   looks_late ? now_ns + FIRST_LOOK_NS : INT64_MAX, on_written, image);
    return image;
}

struct image *image_connect(struct images *images, uint32_t pid, const struct image_start *start,
                            int connection)
{
    const int fd = shared_file_create("emberline", shared_file_most_bytes());
    struct image *image = fd >= 0 ? create(images, pid, fd) : NULL;
    if (image != NULL)
        image = start_drain(image, start, NULL);
    if (image != NULL) {
        ember_socket_send(connection, image->shared.button, drain_pool_doorbell_fd(images->pool));
        ember_socket_send(connection, image->shared.button, fd);
    }
    if (fd >= 0)
        close(fd);
    return image;
}

/* `base` is NULL for a thread whose totals count from now. */
static bool queue_thread(struct image *image, uint32_t tid, int64_t seen_ns,
                         const struct ember_usage *base)
{
    struct ember_found_thread found = {.tid = tid, .begin_ns = seen_ns};
    /* A thread that has yet to get a CPU has no times. */
    ember_read_thread_times(image->pid, tid, &found.reading);
    if (!ember_read_thread_status(image->pid, tid, &found.reading))
        return false;
    found.reading_ns = ember_monotonic_ns();
    found.base = base != NULL ? *base : found.reading.usage;
    pthread_mutex_lock(&image->lock);
    g_queue_push_tail(&image->found_threads, g_memdup2(&found, sizeof found));
    pthread_mutex_unlock(&image->lock);
    return true;
}

struct image *image_watch(struct images *images, const struct outside_image *outside,
                          const struct image_start *start)
{
    const uint32_t pid = outside->facts.pid;
    struct image *image = create(images, pid, -1);
    if (image == NULL)
        return NULL;
    const int64_t now_ns = ember_monotonic_ns();
    if (!queue_thread(image, pid, start->begin_ns != 0 ? start->begin_ns : now_ns,
                      outside->is_under_way ? NULL : &start->base)) {
        destroy(image);
        return NULL;
    }
    g_autoptr(GArray) tids = procfs_list_threads(pid);
    for (guint i = 0; i < tids->len; i++)
        if (g_array_index(tids, uint32_t, i) != pid)
            queue_thread(image, g_array_index(tids, uint32_t, i), now_ns,
                         outside->is_under_way ? NULL : &(struct ember_usage){0});

    /* `record` fills in what the recorder inside would have. */
    struct ember_area *const area = image->shared.area;
    area->settings = images->options.settings;
    area->settings.classes |= EMBER_CLASS_SCHED;
    area->clock = EMBER_CLOCK_MONOTONIC;
    area->started = ember_clock_pair(area->clock);
    area->facts = outside->facts;
    image->obstacle = outside->obstacle;
    atomic_store(&area->state, EMBER_AREA_READY);
    image = start_drain(image, start, outside);
    if (image != NULL)
        ember_area_wake_drainer(&image->shared);
    return image;
}

void image_add_thread(struct image *image, uint32_t tid, int64_t seen_ns)
{
    if (!image->is_written && queue_thread(image, tid, seen_ns, &(struct ember_usage){0}))
        ember_area_wake_drainer(&image->shared);
}

bool image_is_leaving_by_exec(const struct image *image, struct image_start *next)
{
    const struct ember_area *const area = image->shared.area;
    if (atomic_load(&area->exec_ticks) == 0)
        return false;
    if (next != NULL)
        *next = (struct image_start){.base = area->exec_usage, .exec_ns = area->exec_ns};
    return true;
}

bool image_is_sandboxed(const struct image *image)
{
    return atomic_load(&image->shared.area->is_sandboxed) != 0;
}

bool image_was_forked_to_exec(const struct image *image)
{
    return ember_area_was_forked_to_exec(image->shared.area);
}

void image_end(struct image *image, struct ember_ending ending)
{
    static const struct ember_unseen stacks_are_full = {
        "The run had more distinct call stacks than a trace holds, so later ones lack their "
        "callers.",
        "Record a shorter time, or lower `--samples`.", false};
    image->is_given_up = true;
    image->images->live_count--;
    ending.recorder_cpu_ns =
        ember_process_cpu_ns((uint32_t)getpid()) - image->images->cpu_at_start_ns;
    if (ending.unseen == NULL && ember_stacks_overflowed(image->images->stacks))
        ending.unseen = &stacks_are_full;
    if (ending.unseen != NULL)
        note_unseen(image->images, ending.unseen);
    if (image->is_written)
        destroy(image);
    else
        ember_drain_end(image->drain, ending);
}

bool image_withdraw(struct image *image)
{
    if (image->is_written || !ember_drain_withdraw(image->drain))
        return false;
    image->images->live_count--;
    return image->is_withdrawn = image->is_given_up = true;
}

#include "recorder/drain_pool.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "read/array.h"
#include "recorder/shared_file.h"
#include "recorder/thread.h"

enum { MAX_WORKERS = 32, POOL_BUTTON = 0 }; /* that button wakes a worker for no drain */

/* Another worker is started when a drain has been due for this long. */
#define BACKLOG_NS EMBER_MS

struct job {
    struct drain_pool *pool;
    struct ember_drain *drain;
    uint32_t button;
    int64_t due_ns;
    GSequenceIter *place; /* in `waiting`; NULL while a thread has the job */
    bool was_rung;        /* since its step began */
    void (*done)(void *user);
    void *user;
};

struct drain_pool {
    int doorbell_fd;
    struct ember_doorbell *doorbell;
    uint32_t worker_limit, encoder_limit;

    pthread_mutex_t lock; /* guards the rest; not GLib's, which ThreadSanitizer cannot see */
    pthread_cond_t work_came, ending_came, encoder_came;
    GPtrArray *jobs;      /* by button; NULL for a free one */
    GArray *free_buttons; /* of uint32_t */
    GSequence *waiting;   /* of jobs, the soonest due first */
    GQueue ended;         /* of jobs for the finisher */

    /* One for each thread, up to their limit. The last to be put back is the next taken, as it is
     * still in a cache. */
    GPtrArray *encoders;

    pthread_t threads[1 + MAX_WORKERS]; /* the finisher, and then the workers */
    uint32_t thread_count, idle_count;
    int64_t listens_until_ns; /* for the one worker that waits at the doorbell; 0 if none does */
    bool is_closing;
};

struct drain_pool *drain_pool_create(GError **error)
{
    const int fd = shared_file_create("emberline-doorbell", sizeof(struct ember_doorbell));
    struct ember_doorbell *const doorbell =
        fd >= 0 ? ember_map_file(fd, 0, sizeof *doorbell) : NULL;
    if (doorbell == NULL) {
        error_set(error, ERROR_FAILED, "cannot make shared memory: %s", g_strerror(errno));
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    ember_doorbell_own(doorbell);
    struct drain_pool *const pool = g_new(struct drain_pool, 1);
    *pool = (struct drain_pool){
        .doorbell_fd = fd,
        .doorbell = doorbell,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .work_came = PTHREAD_COND_INITIALIZER,
        .ending_came = PTHREAD_COND_INITIALIZER,
        .encoder_came = PTHREAD_COND_INITIALIZER,
        .jobs = g_ptr_array_new(),
        .free_buttons = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .waiting = g_sequence_new(NULL),
        .encoders = g_ptr_array_new(),
    };
    g_ptr_array_set_size(pool->jobs, POOL_BUTTON + 1);
    return pool;
}

void drain_pool_destroy(struct drain_pool *pool)
{
    if (pool == NULL)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->work_came);
    pthread_cond_broadcast(&pool->ending_came);
    pthread_mutex_unlock(&pool->lock);
    ember_doorbell_ring(pool->doorbell, POOL_BUTTON);
    for (uint32_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);

    for (guint i = 0; i < pool->encoders->len; i++)
        ember_encoder_destroy(pool->encoders->pdata[i]);
    g_ptr_array_unref(pool->encoders);
    g_sequence_free(pool->waiting);
    g_array_unref(pool->free_buttons);
    g_ptr_array_unref(pool->jobs);
    pthread_mutex_unlock(&pool->doorbell->owner_lives);
    munmap(pool->doorbell, sizeof *pool->doorbell);
    close(pool->doorbell_fd);
    g_free(pool);
}

int drain_pool_doorbell_fd(const struct drain_pool *pool)
{
    return pool->doorbell_fd;
}

/* From here on, the lock is held unless a function takes it. */

static int by_due_time(const void *left, const void *right, void *unused)
{
    (void)unused;
    return EMBER_ORDER(((const struct job *)left)->due_ns, ((const struct job *)right)->due_ns);
}

static void schedule(struct drain_pool *pool, struct job *job, int64_t due_ns)
{
    if (job->place != NULL)
        g_sequence_remove(job->place);
    job->due_ns = due_ns;
    job->place = g_sequence_insert_sorted(pool->waiting, job, by_due_time, NULL);
    if (due_ns < pool->listens_until_ns)
        ember_doorbell_ring(pool->doorbell, POOL_BUTTON);
}

static void press(struct drain_pool *pool, uint32_t button, int64_t now_ns)
{
    for (; button < pool->jobs->len; button += EMBER_BUTTON_COUNT) {
        struct job *const job = pool->jobs->pdata[button];
        if (job != NULL && job->place == NULL)
            job->was_rung = true;
        else if (job != NULL && job->due_ns > now_ns)
            schedule(pool, job, now_ns);
    }
}

static void answer_doorbell(struct drain_pool *pool, int64_t now_ns)
{
    _Atomic uint64_t *const pressed = pool->doorbell->pressed;
    for (uint32_t first = 0; first < MIN(pool->jobs->len, EMBER_BUTTON_COUNT); first += 64)
        if (atomic_load(&pressed[first / 64]) != 0)
            for (uint64_t bits = atomic_exchange(&pressed[first / 64], 0); bits != 0;
                 bits &= bits - 1)
                press(pool, first + (uint32_t)__builtin_ctzll(bits), now_ns);
}

static struct job *soonest(const struct drain_pool *pool)
{
    GSequenceIter *const first = g_sequence_get_begin_iter(pool->waiting);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static struct ember_encoder *take_encoder(struct drain_pool *pool)
{
    while (pool->encoders->len == 0)
        pthread_cond_wait(&pool->encoder_came, &pool->lock);
    return g_ptr_array_steal_index(pool->encoders, pool->encoders->len - 1);
}

static void put_encoder(struct drain_pool *pool, struct ember_encoder *encoder)
{
    g_ptr_array_add(pool->encoders, encoder);
    pthread_cond_signal(&pool->encoder_came);
}

/* Returns 0 or an errno. */
static int add_thread(struct drain_pool *pool, const char *name, void *(*run)(void *))
{
    const bool shares = pool->thread_count >= pool->encoder_limit;
    struct ember_encoder *const encoder = shares ? NULL : ember_encoder_create();
    const int error =
        shares || encoder != NULL
            ? recorder_thread_start(&pool->threads[pool->thread_count], name, run, pool)
            : ENOMEM;
    if (error != 0) {
        ember_encoder_destroy(encoder);
        return error;
    }
    if (!shares)
        g_ptr_array_insert(pool->encoders, 0, encoder);
    pool->thread_count++;
    return 0;
}

static void *work(void *user);

static void call_for_help(struct drain_pool *pool, int64_t now_ns)
{
    const struct job *const next = soonest(pool);
    if (next == NULL || next->due_ns > now_ns || pool->listens_until_ns != 0)
        return;
    if (pool->idle_count > 0)
        pthread_cond_signal(&pool->work_came);
    else if (now_ns - next->due_ns >= BACKLOG_NS && pool->thread_count <= pool->worker_limit &&
             add_thread(pool, "drain", work) != 0)
        pool->worker_limit = 0;
}

static void take_step(struct drain_pool *pool, struct job *job, int64_t now_ns)
{
    g_sequence_remove(g_steal_pointer(&job->place));
    job->was_rung = false;
    call_for_help(pool, now_ns);
    struct ember_encoder *const encoder = take_encoder(pool);
    pthread_mutex_unlock(&pool->lock);
    const int64_t next_ns = ember_drain_step(job->drain, encoder, true);
    pthread_mutex_lock(&pool->lock);
    put_encoder(pool, encoder);
    if (next_ns != EMBER_DRAIN_DONE) {
        schedule(pool, job, job->was_rung ? MIN(next_ns, ember_monotonic_ns()) : next_ns);
    } else {
        g_queue_push_tail(&pool->ended, job);
        pthread_cond_signal(&pool->ending_came);
    }
}

static void rest(struct drain_pool *pool, uint32_t ring_count, int64_t until_ns)
{
    if (pool->listens_until_ns != 0) {
        pool->idle_count++;
        pthread_cond_wait(&pool->work_came, &pool->lock);
        pool->idle_count--;
        return;
    }
    pool->listens_until_ns = until_ns;
    pthread_mutex_unlock(&pool->lock);
    ember_doorbell_wait(pool->doorbell, ring_count, until_ns);
    pthread_mutex_lock(&pool->lock);
    pool->listens_until_ns = 0;
}

static void *work(void *user)
{
    struct drain_pool *const pool = user;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_closing) {
        const uint32_t ring_count = atomic_load(&pool->doorbell->ring_count);
        const int64_t now_ns = ember_monotonic_ns();
        answer_doorbell(pool, now_ns);
        struct job *const job = soonest(pool);
        if (job != NULL && job->due_ns <= now_ns)
            take_step(pool, job, now_ns);
        else
            rest(pool, ring_count, job != NULL ? job->due_ns : INT64_MAX);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static gboolean retire(void *user)
{
    g_autofree struct job *job = user;
    struct drain_pool *const pool = job->pool;
    pthread_mutex_lock(&pool->lock);
    pool->jobs->pdata[job->button] = NULL;
    g_array_append_val(pool->free_buttons, job->button);
    pthread_mutex_unlock(&pool->lock);
    job->done(job->user);
    return G_SOURCE_REMOVE;
}

static void *finish_all(void *user)
{
    struct drain_pool *const pool = user;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_closing) {
        struct job *const job = g_queue_pop_head(&pool->ended);
        if (job == NULL) {
            pthread_cond_wait(&pool->ending_came, &pool->lock);
            continue;
        }
        struct ember_encoder *const encoder = take_encoder(pool);
        pthread_mutex_unlock(&pool->lock);
        ember_drain_finish(job->drain, encoder);
        pthread_mutex_lock(&pool->lock);
        put_encoder(pool, encoder);
        g_idle_add_full(G_PRIORITY_DEFAULT, retire, job, NULL);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Under `ulimit -v` they leave half of it for names, as libdw exits when it gets no memory. */
static uint32_t most_encoders(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return (uint32_t)CLAMP(limit.rlim_cur / 2 / ember_encoder_bytes(), 1, 1 + MAX_WORKERS);
}

bool drain_pool_start(struct drain_pool *pool, GError **error)
{
    pthread_mutex_lock(&pool->lock);
    pool->encoder_limit = most_encoders();
    pool->worker_limit = MIN(g_get_num_processors(), pool->encoder_limit - 1);
    int code = add_thread(pool, "drain-finish", finish_all);
    code = code != 0 ? code : add_thread(pool, "drain", work);
    pthread_mutex_unlock(&pool->lock);
    return code == 0 || error_set(error, ERROR_FAILED,
                                  "cannot start the recorder's threads: %s. Raise `ulimit %s`",
                                  g_strerror(code), code == ENOMEM ? "-v" : "-u");
}

void drain_pool_add(struct drain_pool *pool, struct ember_drain *drain, struct ember_shared *shared,
                    int64_t first_step_ns, void (*done)(void *user), void *user)
{
    struct job *const job = g_new(struct job, 1);
    *job = (struct job){.pool = pool, .drain = drain, .done = done, .user = user};
    pthread_mutex_lock(&pool->lock);
    if (pool->free_buttons->len > 0) {
        job->button = g_array_index(pool->free_buttons, uint32_t, pool->free_buttons->len - 1);
        g_array_set_size(pool->free_buttons, pool->free_buttons->len - 1);
        pool->jobs->pdata[job->button] = job;
    } else {
        job->button = pool->jobs->len;
        g_ptr_array_add(pool->jobs, job);
    }
    shared->doorbell = pool->doorbell;
    shared->button = job->button;
    schedule(pool, job, first_step_ns);
    pthread_mutex_unlock(&pool->lock);
}

#include "import/ghc/spans.h"

#include <errno.h>
#include <unistd.h>

#include "base/output.h"

enum { PAGE_SPANS = 8192 };

static const char START[] = "START ";
static const char STOP[] = "STOP ";

struct open_span {
    uint64_t key;            /* its site and its thread */
    uint64_t index;          /* among all spans */
    struct open_span *outer; /* the one with the same key that it is nested in */
    GList link;              /* in its site's queue */
};

struct spans {
    struct labels *labels;
    GHashTable *innermost; /* open_span by key */
    GHashTable *by_site;   /* a GQueue of open_span, oldest first */
    uint64_t count, read_count;
    int fd; /* every full page, or -1 until there is one */
    GError *error;
    struct span page[PAGE_SPANS];
};

static void free_queue(void *data)
{
    GQueue *queue = data;
    while (queue->head != NULL)
        g_free(g_queue_pop_head_link(queue)->data);
    g_queue_free(queue);
}

struct spans *spans_create(struct labels *labels)
{
    struct spans *spans = g_new0(struct spans, 1);
    spans->labels = labels;
    spans->innermost = g_hash_table_new(g_int64_hash, g_int64_equal);
    spans->by_site = g_hash_table_new_full(NULL, NULL, NULL, free_queue);
    spans->fd = -1;
    return spans;
}

void spans_destroy(struct spans *spans)
{
    g_hash_table_destroy(spans->innermost);
    g_hash_table_destroy(spans->by_site);
    if (spans->fd >= 0)
        close(spans->fd);
    g_clear_error(&spans->error);
    g_free(spans);
}

static bool has_prefix(const struct ghc_event *event, const char *prefix)
{
    return event->size > strlen(prefix) && memcmp(event->payload, prefix, strlen(prefix)) == 0;
}

bool is_span_message(const struct ghc_event *event)
{
    return event->type == GHC_USER_MESSAGE && (has_prefix(event, START) || has_prefix(event, STOP));
}

static void expect_bytes(struct spans *spans, ssize_t done, size_t wanted)
{
    if (done != (ssize_t)wanted && spans->error == NULL)
        error_set(&spans->error, ERROR_FAILED, "cannot use a scratch file in %s: %s",
                  g_get_tmp_dir(), g_strerror(done < 0 ? errno : ENOSPC));
}

static void store(struct spans *spans, const void *bytes, size_t size, uint64_t offset_bytes)
{
    if (spans->fd < 0 && spans->error == NULL)
        spans->fd = output_scratch_fd(&spans->error);
    if (spans->error == NULL)
        expect_bytes(spans, pwrite(spans->fd, bytes, size, (off_t)offset_bytes), size);
}

/* Writes the page that holds the latest span. */
static void store_page(struct spans *spans)
{
    store(spans, spans->page, sizeof spans->page,
          (spans->count - 1) / PAGE_SPANS * sizeof spans->page);
}

/* g_int64_hash keeps only the low half in some releases, so both numbers go into it. */
static uint64_t key_of(uint32_t site, uint32_t thread)
{
    return (uint64_t)site << 32 | (thread ^ (site * UINT32_C(2654435761)));
}

static void start(struct spans *spans, uint32_t site, uint32_t thread, int64_t time_ns)
{
    if (spans->count > 0 && spans->count % PAGE_SPANS == 0)
        store_page(spans);
    spans->page[spans->count % PAGE_SPANS] = (struct span){time_ns, SPAN_NEVER_STOPPED, site};

    GQueue *queue = g_hash_table_lookup(spans->by_site, GUINT_TO_POINTER(site));
    if (queue == NULL) {
        queue = g_queue_new();
        g_hash_table_insert(spans->by_site, GUINT_TO_POINTER(site), queue);
    }
    struct open_span *open = g_new(struct open_span, 1);
    *open = (struct open_span){
        .key = key_of(site, thread), .index = spans->count++, .link = {.data = open}};
    open->outer = g_hash_table_lookup(spans->innermost, &open->key);
    g_hash_table_add(spans->innermost, open);
    g_queue_push_tail_link(queue, &open->link);
}

static void stop(struct spans *spans, uint32_t site, uint32_t thread, int64_t time_ns)
{
    GQueue *queue = g_hash_table_lookup(spans->by_site, GUINT_TO_POINTER(site));
    if (queue == NULL)
        return;
    const uint64_t key = key_of(site, thread);
    struct open_span *open = g_hash_table_lookup(spans->innermost, &key);
    if (open == NULL)
        open = g_queue_peek_tail(queue);

    if (open->index / PAGE_SPANS == (spans->count - 1) / PAGE_SPANS)
        spans->page[open->index % PAGE_SPANS].end_ns = time_ns;
    else
        store(spans, &time_ns, sizeof time_ns,
              open->index * sizeof(struct span) + offsetof(struct span, end_ns));

    if (open->outer != NULL)
        g_hash_table_add(spans->innermost, open->outer);
    else
        g_hash_table_remove(spans->innermost, open);
    g_queue_unlink(queue, &open->link);
    g_free(open);
    if (g_queue_is_empty(queue))
        g_hash_table_remove(spans->by_site, GUINT_TO_POINTER(site));
}

void spans_follow(struct spans *spans, const char *message, uint32_t thread, int64_t time_ns)
{
    const bool starts = g_str_has_prefix(message, START);
    const char *label = message + strlen(starts ? START : STOP);
    const uint32_t site = labels_site(spans->labels, label);
    if (site != 0)
        (starts ? start : stop)(spans, site, thread, time_ns);
}

const struct span *spans_next(struct spans *spans)
{
    if (spans->read_count == spans->count)
        return NULL;
    if (spans->count > PAGE_SPANS && spans->read_count % PAGE_SPANS == 0) {
        if (spans->read_count == 0)
            store_page(spans);
        const off_t offset = (off_t)(spans->read_count * sizeof(struct span));
        expect_bytes(spans, pread(spans->fd, spans->page, sizeof spans->page, offset),
                     sizeof spans->page);
    }
    return spans->error == NULL ? &spans->page[spans->read_count++ % PAGE_SPANS] : NULL;
}

bool spans_check(const struct spans *spans, GError **error)
{
    if (spans->error != NULL)
        g_propagate_error(error, g_error_copy(spans->error));
    return spans->error == NULL;
}

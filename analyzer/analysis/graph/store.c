#include "analysis/graph/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FIRST_BYTES = 1 << 16,
    /* The most that stays on the heap, and the step by which a file grows. */
    STEP_BYTES = 32 << 20,
    /* Up to here a file's pages stay mapped: to fault them in again costs as much as a scan. */
    RESIDENT_BYTES = 256 << 20,
};

void store_init(struct store *store, size_t item_bytes, GError **error)
{
    *store = (struct store){
        .items = g_malloc0(FIRST_BYTES),
        .item_bytes = item_bytes,
        .size_bytes = FIRST_BYTES,
        .capacity = (uint32_t)(FIRST_BYTES / item_bytes - 1),
        .fd = -1,
        .error = error,
    };
}

void store_finish(struct store *store)
{
    if (store->items != NULL && store->fd >= 0) {
        munmap(store->items, store->size_bytes);
        close(store->fd);
    } else {
        g_free(store->items);
    }
    store->items = NULL;
}

void store_release(const struct store *store)
{
    if (store->size_bytes > RESIDENT_BYTES)
        madvise(store->items, store->size_bytes, MADV_DONTNEED);
}

/* In the cache folder, because the temporary one is often held in memory. */
static int open_scratch(void)
{
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), "graph-XXXXXX", NULL);
    g_mkdir_with_parents(g_get_user_cache_dir(), 0700);
    const int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        unlink(path);
    return fd;
}

/* The blocks are claimed first: on a full disk, a write to the mapping would be SIGBUS. */
static bool map_file(struct store *store, size_t size_bytes)
{
    const bool moving = store->fd < 0;
    const int fd = moving ? open_scratch() : store->fd;
    if (fd < 0)
        return false;
    const size_t had_bytes = moving ? 0 : store->size_bytes;
    void *items = MAP_FAILED;
    errno = posix_fallocate(fd, (off_t)had_bytes, (off_t)(size_bytes - had_bytes));
    if (errno == 0) {
        store_release(store);
        items = moving ? mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : mremap(store->items, had_bytes, size_bytes, MREMAP_MAYMOVE);
    }
    if (items == MAP_FAILED) {
        if (moving)
            close(fd);
        return false;
    }
    madvise((char *)items + had_bytes, size_bytes - had_bytes, MADV_POPULATE_WRITE);
    if (moving) {
        memcpy(items, store->items, store->size_bytes);
        g_free(store->items);
    }
    store->items = items;
    store->fd = fd;
    return true;
}

bool store_grow(struct store *store, uint32_t count)
{
    if (*store->error != NULL)
        return false;
    if (count >= UINT32_MAX - store->last)
        return error_set(store->error, ERROR_FAILED,
                         "the graph has over 4 billion parts; take a range with --from and --to");

    const size_t needed_bytes = ((size_t)store->last + count + 1) * store->item_bytes;
    size_t size_bytes = store->size_bytes;
    while (size_bytes < needed_bytes)
        size_bytes += MIN(size_bytes, (size_t)STEP_BYTES);

    if (size_bytes <= STEP_BYTES) {
        store->items = g_realloc(store->items, size_bytes);
        memset((char *)store->items + store->size_bytes, 0, size_bytes - store->size_bytes);
    } else if (!map_file(store, size_bytes)) {
        return error_set(
            store->error, ERROR_FAILED,
            "%s: cannot keep the graph there: %s; set XDG_CACHE_HOME to another folder",
            g_get_user_cache_dir(), g_strerror(errno));
    }
    store->size_bytes = size_bytes;
    store->capacity = (uint32_t)MIN(size_bytes / store->item_bytes - 1, (size_t)UINT32_MAX - 1);
    return true;
}

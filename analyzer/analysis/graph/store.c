#include "analysis/graph/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FIRST_BYTES = 1 << 16,
    /* The step by which a large store grows. One that is no larger stays in memory. */
    STEP_BYTES = 32 << 20,
    /* Up to here a file's pages stay mapped: to fault them in again costs as much as a scan. */
    RESIDENT_BYTES = 256 << 20,
};

void store_init(struct store *store, size_t item_bytes, struct store_pool *pool)
{
    *store = (struct store){
        .items =
            mmap(NULL, FIRST_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .item_bytes = item_bytes,
        .size_bytes = FIRST_BYTES,
        .capacity = (uint32_t)(FIRST_BYTES / item_bytes - 1),
        .fd = -1,
        .pool = pool,
    };
    if (store->items == MAP_FAILED)
        g_error("out of memory");
    madvise(store->items, FIRST_BYTES, MADV_HUGEPAGE);
}

void store_finish(struct store *store)
{
    if (store->items == NULL)
        return;
    munmap(store->items, store->size_bytes);
    if (store->fd >= 0)
        close(store->fd);
    else if (store->pool->room_bytes > 0)
        store->pool->room_bytes += store->size_bytes - FIRST_BYTES;
    store->items = NULL;
}

void store_release(const struct store *store)
{
    if (store->fd >= 0 && store->size_bytes > RESIDENT_BYTES)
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

static bool move_to_file(struct store *store)
{
    const int fd = open_scratch();
    if (fd < 0)
        return false;
    errno = ENOSPC; /* what a short write means */
    if (write(fd, store->items, store->size_bytes) != (ssize_t)store->size_bytes ||
        mmap(store->items, store->size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
             0) == MAP_FAILED) {
        close(fd);
        return false;
    }
    store->fd = fd;
    return true;
}

static bool remap(struct store *store, size_t size_bytes)
{
    void *items = mremap(store->items, store->size_bytes, size_bytes, MREMAP_MAYMOVE);
    if (items != MAP_FAILED)
        store->items = items;
    return items != MAP_FAILED;
}

/* The disk blocks are reserved first: on a full disk, a write to the mapping would be SIGBUS. */
static bool grow_in_file(struct store *store, size_t size_bytes)
{
    if (store->fd < 0 && !move_to_file(store))
        return false;
    const size_t had_bytes = store->size_bytes;
    errno = posix_fallocate(store->fd, (off_t)had_bytes, (off_t)(size_bytes - had_bytes));
    if (errno != 0)
        return false;
    store_release(store);
    if (!remap(store, size_bytes))
        return false;
    madvise((char *)store->items + had_bytes, size_bytes - had_bytes, MADV_POPULATE_WRITE);
    return true;
}

bool store_grow(struct store *store, uint32_t count)
{
    struct store_pool *pool = store->pool;
    if (pool->error != NULL)
        return false;
    if (count >= UINT32_MAX - store->last)
        return error_set(&pool->error, ERROR_FAILED,
                         "the graph has over 4 billion parts; take a range with --from and --to");

    const size_t needed_bytes = ((size_t)store->last + count + 1) * store->item_bytes;
    size_t size_bytes = store->size_bytes;
    while (size_bytes < needed_bytes)
        size_bytes += MIN(size_bytes, (size_t)STEP_BYTES);

    pool->room_bytes -= MIN(pool->room_bytes, size_bytes - store->size_bytes);
    const bool in_memory = store->fd < 0 && (pool->room_bytes > 0 || size_bytes <= STEP_BYTES);
    if (!(in_memory && remap(store, size_bytes)) && !grow_in_file(store, size_bytes))
        return error_set(
            &pool->error, ERROR_FAILED,
            "%s: cannot keep the graph there: %s; set XDG_CACHE_HOME to another folder",
            g_get_user_cache_dir(), g_strerror(errno));
    store->size_bytes = size_bytes;
    store->capacity = (uint32_t)MIN(size_bytes / store->item_bytes - 1, (size_t)UINT32_MAX - 1);
    return true;
}

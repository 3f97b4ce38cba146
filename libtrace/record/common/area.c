#include "record/common/area.h"

#include <sys/mman.h>

enum {
    FIRST_SITE_EXTENT_BYTES = EMBER_PAGE_BYTES,
    FIRST_RING_EXTENT_BYTES = 4 * EMBER_PAGE_BYTES,

    /* The file holds the area, then the sites with their index, and then the rings. */
    SITES_OFFSET = EMBER_PAGE_BYTES,
    RINGS_OFFSET = 2 * EMBER_SITE_BYTES,
};

bool ember_shared_init(struct ember_shared *shared, int fd)
{
    struct stat file = {.st_size = INT64_MAX};
    *shared = (struct ember_shared){.is_remote = fd >= 0};
    if (fd >= 0 && fstat(fd, &file) != 0)
        return false;
    /* A forked child keeps the sites, as its program still has their numbers. */
    shared->sites.is_inherited = true;
    shared->sites.first_extent_bytes = FIRST_SITE_EXTENT_BYTES;
    shared->sites.limit_bytes = RINGS_OFFSET - SITES_OFFSET;
    shared->rings.first_extent_bytes = FIRST_RING_EXTENT_BYTES;
    shared->rings.limit_bytes = (uint64_t)ember_max(file.st_size - RINGS_OFFSET, 0);

    shared->area = fd >= 0 ? ember_map_file(fd, 0, EMBER_PAGE_BYTES) : ember_map(EMBER_PAGE_BYTES);
    if (shared->area != NULL && (fd < 0 || (ember_heap_attach(&shared->sites, fd, SITES_OFFSET) &&
                                            ember_heap_attach(&shared->rings, fd, RINGS_OFFSET))))
        return true;
    ember_shared_finish(shared, false);
    return false;
}

void ember_shared_finish(struct ember_shared *shared, bool is_forked)
{
    ember_heap_finish(&shared->sites, is_forked);
    ember_heap_finish(&shared->rings, is_forked);
    if (shared->area != NULL)
        munmap(shared->area, EMBER_PAGE_BYTES);
    shared->area = NULL;
}

void ember_area_wake_drainer(const struct ember_shared *shared)
{
    ember_doorbell_ring(shared->doorbell, shared->button);
}

/* The progress changes before the look for waiters, and a waiter is counted before the kernel
 * compares the progress. So one of the two sees the other. */
void ember_area_wake_hosts(struct ember_area *area, uint32_t whom)
{
    atomic_fetch_add(&area->progress, 1);
    if (atomic_load(&area->waiter_count) != 0)
        ember_futex_wake_some(&area->progress, whom);
}

bool ember_area_has_stopped(const struct ember_shared *shared)
{
    struct ember_area *const area = shared->area;
    if (atomic_load(&area->stopped) == EMBER_STOP_NONE && shared->is_remote &&
        ember_doorbell_owner_has_died(shared->doorbell)) {
        uint32_t expected = EMBER_STOP_NONE;
        atomic_compare_exchange_strong(&area->stopped, &expected, EMBER_STOP_DRAINER_DIED);
        ember_area_wake_hosts(area, EMBER_EVERYONE);
    }
    return atomic_load(&area->stopped) != EMBER_STOP_NONE;
}

bool ember_area_await(const struct ember_shared *shared, uint32_t who, bool (*is_done)(void *user),
                      void *user)
{
    struct ember_area *const area = shared->area;
    atomic_fetch_add(&area->waiter_count, 1);
    ember_area_wake_drainer(shared);
    bool done;
    for (;;) {
        const uint32_t progress = atomic_load(&area->progress);
        done = is_done != NULL && is_done(user);
        if (done || ember_area_has_stopped(shared))
            break;
        ember_futex_wait_for(&area->progress, progress, 50 * EMBER_MS, who);
    }
    atomic_fetch_sub(&area->waiter_count, 1);
    return done;
}

struct flush {
    struct ember_area *area;
    uint32_t number;
};

static bool is_flushed(void *user)
{
    const struct flush *const flush = user;
    return (int32_t)(atomic_load(&flush->area->flushes_done) - flush->number) >= 0;
}

bool ember_area_flush(const struct ember_shared *shared)
{
    struct flush flush = {shared->area, atomic_fetch_add(&shared->area->flushes_asked, 1) + 1};
    return ember_area_await(shared, EMBER_NOT_STALLED, is_flushed, &flush);
}

ember_position *ember_area_site_entry(struct ember_shared *shared, uint32_t number)
{
    ember_position *const page =
        ember_heap_at(&shared->sites, shared->area->site_pages[number / EMBER_SITES_PER_PAGE],
                      EMBER_SITES_PER_PAGE * sizeof *page);
    return page != NULL ? &page[number % EMBER_SITES_PER_PAGE] : NULL;
}

struct ember_site_view ember_area_site(struct ember_shared *shared, uint64_t number)
{
    const struct ember_site_view empty = {.text = {"", ""}};
    /* Pairs with the release that counts a site. */
    if (number == 0 || number >= EMBER_MAX_SITES ||
        number > atomic_load_explicit(&shared->area->site_count, memory_order_acquire))
        return empty;
    const ember_position *const entry = ember_area_site_entry(shared, (uint32_t)number);
    const ember_position position = entry != NULL ? *entry : 0;
    const struct ember_site_record *const record =
        ember_heap_at(&shared->sites, position, sizeof *record);
    if (record == NULL)
        return empty;

    /* A copy, as the program may write over the lengths between their check and their use. */
    const struct ember_site_record head = *record;
    if (head.frame_count > EMBER_MAX_FRAMES ||
        ember_heap_at(&shared->sites, position, ember_site_record_bytes(&head)) == NULL)
        return empty;
    const char *const first = (const char *)&record->frames[head.frame_count];
    const char *const second = first + head.text_bytes[0] + 1;
    if (first[head.text_bytes[0]] != 0 || second[head.text_bytes[1]] != 0)
        return empty;
    return (struct ember_site_view){
        head.kind, head.line, head.frame_count, record->frames, {first, second}};
}

#include "record/common/area.h"

#include <errno.h>

#include "record/common/system.h"

/* In both, the change comes before the look for sleepers, and a sleeper says so before the kernel
 * compares the word. So one of the two sees the other. */
void ember_area_wake_drainer(struct ember_area *area)
{
    atomic_fetch_add(&area->bell, 1);
    if (atomic_exchange(&area->drainer_sleeps, 0) != 0)
        ember_futex_wake(&area->bell);
}

void ember_area_wake_hosts(struct ember_area *area, uint32_t whom)
{
    atomic_fetch_add(&area->progress, 1);
    if (atomic_load(&area->waiter_count) != 0)
        ember_futex_wake_some(&area->progress, whom);
}

bool ember_area_has_stopped(struct ember_area *area, bool look_for_death)
{
    if (atomic_load(&area->stopped) == EMBER_STOP_NONE && look_for_death &&
        area->drainer_is_remote && pthread_mutex_trylock(&area->drainer_lives) != EBUSY) {
        uint32_t expected = EMBER_STOP_NONE;
        atomic_compare_exchange_strong(&area->stopped, &expected, EMBER_STOP_DRAINER_DIED);
        ember_area_wake_hosts(area, EMBER_EVERYONE);
    }
    return atomic_load(&area->stopped) != EMBER_STOP_NONE;
}

bool ember_area_await(struct ember_area *area, uint32_t who, bool (*is_done)(void *user),
                      void *user)
{
    atomic_fetch_add(&area->waiter_count, 1);
    ember_area_wake_drainer(area);
    bool done;
    for (;;) {
        const uint32_t progress = atomic_load(&area->progress);
        done = is_done != NULL && is_done(user);
        if (done || ember_area_has_stopped(area, true))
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

bool ember_area_flush(struct ember_area *area)
{
    struct flush flush = {area, atomic_fetch_add(&area->flushes_asked, 1) + 1};
    return ember_area_await(area, EMBER_NOT_STALLED, is_flushed, &flush);
}

struct ember_site_view ember_area_site(const struct ember_area *area, uint64_t number)
{
    const struct ember_site_view empty = {.text = {"", ""}};
    /* Pairs with the release that counts a site. */
    if (number == 0 || number >= EMBER_MAX_SITES ||
        number > atomic_load_explicit(&area->site_count, memory_order_acquire))
        return empty;
    uint64_t at = area->site_offsets[number];
    if (at % 8 != 0 || at + sizeof(struct ember_site_record) > EMBER_SITE_BYTES)
        return empty;

    const struct ember_site_record *const record = (const void *)&area->site_data[at];
    struct ember_site_view view = {
        record->kind, record->line, record->frame_count, record->frames, {"", ""}};
    if (view.frame_count > EMBER_MAX_FRAMES)
        return empty;
    at += sizeof *record + view.frame_count * sizeof record->frames[0];
    for (int i = 0; i < 2; i++) {
        const uint64_t end = at + record->text_bytes[i];
        if (end >= EMBER_SITE_BYTES || area->site_data[end] != 0)
            return empty;
        view.text[i] = (const char *)&area->site_data[at];
        at = end + 1;
    }
    return view;
}

#include "record/host/sites.h"

#include <string.h>
#include <sys/mman.h>

#include "record/host/forward.h"
#include "record/host/warn.h"

/* Few enough that a small program touches few pages. The chains reach 32 at the limit of sites. */
enum { CHAIN_COUNT = 16384 };

static struct table {
    struct ember_area *area;
    _Atomic ember_site *chains; /* each store releases its site to look-ups, which take no lock */
    size_t used_bytes;
    bool has_warned;
} table;

static struct ember_site_record *record_of(ember_site number)
{
    return (struct ember_site_record *)&table.area->site_data[table.area->site_offsets[number]];
}

static _Atomic ember_site *chain_of(const struct ember_site_view *site)
{
    uint64_t hash =
        ember_hash(site->line, site->frames, site->frame_count * sizeof site->frames[0]);
    for (int i = 0; i < 2; i++)
        hash = ember_hash(hash, site->text[i], strnlen(site->text[i], EMBER_MAX_NAME_BYTES));
    return &table.chains[hash % CHAIN_COUNT];
}

static bool are_equal(const struct ember_site_view *a, const struct ember_site_view *b)
{
    return a->line == b->line && a->kind == b->kind && a->frame_count == b->frame_count &&
           strncmp(a->text[0], b->text[0], EMBER_MAX_NAME_BYTES) == 0 &&
           strncmp(a->text[1], b->text[1], EMBER_MAX_NAME_BYTES) == 0 &&
           (a->frame_count == 0 ||
            memcmp(a->frames, b->frames, a->frame_count * sizeof a->frames[0]) == 0);
}

static ember_site find(const struct ember_site_view *site, _Atomic ember_site *chain)
{
    ember_site number = atomic_load_explicit(chain, memory_order_acquire);
    for (; number != 0; number = record_of(number)->next) {
        const struct ember_site_view known = ember_area_site(table.area, number);
        if (are_equal(site, &known))
            break;
    }
    return number;
}

static ember_site append(const struct ember_site_view *site, _Atomic ember_site *chain)
{
    struct ember_area *const area = table.area;
    const ember_site number = atomic_load_explicit(&area->site_count, memory_order_relaxed) + 1;
    const size_t lengths[2] = {strnlen(site->text[0], EMBER_MAX_NAME_BYTES),
                               strnlen(site->text[1], EMBER_MAX_NAME_BYTES)};
    const size_t size = sizeof(struct ember_site_record) +
                        site->frame_count * sizeof site->frames[0] + lengths[0] + lengths[1] + 2;
    if (number >= EMBER_MAX_SITES || table.used_bytes + size > EMBER_SITE_BYTES) {
        if (!table.has_warned)
            ember_warn("later sites have no names: the limit is %d, or %d MiB of them",
                       EMBER_MAX_SITES - 1, EMBER_SITE_BYTES >> 20);
        table.has_warned = true;
        return 0;
    }
    area->site_offsets[number] = (uint32_t)table.used_bytes;
    table.used_bytes += ember_round_up(size, 8);

    struct ember_site_record *const record = record_of(number);
    *record = (struct ember_site_record){site->kind,
                                         site->line,
                                         site->frame_count,
                                         {(uint32_t)lengths[0], (uint32_t)lengths[1]},
                                         atomic_load_explicit(chain, memory_order_relaxed)};
    for (uint32_t i = 0; i < site->frame_count; i++)
        record->frames[i] = site->frames[i];
    /* The area is zeroed, which ends each text. */
    char *const text = (char *)&record->frames[site->frame_count];
    memcpy(text, site->text[0], lengths[0]);
    memcpy(text + lengths[0] + 1, site->text[1], lengths[1]);

    /* Pairs with the acquire in ember_area_site(). */
    atomic_store_explicit(&area->site_count, number, memory_order_release);
    atomic_store_explicit(chain, number, memory_order_release);
    return number;
}

ember_site ember_sites_add(const struct ember_site_view *site)
{
    _Atomic ember_site *const chain = chain_of(site);
    const ember_site number = find(site, chain);
    return number != 0 ? number : append(site, chain);
}

bool ember_sites_move_to(struct ember_area *area)
{
    const struct table parent = table;
    _Atomic ember_site *const chains = ember_map(CHAIN_COUNT * sizeof *chains);
    if (chains == NULL)
        return false;
    table = (struct table){area, chains, 0, parent.has_warned};
    if (parent.area == NULL)
        return true;

    const uint32_t count = atomic_load(&parent.area->site_count);
    for (ember_site number = 1; number <= count; number++) {
        const struct ember_site_view site = ember_area_site(parent.area, number);
        append(&site, chain_of(&site));
    }
    munmap(parent.area, ember_area_bytes());
    munmap((void *)parent.chains, CHAIN_COUNT * sizeof *chains);
    return true;
}

ember_site ember_site_v1(const char *name, const char *file, uint32_t line)
{
    EMBER_FORWARD_RESULT(site, name, file, line);
    if (!ember_host_is_recording())
        return 0;
    const struct ember_site_view site = {
        .kind = EMBER_SITE_PLACE,
        .line = line,
        .text = {name != NULL ? name : "", file != NULL ? file : ""},
    };
    ember_site number = find(&site, chain_of(&site));
    if (number == 0) {
        struct ember_entry entry;
        ember_host_enter(&entry);
        number = ember_sites_add(&site);
        ember_host_leave(&entry);
    }
    return number;
}

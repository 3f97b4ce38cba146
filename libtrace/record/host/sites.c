#include "record/host/sites.h"

#include <string.h>
#include <sys/mman.h>

#include "record/host/forward.h"
#include "record/host/warn.h"

/* Few enough that a small program touches few pages. The chains reach 32 at the limit of sites. */
enum { CHAIN_COUNT = 16384 };

static struct table {
    _Atomic ember_site *chains; /* each store releases its site to look-ups, which take no lock */
    size_t used_bytes;
    bool has_warned;
} table;

static struct ember_site_record *record_of(ember_site number)
{
    struct ember_shared *const shared = &ember_setup.shared;
    return ember_heap_at(&shared->sites, *ember_area_site_entry(shared, number),
                         sizeof(struct ember_site_record));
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
        const struct ember_site_view known = ember_area_site(&ember_setup.shared, number);
        if (are_equal(site, &known))
            break;
    }
    return number;
}

static ember_site refuse(const char *reason)
{
    if (!table.has_warned)
        ember_warn("later sites have no names: %s", reason);
    table.has_warned = true;
    return 0;
}

static void add_index_page(ember_site number)
{
    struct ember_shared *const shared = &ember_setup.shared;
    ember_position *const page = &shared->area->site_pages[number / EMBER_SITES_PER_PAGE];
    if (*page == 0)
        *page = ember_heap_allocate(&shared->sites, EMBER_SITES_PER_PAGE * sizeof *page);
}

/* Makes room for a site's record and its entry in the index. */
static bool allocate(ember_site number, size_t size_bytes)
{
    struct ember_shared *const shared = &ember_setup.shared;
    add_index_page(number);
    ember_position *const entry = ember_area_site_entry(shared, number);
    return entry != NULL && (*entry = ember_heap_allocate(&shared->sites, size_bytes)) != 0;
}

static ember_site append(const struct ember_site_view *site, _Atomic ember_site *chain)
{
    struct ember_area *const area = ember_setup.shared.area;
    const ember_site number = atomic_load_explicit(&area->site_count, memory_order_relaxed) + 1;
    const struct ember_site_record head = {
        site->kind,
        site->line,
        site->frame_count,
        {(uint32_t)strnlen(site->text[0], EMBER_MAX_NAME_BYTES),
         (uint32_t)strnlen(site->text[1], EMBER_MAX_NAME_BYTES)},
        atomic_load_explicit(chain, memory_order_relaxed),
    };
    const size_t size_bytes = ember_round_up(ember_site_record_bytes(&head), sizeof(uint64_t));
    _Static_assert(EMBER_MAX_SITES == 524288 && EMBER_SITE_BYTES == 32 << 20, "as in the warning");
    if (number >= EMBER_MAX_SITES || table.used_bytes + size_bytes > EMBER_SITE_BYTES)
        return refuse("the limit is 524287, or 32 MiB of them");
    if (!allocate(number, size_bytes))
        return refuse("no more memory can be mapped; raise `ulimit -v`");
    table.used_bytes += size_bytes;

    struct ember_site_record *const record = record_of(number);
    *record = head;
    for (uint32_t i = 0; i < site->frame_count; i++)
        record->frames[i] = site->frames[i];
    /* The heap's memory is zeroed, which ends each text. */
    char *const text = (char *)&record->frames[site->frame_count];
    memcpy(text, site->text[0], head.text_bytes[0]);
    memcpy(text + head.text_bytes[0] + 1, site->text[1], head.text_bytes[1]);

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

bool ember_sites_begin(struct ember_shared *parent)
{
    if (table.chains != NULL)
        munmap((void *)table.chains, CHAIN_COUNT * sizeof *table.chains);
    table.chains = ember_map(CHAIN_COUNT * sizeof *table.chains);
    table.used_bytes = 0;
    if (table.chains == NULL)
        return false;
    /* This maps the first extent, so a program that then lowers its limits still has names. */
    add_index_page(1);
    const uint32_t count = parent->area != NULL ? atomic_load(&parent->area->site_count) : 0;
    for (ember_site number = 1; number <= count; number++) {
        const struct ember_site_view site = ember_area_site(parent, number);
        if (append(&site, chain_of(&site)) == 0)
            return false;
    }
    return true;
}

struct new_site {
    struct ember_site_view view;
    ember_site number; /* the result */
};

static void add_with_lock(void *pointer)
{
    struct new_site *const site = pointer;
    struct ember_entry entry;
    ember_host_enter(&entry);
    site->number = ember_sites_add(&site->view);
    ember_host_leave(&entry);
}

ember_site ember_site_v1(const char *name, const char *file, uint32_t line)
{
    EMBER_FORWARD_RESULT(site, name, file, line);
    if (!ember_host_is_recording())
        return 0;
    struct new_site site = {
        .view.kind = EMBER_SITE_PLACE,
        .view.line = line,
        .view.text = {name != NULL ? name : "", file != NULL ? file : ""},
    };
    site.number = find(&site.view, chain_of(&site.view));
    if (site.number == 0)
        ember_on_side_stack(add_with_lock, &site);
    return site.number;
}

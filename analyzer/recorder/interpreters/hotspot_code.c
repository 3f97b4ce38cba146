#include "recorder/interpreters/hotspot_code.h"

#include <string.h>

#include "recorder/sampling/memory.h"
#include "recorder/sampling/prologue.h"

enum { MAX_HEAPS = 4, MAX_SITES = 1 << 16, MAX_INLINED = 128, MAX_HOPS = 1024 };
enum { MAX_PCS_BYTES = 1 << 22, MAX_SEGMENT_SHIFT = 16, FREE_SEGMENT = 0xff };

/* A heap is divided into segments. Its map has a byte for each, which says how many segments to go
 * back towards the start of the block. */
struct heap {
    uint64_t start, end, map, shift;
};

struct hotspot_code {
    const struct hotspot_layout *layout;
    struct hotspot_methods *methods;
    struct heap heaps[MAX_HEAPS];
    GHashTable *sites; /* by address */
};

/* A copy of the header of a CodeBlob, which may be an nmethod: a compiled method. */
struct blob {
    const struct hotspot_layout *layout;
    uint64_t address;
    uint8_t block[2 * HOTSPOT_OBJECT_BYTES];
};

/* Where the parts of an nmethod are. */
struct parts {
    uint64_t pcs, pcs_end, scopes, metadata;
};

struct hotspot_code *hotspot_code_create(const struct hotspot_layout *layout,
                                         struct hotspot_methods *methods, uint32_t tid)
{
    struct hotspot_code code = {.layout = layout, .methods = methods};
    const uint64_t array = hotspot_read(layout, tid, 0, HS_HEAPS);
    const uint64_t count = hotspot_read(layout, tid, array, HS_ARRAY_LENGTH);
    const uint64_t heaps = hotspot_read(layout, tid, array, HS_ARRAY_DATA);
    if (count == 0 || count > MAX_HEAPS)
        return NULL;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t heap = hotspot_read_word(tid, heaps + i * sizeof heap);
        const uint64_t memory = heap + layout->value[HS_HEAP_MEMORY];
        code.heaps[i] = (struct heap){
            .start = hotspot_read(layout, tid, memory, HS_SPACE_START),
            .end = hotspot_read(layout, tid, memory, HS_SPACE_END),
            .map = hotspot_read(layout, tid, heap + layout->value[HS_HEAP_MAP], HS_SPACE_START),
            .shift = hotspot_read(layout, tid, heap, HS_HEAP_SHIFT),
        };
        if (code.heaps[i].shift > MAX_SEGMENT_SHIFT)
            return NULL;
    }
    code.sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return g_memdup2(&code, sizeof code);
}

void hotspot_code_destroy(struct hotspot_code *code)
{
    g_hash_table_unref(code->sites);
    g_free(code);
}

static const struct heap *heap_of(const struct hotspot_code *code, uint64_t address)
{
    for (uint32_t i = 0; i < MAX_HEAPS; i++)
        if (address >= code->heaps[i].start && address < code->heaps[i].end)
            return &code->heaps[i];
    return NULL;
}

bool hotspot_code_contains(const struct hotspot_code *code, uint64_t address)
{
    return heap_of(code, address) != NULL;
}

/* 0 if the address is in none. */
static uint64_t find_block(const struct heap *heap, uint32_t tid, uint64_t address)
{
    uint64_t segment = (address - heap->start) >> heap->shift;
    for (uint32_t hops = 0; hops < MAX_HOPS; hops++) {
        uint8_t back = 0;
        if (!memory_read(tid, heap->map + segment, &back, 1) || back == FREE_SEGMENT ||
            back > segment)
            break;
        if (back == 0)
            return heap->start + (segment << heap->shift);
        segment -= back;
    }
    return 0;
}

static uint64_t field(const struct blob *blob, enum hotspot_field which)
{
    return hotspot_field(blob->layout, blob->block + blob->layout->value[HS_BLOCK_SIZE], which);
}

static bool read_blob(const struct hotspot_layout *layout, uint32_t tid, uint64_t block,
                      struct blob *blob)
{
    *blob = (struct blob){.layout = layout, .address = block + layout->value[HS_BLOCK_SIZE]};
    return memory_read(tid, block, blob->block,
                       layout->value[HS_BLOCK_SIZE] + layout->value[HS_NMETHOD_SIZE]) &&
           hotspot_field(layout, blob->block, HS_BLOCK_IS_USED) != 0;
}

static bool is_nmethod(const struct blob *blob)
{
    return field(blob, HS_BLOB_HEADER_BYTES) == blob->layout->value[HS_NMETHOD_SIZE];
}

/* JDK 23 moved the debug information out of the code cache, and JDK 25 the metadata. */
static struct parts parts_of(const struct blob *blob)
{
    const uint32_t version = blob->layout->version;
    const uint64_t base = version >= 23 ? field(blob, HS_NMETHOD_IMMUTABLE_DATA) : blob->address;
    return (struct parts){
        .pcs = base + field(blob, HS_NMETHOD_PCS),
        .pcs_end = base + field(blob, HS_NMETHOD_PCS_END),
        .scopes = (version >= 23 ? base : 0) + field(blob, HS_NMETHOD_SCOPES),
        .metadata =
            version >= 25
                ? field(blob, HS_BLOB_MUTABLE_DATA) + field(blob, HS_BLOB_RELOCATION_BYTES)
                : blob->address + field(blob, HS_BLOB_DATA) + field(blob, HS_NMETHOD_METADATA),
    };
}

/* A PcDesc gives the scope of the code that ends at its offset. Returns that scope's own offset, or
 * 0 if there is none, as in the wrapper of a native method. */
static uint32_t find_scope(const struct hotspot_layout *layout, uint32_t tid,
                           const struct parts *parts, int64_t code_offset, bool *is_exact)
{
    const uint64_t size_bytes = parts->pcs_end - parts->pcs, step = layout->value[HS_PC_SIZE];
    if (size_bytes > MAX_PCS_BYTES)
        return 0;
    g_autofree uint8_t *pcs = g_malloc0(size_bytes + HOTSPOT_OBJECT_BYTES);
    if (!memory_read(tid, parts->pcs, pcs, size_bytes))
        return 0;
    for (uint64_t at = 0; at + step <= size_bytes; at += step) {
        const int32_t offset = (int32_t)hotspot_field(layout, pcs + at, HS_PC_OFFSET);
        const uint32_t scope = (uint32_t)hotspot_field(layout, pcs + at, HS_PC_SCOPE);
        if (offset >= code_offset && scope != 0) {
            *is_exact = offset == code_offset;
            return scope;
        }
    }
    return 0;
}

/* A scope starts with three numbers: its caller's scope, and its method and its bytecode, each
 * counted from 1. Bytecode 0 is the method's entry. */
static bool add_scopes(const struct hotspot_code *code, uint32_t tid, const struct parts *parts,
                       uint32_t scope, struct hotspot_site *site)
{
    enum { CALLER, METHOD, BYTECODE, NUMBER_COUNT, MOST_BYTES = 15 };
    while (scope != 0) {
        uint8_t bytes[MOST_BYTES];
        const uint8_t *at = bytes;
        uint32_t numbers[NUMBER_COUNT];
        if (site->count == MAX_INLINED ||
            !memory_read(tid, parts->scopes + scope, bytes, sizeof bytes))
            return false;
        for (uint32_t i = 0; i < NUMBER_COUNT; i++)
            if (!hotspot_take_number(code->layout->version, &at, bytes + sizeof bytes, &numbers[i]))
                return false;
        const uint64_t method =
            hotspot_read_word(tid, parts->metadata + (numbers[METHOD] - 1) * sizeof method);
        site->frames[site->count] =
            hotspot_methods_at_index(code->methods, tid, method, MAX(numbers[BYTECODE], 1) - 1);
        if (site->frames[site->count++] == NULL)
            return false;
        scope = numbers[CALLER];
    }
    return true;
}

static struct hotspot_site *read_site(const struct hotspot_code *code, uint32_t tid, uint64_t block,
                                      uint64_t address)
{
    const struct hotspot_layout *const layout = code->layout;
    struct blob blob;
    if (!read_blob(layout, tid, block, &blob))
        return NULL;
    const uint64_t start = (layout->version >= 23 ? blob.address : 0) + field(&blob, HS_BLOB_CODE);
    const int16_t prologue_bytes = (int16_t)field(&blob, HS_BLOB_FRAME_COMPLETE);
    const int32_t frame_words = (int32_t)field(&blob, HS_BLOB_FRAME_WORDS);
    g_autofree struct hotspot_site *site =
        g_malloc(sizeof *site + MAX_INLINED * sizeof site->frames[0]);
    *site = (struct hotspot_site){
        .block = block,
        .compile_id = (uint32_t)field(&blob, HS_NMETHOD_ID),
        .frame_bytes = frame_words > 0 ? (uint64_t)frame_words * sizeof(uint64_t) : 0,
        .prologue_end = prologue_bytes > 0 ? start + (uint64_t)prologue_bytes : 0,
        .original_pc_offset = field(&blob, HS_NMETHOD_ORIGINAL_PC),
    };
    if (is_nmethod(&blob)) {
        const struct parts parts = parts_of(&blob);
        const uint32_t scope =
            find_scope(layout, tid, &parts, (int64_t)(address - start), &site->can_be_returned_to);
        if (scope == 0)
            site->frames[site->count++] = hotspot_methods_at_index(
                code->methods, tid, field(&blob, HS_NMETHOD_METHOD), HOTSPOT_NO_INDEX);
        if (!add_scopes(code, tid, &parts, scope, site) || site->frames[0] == NULL)
            return NULL;
    }
    site->can_be_returned_to = site->can_be_returned_to || prologue_follows_call(tid, address);
    return g_memdup2(site, sizeof *site + site->count * sizeof site->frames[0]);
}

/* The JVM frees compiled code, and puts other code in its place. */
static bool is_still_there(const struct hotspot_code *code, uint32_t tid,
                           const struct hotspot_site *site)
{
    struct blob blob;
    return read_blob(code->layout, tid, site->block, &blob) &&
           field(&blob, HS_NMETHOD_ID) == site->compile_id;
}

const struct hotspot_site *hotspot_code_find(struct hotspot_code *code, uint32_t tid,
                                             uint64_t address)
{
    struct hotspot_site *site = g_hash_table_lookup(code->sites, (void *)address);
    if (site != NULL && is_still_there(code, tid, site))
        return site;
    const struct heap *const heap = heap_of(code, address);
    site = heap != NULL ? read_site(code, tid, find_block(heap, tid, address), address) : NULL;
    if (g_hash_table_size(code->sites) == MAX_SITES)
        g_hash_table_remove_all(code->sites);
    g_hash_table_insert(code->sites, (void *)address, site);
    return site;
}

#include "record/common/heap.h"

#include <sys/mman.h>

#include "record/common/valgrind.h"

enum { OFFSET_BITS = 40, EXTENTS_PER_DOUBLING = 4 };

static uint64_t extent_bytes(const struct ember_heap *heap, uint64_t index)
{
    return heap->first_extent_bytes << index / EXTENTS_PER_DOUBLING;
}

bool ember_heap_attach(struct ember_heap *heap, int fd, uint64_t offset)
{
    heap->frontier = ember_map_file(fd, offset, EMBER_PAGE_BYTES);
    if (heap->frontier != NULL)
        madvise(heap->frontier, EMBER_PAGE_BYTES, MADV_DONTFORK);
    return heap->frontier != NULL;
}

/* The new pages take over the frontier's properties: they are not forked, dumped or locked. */
static uint8_t *extend_frontier(struct ember_heap *heap, size_t size_bytes)
{
    ember_unlock_memory(heap->frontier, EMBER_PAGE_BYTES);
    uint8_t *const start =
        mremap(heap->frontier, EMBER_PAGE_BYTES, size_bytes + EMBER_PAGE_BYTES, MREMAP_MAYMOVE);
    if (start == MAP_FAILED)
        return NULL;
    ember_valgrind_ignore(start, size_bytes);
    heap->frontier = start + size_bytes;
    return start;
}

static bool add_extent(struct ember_heap *heap)
{
    const uint64_t size_bytes = extent_bytes(heap, heap->extent_count);
    if (heap->extent_count == EMBER_MAX_EXTENTS ||
        heap->mapped_bytes + size_bytes + EMBER_PAGE_BYTES > heap->limit_bytes)
        return false;
    uint8_t *const start =
        heap->frontier != NULL ? extend_frontier(heap, size_bytes) : ember_map(size_bytes);
    heap->lacks_memory |= start == NULL;
    if (start == NULL)
        return false;
    madvise(start, size_bytes, heap->is_inherited ? MADV_DOFORK : MADV_DONTFORK);
    atomic_store(&heap->extents[heap->extent_count++], start);
    heap->mapped_bytes += size_bytes;
    heap->used_bytes = 0;
    return true;
}

ember_position ember_heap_allocate(struct ember_heap *heap, size_t size_bytes)
{
    while (heap->extent_count == 0 ||
           heap->used_bytes + size_bytes > extent_bytes(heap, heap->extent_count - 1))
        if (!add_extent(heap))
            return 0;
    const ember_position position = (uint64_t)heap->extent_count << OFFSET_BITS | heap->used_bytes;
    heap->used_bytes += size_bytes;
    return position;
}

void *ember_heap_at(struct ember_heap *heap, ember_position position, size_t size_bytes)
{
    const uint64_t index = (position >> OFFSET_BITS) - 1;
    const uint64_t offset = position & ((UINT64_C(1) << OFFSET_BITS) - 1);
    if (index >= EMBER_MAX_EXTENTS || offset % sizeof(uint64_t) != 0 ||
        offset + size_bytes > extent_bytes(heap, index))
        return NULL;
    while (heap->follows && heap->extent_count <= index)
        if (!add_extent(heap))
            return NULL;
    uint8_t *const extent = atomic_load_explicit(&heap->extents[index], memory_order_acquire);
    return extent != NULL ? extent + offset : NULL;
}

void ember_heap_finish(struct ember_heap *heap, bool is_forked)
{
    for (uint32_t i = 0; i < heap->extent_count && (heap->is_inherited || !is_forked); i++)
        if (heap->extents[i] != NULL)
            munmap(heap->extents[i], extent_bytes(heap, i));
    if (heap->frontier != NULL && !is_forked)
        munmap(heap->frontier, EMBER_PAGE_BYTES);
    *heap = (struct ember_heap){0};
}

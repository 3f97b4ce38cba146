#include "timeline/packing.h"

#include "base/heap.h"

static int by_row(const void *a, const void *b)
{
    const struct lifetime *left = a, *right = b;
    return EMBER_ORDER(left->row, right->row);
}

uint32_t lifetimes_pack(GArray *lives)
{
    struct heap taken = {0}, free_rows = {0}; /* by when each is free again, and by number */
    uint32_t row_count = 0;

    g_array_sort(lives, by_leading_int64);
    for (guint i = 0; i < lives->len; i++) {
        struct lifetime *life = &g_array_index(lives, struct lifetime, i);
        while (taken.count > 0 && taken.items[0].key <= life->from_ns)
            heap_push(&free_rows, ((const struct lifetime *)heap_pop(&taken).item)->row, NULL);
        life->row = free_rows.count > 0 ? (uint32_t)heap_pop(&free_rows).key : row_count++;
        heap_push(&taken, life->to_ns, life);
    }
    free(taken.items);
    free(free_rows.items);
    g_array_sort(lives, by_row);
    return row_count;
}

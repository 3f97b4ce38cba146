/* The arrays that hold a graph, as they outgrow memory. */
#include "support.h"

#include "analysis/graph/store.h"

enum { PAGE_BYTES = 4096, PAGES = 20000 }; /* 80 MB */

static uint32_t *first_word(const struct store *store, uint32_t item)
{
    return (uint32_t *)store->items + (size_t)item * PAGE_BYTES / sizeof(uint32_t);
}

/* Returns how many items were added, having checked that each was zero and has kept its number. */
static uint32_t fill(struct store *store)
{
    for (uint32_t item; store->last < PAGES && (item = store_add(store, 1)) != 0;) {
        assert_int_equal(*first_word(store, item), 0);
        *first_word(store, item) = item;
    }
    for (uint32_t item = 1; item <= store->last; item++)
        assert_int_equal(*first_word(store, item), item);
    return store->last;
}

static void items_survive_the_move_to_a_file(void **state)
{
    (void)state;
    struct store_pool pool = {.room_bytes = 100 << 20};
    struct store first, second;
    store_init(&first, PAGE_BYTES, &pool);
    store_init(&second, PAGE_BYTES, &pool);
    assert_int_equal(fill(&first), PAGES);
    assert_int_equal(fill(&second), PAGES);
    assert_true(first.fd < 0 && second.fd >= 0);
    assert_string_equal(shell_ok("ls -A \"$XDG_CACHE_HOME\""), "");
    store_finish(&first);
    store_finish(&second);

    shell_ok("rmdir \"$XDG_CACHE_HOME\" && touch \"$XDG_CACHE_HOME\"");
    store_init(&first, PAGE_BYTES, &pool);
    assert_int_equal(fill(&first), (32 << 20) / PAGE_BYTES - 1);
    assert_non_null(strstr(pool.error->message, "cannot keep the graph there: Not a directory"));
    g_error_free(pool.error);
    store_finish(&first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCENARIO(items_survive_the_move_to_a_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "model/unseen.h"

static void clear_unseen(void *data)
{
    const struct unseen *unseen = data;
    g_free(unseen->what);
    g_free(unseen->advice);
}

GArray *unseen_array_create(void)
{
    GArray *array = g_array_new(FALSE, FALSE, sizeof(struct unseen));
    g_array_set_clear_func(array, clear_unseen);
    return array;
}

void unseen_set_init(struct unseen_set *set)
{
    *set = (struct unseen_set){
        .kept = unseen_array_create(),
        .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void unseen_set_finish(struct unseen_set *set)
{
    g_array_unref(set->kept);
    g_hash_table_unref(set->texts);
}

void unseen_set_add(struct unseen_set *set, const char *what, const char *advice, bool missing)
{
    advice = advice != NULL ? advice : "";
    set->any_missing |= missing;
    if (!g_hash_table_add(set->texts, g_strdup_printf("%d%s\n%s", missing, what, advice)))
        return;
    if ((missing ? set->kept_missing : set->kept->len - set->kept_missing) == UNSEEN_MOST_KEPT) {
        set->left_out++;
        return;
    }
    const struct unseen unseen = {g_strdup(what), advice[0] != '\0' ? g_strdup(advice) : NULL,
                                  missing};
    g_array_append_vals(set->kept, &unseen, 1);
    set->kept_missing += missing;
}

#include "races/core/collect.h"

#include "races/core/shadow.h"
#include "races/core/thread.h"

/* The allowance grows with the shadow, so that reading it is a bounded share of the work. */
enum { CELLS_FOR_EACH_OBJECT = 32 };

void collect(void)
{
    threads_exclude();
    if (collection_is_due) {
        order_begin_collection();
        history_begin_collection();
        for (struct thread *thread = threads_first(); thread != NULL; thread = thread->next) {
            history_mark_cache(&thread->histories);
            thread->node_cursor = (struct pool_cursor){0};
        }
        const size_t allowance = shadow_visit(history_mark) / CELLS_FOR_EACH_OBJECT;
        history_end_collection(allowance);
        order_end_collection(allowance);
        collection_is_due = false;
    }
    threads_admit();
}

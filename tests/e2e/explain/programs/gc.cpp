// Two threads do 200 units each, and allocate as they go. The collections that this sets off take
// 100 units in all, however many there are: 200 of 600 are lost.
#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_mark.h>
#include <thread>

#include "work.h"

static GC_push_other_roots_proc usual_roots;
static int slow_collections = 5;

static void slow_roots()
{
    if (slow_collections-- > 0)
        work(20);
    usual_roots();
}

static void churn()
{
    GC_stack_base base{};
    GC_get_stack_base(&base);
    const bool added = GC_register_my_thread(&base) == GC_SUCCESS;
    for (int i = 0; i < 200; i++) {
        void *volatile block = GC_MALLOC_ATOMIC(16384); // gc
        (void)block;
        work(1);
    }
    if (added)
        GC_unregister_my_thread();
}

int main()
{
    GC_set_markers_count(1);
    GC_INIT();
    GC_allow_register_threads();
    GC_expand_hp(1 << 19);
    usual_roots = GC_get_push_other_roots();
    GC_set_push_other_roots(slow_roots);
    std::thread other(churn);
    churn();
    other.join();
}

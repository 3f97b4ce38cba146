/* libgomp's `target` constructs. Without a device, a region runs on the host, and with `nowait` or
 * `depend` it is a task like any other. */
#include <stdlib.h>

#include "preload/openmp/gomp_task.h"
#include "preload/openmp/task.h"

enum {
    TARGET_NOWAIT = 1,
    MAP_BY_VALUE = 13, /* a variable that is its own address, which libgomp passes on as it is */
};

/* A region's body gets an array with an address for each variable. We put these before them. */
enum { WORD_BODY, WORD_TASK_LOW, WORD_TASK_HIGH, WORD_SITE, WORD_COUNT };

/* A region's variables, as three arrays. */
#define MAP_PARAMETERS size_t count, void **addresses, size_t *sizes, unsigned short *kinds
#define MAP_ARGUMENTS count, addresses, sizes, kinds

/* libgomp finds a device's code by the address of the host's, so with a device that must stay. */
static bool runs_on_host(const struct runtime *runtime)
{
    static atomic_flag has_told = ATOMIC_FLAG_INIT;
    if (runtime->device_count != NULL && runtime->device_count() == 0)
        return true;
    if (!atomic_flag_test_and_set(&has_told))
        ember_emit_unseen("Work that OpenMP offloads to a device was not recorded, and a wait for "
                          "it may count as work.",
                          "Use the device's own profiler, or set OMP_TARGET_OFFLOAD=disabled.");
    return false;
}

static void run_region(void *pointer)
{
    void **const words = pointer;
    const uint64_t task =
        (uint64_t)(uintptr_t)words[WORD_TASK_HIGH] << 32 | (uintptr_t)words[WORD_TASK_LOW];
    struct construct *construct =
        task_begin(construct_top(), task, (ember_site)(uintptr_t)words[WORD_SITE]);
    ((body_function)words[WORD_BODY])(words + WORD_COUNT);
    task_end(construct);
}

WRAPPER(void, GOMP_target_ext, "GOMP_4.5",
        (int device, body_function body, MAP_PARAMETERS, unsigned flags, void **depend,
         void **options))
{
    FIND_REAL(FAMILY_GOMP, GOMP_target_ext, (const void *)body);
    const bool deferrable = (flags & TARGET_NOWAIT) != 0;
    if (runtime->has_ompt || !runs_on_host(runtime) || (!deferrable && depend == NULL))
        return real(device, body, MAP_ARGUMENTS, flags, depend, options);

    const size_t all = WORD_COUNT + count;
    void **const words =
        runtime_allocate(all * (sizeof *addresses + sizeof *sizes + sizeof *kinds));
    size_t *const all_sizes = (size_t *)(words + all);
    unsigned short *const all_kinds = (unsigned short *)(all_sizes + all);
    for (size_t i = 0; i < all; i++) {
        words[i] = i < WORD_COUNT ? NULL : addresses[i - WORD_COUNT];
        all_sizes[i] = i < WORD_COUNT ? 0 : sizes[i - WORD_COUNT];
        all_kinds[i] = i < WORD_COUNT ? MAP_BY_VALUE : kinds[i - WORD_COUNT];
    }

    struct construct *const parent = construct_top();
    const ember_site site = site_of_body((const void *)body);
    const uint64_t ticks = ember_now();
    const uint64_t task = task_spawn(parent, ticks, site, deferrable ? 0 : TASK_UNDEFERRED);
    words[WORD_BODY] = (void *)body;
    words[WORD_TASK_LOW] = (void *)(uintptr_t)(uint32_t)task;
    words[WORD_TASK_HIGH] = (void *)(uintptr_t)(task >> 32);
    words[WORD_SITE] = (void *)(uintptr_t)site;
    parent->children.irregular = true;
    if (depend != NULL)
        gomp_record_accesses(ticks, task, depend);

    /* libgomp copies the arrays if it defers the task, and else waits for what the task needs. */
    construct_wait(parent, ticks, EMBER_REASON_JOIN, site);
    real(device, run_region, all, words, all_sizes, all_kinds, flags, depend, options);
    construct_resume(parent, ember_now());
    free((void *)words);
}

/* On the host these move nothing, but their dependences still order other tasks. */
#define WRAP_DATA_MOVE(name)                                                                       \
    WRAPPER(void, name, "GOMP_4.5", (int device, MAP_PARAMETERS, unsigned flags, void **depend))   \
    {                                                                                              \
        FIND_GOMP(name, (device, MAP_ARGUMENTS, flags, depend));                                   \
        if (depend == NULL || !runs_on_host(runtime))                                              \
            return real(device, MAP_ARGUMENTS, flags, depend);                                     \
        if (flags & TARGET_NOWAIT) {                                                               \
            gomp_spawn_empty(runtime, depend, REAL_CALLER);                                        \
            return real(device, MAP_ARGUMENTS, flags, NULL);                                       \
        }                                                                                          \
        const ember_task task = gomp_depend_wait_begin(depend, REAL_CALLER);                       \
        real(device, MAP_ARGUMENTS, flags, depend);                                                \
        depend_wait_end(task);                                                                     \
    }

WRAP_DATA_MOVE(GOMP_target_update_ext)
WRAP_DATA_MOVE(GOMP_target_enter_exit_data)

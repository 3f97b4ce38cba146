#include "preload/openmp/runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/imports.h"
#include "preload/openmp/site.h"

/* A module that has called, and its own runtime if it has one. Another module that takes its place
 * after dlclose is told apart by where its dynamic section and its end lie. */
struct client {
    const void *map, *dynamic, *end;
    enum family family;
    const struct runtime *runtime;
    const struct client *next;
};

static const char *const signatures[FAMILY_COUNT] = {"GOMP_barrier", "__kmpc_fork_call"};

const struct runtime *_Atomic runtime_shared[FAMILY_COUNT];
THREAD_LOCAL const struct runtime *runtime_here;

/* Lists that only grow, at the head. Two threads may add the same entry, which does no harm. */
static const struct runtime *_Atomic runtimes[FAMILY_COUNT];
static const struct client *_Atomic clients;

/* Ends the program when a call cannot be passed on, as the loader or the runtime itself would. */
static _Noreturn void give_up(const char *why, const char *name)
{
    dprintf(STDERR_FILENO, "emberline: cannot call %s: %s\n", name, why);
    _exit(127);
}

void *runtime_allocate(size_t size_bytes)
{
    void *memory = malloc(size_bytes);
    if (memory == NULL)
        give_up("out of memory", "the OpenMP runtime");
    return memory;
}

/* A process can share both libgomp and libomp, and they have names in common. */
static void *look_up(const char *name, enum family family, const void *address, bool shared)
{
    return shared && family == FAMILY_GOMP ? real_next(name, NULL)
                                           : real_beside(name, NULL, address);
}

static const struct runtime *runtime_at(enum family family, const void *address, bool shared)
{
    const struct runtime *head = atomic_load(&runtimes[family]);
    for (const struct runtime *known = head; known != NULL; known = known->next)
        if (known->address == address)
            return known;

    const size_t count = (size_t)(__stop_ember_openmp - __start_ember_openmp);
    struct runtime *runtime = runtime_allocate(sizeof *runtime + count * sizeof(void *));
    runtime->address = address;
    /* This also keeps the runtime loaded. */
    runtime->has_ompt = real_beside(signatures[family], NULL, address) != NULL &&
                        real_beside(signatures[FAMILY_KMP], NULL, address) != NULL;
    runtime->thread_number = (int (*)(void))real_beside("omp_get_thread_num", NULL, address);
    runtime->team_size = (int (*)(void))real_beside("omp_get_num_threads", NULL, address);
    runtime->device_count = (int (*)(void))real_beside("omp_get_num_devices", NULL, address);
    runtime->get_schedule =
        (void (*)(uint32_t *, int *))real_beside("omp_get_schedule", NULL, address);
    const char *foreign = family == FAMILY_GOMP ? "__kmpc" : "GOMP";
    for (size_t i = 0; i < count; i++) {
        const char *name = __start_ember_openmp[i];
        runtime->functions[i] =
            strstr(name, foreign) != name ? look_up(name, family, address, shared) : NULL;
    }

    do
        runtime->next = head;
    while (!atomic_compare_exchange_weak(&runtimes[family], &head, runtime));
    if (ember_start() && !runtime->has_ompt) {
        ember_emit_info("runtime", "libgomp");
        ember_emit_info("capabilities", "regions");
    }
    return runtime;
}

/* The runtime that the loader would give the module that holds `code`, or NULL. */
static const struct runtime *runtime_of_module(enum family family, const void *code)
{
    struct dl_find_object found;
    if (site_is_own(code) || _dl_find_object((void *)code, &found) != 0)
        return NULL;
    struct client client = {
        .map = found.dlfo_link_map,
        .dynamic = found.dlfo_link_map->l_ld,
        .end = found.dlfo_map_end,
        .family = family,
        .next = atomic_load(&clients),
    };
    for (const struct client *known = client.next; known != NULL; known = known->next)
        if (known->map == client.map && known->dynamic == client.dynamic &&
            known->end == client.end && known->family == family)
            return known->runtime;

    const void *shared = real_next(signatures[family], NULL);
    const void *address = shared != NULL ? shared : real_beside(signatures[family], NULL, code);
    client.runtime = address != NULL ? runtime_at(family, address, shared != NULL) : NULL;
    struct client *copy = malloc(sizeof *copy);
    if (copy != NULL) {
        *copy = client;
        while (!atomic_compare_exchange_weak(&clients, &copy->next, copy)) {
        }
    }
    return client.runtime;
}

static const struct runtime *any_runtime(enum family family)
{
    const struct runtime *runtime = atomic_load(&runtimes[family]);
    struct dl_phdr_info module;
    for (size_t i = 0; runtime == NULL && module_numbered(i, &module); i++) {
        const void *address = real_beside(signatures[family], NULL, module.dlpi_phdr);
        runtime = address != NULL ? runtime_at(family, address, false) : NULL;
    }
    return runtime;
}

const struct runtime *runtime_find(enum family family, const void *code)
{
    /* A runtime that all share from the first call is the one that every later module gets. */
    if (atomic_load(&runtimes[family]) == NULL) {
        const void *shared = real_next(signatures[family], NULL);
        if (shared != NULL) {
            const struct runtime *runtime = runtime_at(family, shared, true);
            atomic_store_explicit(&runtime_shared[family], runtime, memory_order_release);
            return runtime;
        }
    }
    const struct runtime *runtime = runtime_of_module(family, code);

    /* After a tail call, the return address may lie in a module that knows nothing of OpenMP. */
    if (runtime == NULL && family == FAMILY_GOMP)
        runtime = runtime_here;
    if (runtime == NULL)
        runtime = any_runtime(family);
    if (runtime == NULL)
        give_up("no OpenMP runtime is loaded", signatures[family]);
    return runtime;
}

bool runtime_with_ompt_was_called(void)
{
    for (size_t family = 0; family < FAMILY_COUNT; family++)
        for (const struct runtime *at = atomic_load(&runtimes[family]); at != NULL; at = at->next)
            if (at->has_ompt)
                return true;
    return false;
}

void *runtime_find_missing(const char *name, const void *code)
{
    void *function = real_beside(name, NULL, code);
    if (function == NULL)
        give_up("the OpenMP runtime lacks it", name);
    return function;
}

enum schedule runtime_schedule(const struct runtime *runtime, enum schedule schedule)
{
    if (schedule != SCHEDULE_RUNTIME || runtime->get_schedule == NULL)
        return schedule;
    uint32_t kind = 0;
    int chunk = 0;
    runtime->get_schedule(&kind, &chunk);
    kind &= INT32_MAX; /* The top bit says `monotonic`. */

    /* libomp takes `auto` for `guided`, and libgomp for `static`. The last two are libomp's own. */
    enum { AUTO = 4, TRAPEZOIDAL = 101, STEALING = 102 };
    if (kind == SCHEDULE_GUIDED || kind == TRAPEZOIDAL || (kind == AUTO && runtime->has_ompt))
        return SCHEDULE_GUIDED;
    return kind == SCHEDULE_DYNAMIC || kind == STEALING ? SCHEDULE_DYNAMIC : SCHEDULE_STATIC;
}

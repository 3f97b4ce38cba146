#include "preload/loading.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "preload/common.h"

/* Whether the constructor has run and found the recorder on. */
static atomic_bool is_recording;

bool loading_matches(const char *name, const loading_pattern *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

struct unknown_imports {
    const struct dl_phdr_info *module;
    char names[120];
    uint32_t unlisted_count;
};

static void *note_if_unknown(const struct import *import, void *user)
{
    struct unknown_imports *const unknown = user;
    if (import->is_also_defined || !loading_is_unknown(unknown->module, import->name))
        return NULL;
    const size_t used = strlen(unknown->names);
    if (used + strlen(", ") + strlen(import->name) < sizeof unknown->names)
        snprintf(unknown->names + used, sizeof unknown->names - used, "%s%s", used > 0 ? ", " : "",
                 import->name);
    else
        unknown->unlisted_count++;
    return NULL;
}

static int report_unknown_imports(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct unknown_imports unknown = {.module = module};
    imports_redirect_in(module, note_if_unknown, &unknown);
    if (unknown.names[0] == 0)
        return 0;
    char what[256];
    snprintf(what, sizeof what,
             "%.40s uses %s%s, which emberline does not know. A wait in there may count as work.",
             module->dlpi_name[0] != 0 ? basename(module->dlpi_name) : "The program", unknown.names,
             unknown.unlisted_count > 0 ? " and more" : "");
    ember_emit_unseen(what,
                      "Try a newer emberline. `emberline profile` shows the time spent there.");
    return 0;
}

struct walk {
    unsigned long long load_count; /* the loader's, since the process began */
    size_t module_count;
    size_t skip_count; /* of modules that have been redirected before */
    bool is_loading;   /* another thread has mapped a module, and not yet relocated it */
};

static int read_load_count(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    ((struct walk *)user)->load_count = module->dlpi_adds;
    return 1;
}

static int count_module(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)module, (void)size;
    ((struct walk *)user)->module_count++;
    return 0;
}

static int redirect_module(struct dl_phdr_info *module, size_t size, void *user)
{
    struct walk *walk = user;
    struct dl_find_object found;
    if (walk->skip_count > 0) {
        walk->skip_count--;
    } else if (module_holds(module, module->dlpi_phdr) &&
               _dl_find_object((void *)module->dlpi_phdr, &found) != 0) {
        walk->is_loading = true;
    } else {
        loading_redirect(module);
        if (is_recording)
            report_unknown_imports(module, size, NULL);
    }
    return 0;
}

/* Redirects the modules that were loaded since the last call, which are the last in the loader's
 * list. When the runtime is among them, the earlier ones are redirected too. Returns whether the
 * runtime is loaded. */
static bool redirect_new_modules(void)
{
    static _Atomic unsigned long long known_load_count;
    static atomic_bool had_runtime;

    struct walk walk = {0};
    dl_iterate_phdr(read_load_count, &walk);
    const unsigned long long new_count = walk.load_count - known_load_count;
    if (new_count == 0)
        return had_runtime;
    const bool has_runtime = loading_finds_runtime();
    if (has_runtime) {
        dl_iterate_phdr(count_module, &walk);
        if (had_runtime && new_count < walk.module_count)
            walk.skip_count = walk.module_count - (size_t)new_count;
        dl_iterate_phdr(redirect_module, &walk);
    }
    if (!walk.is_loading) {
        known_load_count = walk.load_count;
        had_runtime = has_runtime;
    }
    return has_runtime;
}

struct next_search {
    bool is_past_preload;
    void *found;
};

static int find_next_notice(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    struct next_search *const search = user;
    if (search->is_past_preload)
        search->found = module_definition(module, "__gmon_start__");
    search->is_past_preload |= module_holds(module, &is_recording);
    return search->found != NULL;
}

/* Modules bind to the first preload's notice alone, so each preload passes it on to the next. The
 * first call comes while the process has one thread, and no plugin. */
static void pass_notice_on(void)
{
    static struct next_search search;
    if (!search.is_past_preload)
        dl_iterate_phdr(find_next_notice, &search);
    if (search.found != NULL)
        ((void (*)(void))search.found)();
}

/* Every module's start-up code calls __gmon_start__ if there is one, after the loader has relocated
 * the module and before its constructors run. That is the one notice of a dlopen() that we can get:
 * wrapping dlopen() itself would change which folders it searches. The symbol has the first version
 * of the script, but not as its default, so these calls bind to it and dlsym() does not. */
REAL_EXPORT void wrap___gmon_start__(void);
REAL_EXPORT_AS(wrap___gmon_start__, "__gmon_start__@EMBERLINE_LOADING");
REAL_EXPORT void wrap___gmon_start__(void)
{
    /* The first call comes before any constructor, even that of our own build's sanitizer. */
#if defined __SANITIZE_ADDRESS__
    extern void __asan_init(void);
    __asan_init();
#elif defined __SANITIZE_THREAD__
    extern void __tsan_init(void);
    __tsan_init();
#endif
    redirect_new_modules();
    pass_notice_on();
}

/* A program that was built for gprof has a __gmon_start__ of its own, so this redirects too. */
__attribute__((constructor)) static void start(void)
{
    const bool has_runtime = redirect_new_modules();
    is_recording = ember_start();
    if (has_runtime && is_recording)
        dl_iterate_phdr(report_unknown_imports, NULL);
}

#include "symbols/system.h"

#include <glib.h>
#include <string.h>

/* Each list ends with NULL. */
static const char *const modules[] = {
    "ld-linux",    "libc.so",      "libc-2.",         "libpthread",  "librt.so",
    "libgcc_s",    "libstdc++",    "libc++",          "libstd-",     "libgfortran",
    "libgc.so",    "libgccpp",     "libboost_thread", "libjemalloc", "libtcmalloc",
    "libglib-2.0", "libemberline", "[vdso]",          NULL,
};

static const char *const parallel_runtimes[] = {
    "libgomp", "libomp", "libiomp5", "libtbb",      "libmpi",
    "libucp",  "libuct", "libucs",   "libopen-pal", NULL,
};

static const char *const package_folders[] = {
    "/bin/",      "/sbin/",    "/lib/",       "/lib64/",       "/usr/bin/",
    "/usr/sbin/", "/usr/lib/", "/usr/lib64/", "/usr/libexec/", NULL,
};

static const char *const folders[] = {
    "/usr/include/", "/usr/local/include/", "/usr/lib/", "/usr/lib64/",
    "/rustc/",       "/rust/deps/",         NULL,
};

/* Toolchains and package caches that can lie anywhere. */
static const char *const folder_parts[] = {
    "/include/c++/",      "/lib/clang/",    "/lib/gcc/", "/lib/rustlib/", "/.cargo/registry/",
    "/usr/local/go/src/", "/usr/share/go-", "/sdk/go1.", "/pkg/mod/",     NULL,
};

/* GHC's library and runtime, and Go's. */
static const char *const language_functions[] = {
    "GHC.",  "stg_",  "__stg_",    "runtime.", "runtime/",
    "sync.", "sync/", "internal/", "syscall.", NULL,
};

static const char *const functions[] = {
    "std::",           "<std::",       "core::",     "<core::",  "alloc::",
    "<alloc::",        "__gnu_cxx::",  "__gthread_", "__cxa_",   "__libc_",
    "__kmp",           "GOMP_",        "gomp_",      "GC_",      "__interceptor_",
    "___interceptor_", "_IO_",         "_int_",      "_dl_",     "__mem",
    "__str",           "__lll_",       "__pthread_", "__futex_", "__clone",
    "clone3",          "start_thread", NULL,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes != NULL && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

bool system_owns_module(const char *path)
{
    return starts_with_any(base_name(path), modules) || system_is_parallel_runtime(path);
}

bool system_is_parallel_runtime(const char *path)
{
    return starts_with_any(base_name(path), parallel_runtimes);
}

bool system_is_preload(const char *path)
{
    return g_str_has_prefix(base_name(path), "libemberline");
}

bool system_packages_module(const char *path)
{
    return starts_with_any(path, package_folders);
}

bool system_packages_library(const char *path)
{
    return system_packages_module(path) &&
           (g_str_has_suffix(path, ".so") || strstr(path, ".so.") != NULL);
}

bool system_owns_file(const char *path)
{
    for (const char *const *part = folder_parts; *part != NULL; part++)
        if (strstr(path, *part) != NULL)
            return true;
    return starts_with_any(path, folders);
}

bool system_owns_function(const char *name)
{
    return strcmp(name, "_start") == 0 || starts_with_any(name, functions) ||
           starts_with_any(name, language_functions);
}

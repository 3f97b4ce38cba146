#include "recorder/sampling/code_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/common/system.h"
#include "recorder/procfs.h"
#include "symbols/system.h"

/* A test suite can run thousands of executables once each. Past this many files, or with no
 * descriptor left, the cache starts again. Those in use live on by their references. */
enum { MAX_FILES = 256 };

static const char deleted_suffix[] = " (deleted)";

struct code_cache {
    GHashTable *files; /* by a key that changes with the file's contents */
    _Atomic int32_t spare_descriptors, vdso_descriptor;
    struct code_file *generated, *vdso;
};

struct code_cache *code_cache_create(int32_t descriptors)
{
    struct code_cache *const cache = g_new0(struct code_cache, 1);
    cache->files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)code_file_unref);
    cache->generated = code_file_create(NULL, -1, false, NULL);
    cache->spare_descriptors = descriptors;
    cache->vdso_descriptor = 1;
    return cache;
}

void code_cache_destroy(struct code_cache *cache)
{
    g_hash_table_unref(cache->files);
    code_file_unref(cache->generated);
    code_file_unref(cache->vdso);
    g_free(cache);
}

/* The kernel gives every process the same vDSO, so a copy of our own serves. */
static struct code_file *copy_vdso(struct code_cache *cache)
{
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    const int fd = header != NULL ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0)
        ember_write_all(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
    return code_file_create("[vdso]", fd, false, &cache->vdso_descriptor);
}

/* Reads the file at `route`, which the process knows as `name`. Without `status` it is not read. */
static struct code_file *find_or_read(struct code_cache *cache, const char *name, const char *route,
                                      const struct stat *status, bool is_program)
{
    const bool is_deleted = g_str_has_suffix(name, deleted_suffix);
    g_autofree char *path =
        g_strndup(name, strlen(name) - (is_deleted ? strlen(deleted_suffix) : 0));
    g_autofree char *key =
        status == NULL ? g_strdup(name)
                       : g_strdup_printf("%ju %jd %jd.%ld %d %s", (uintmax_t)status->st_ino,
                                         (intmax_t)status->st_size, (intmax_t)status->st_mtime,
                                         status->st_mtim.tv_nsec, is_program, name);
    struct code_file *file = g_hash_table_lookup(cache->files, key);
    if (file != NULL)
        return code_file_ref(file);

    /* What the user has built may be gone a moment after it has run. */
    const bool may_vanish = is_deleted || !system_packages_module(path);
    if (g_hash_table_size(cache->files) >= MAX_FILES ||
        (may_vanish && cache->spare_descriptors == 0))
        g_hash_table_remove_all(cache->files);
    const int fd = status != NULL ? ember_open(route, O_RDONLY | O_NONBLOCK) : -1;
    file = code_file_create(path, fd, is_program, may_vanish ? &cache->spare_descriptors : NULL);
    /* A want of descriptors passes, so that failure is not remembered. */
    if (fd >= 0 || status == NULL)
        g_hash_table_insert(cache->files, g_steal_pointer(&key), code_file_ref(file));
    return file;
}

static bool is_regular_file(const char *route, struct stat *status)
{
    return stat(route, status) == 0 && S_ISREG(status->st_mode);
}

struct code_file *code_cache_open_program(struct code_cache *cache, uint32_t tid)
{
    g_autofree char *route = procfs_path(tid, "exe");
    g_autofree char *name = g_file_read_link(route, NULL);
    struct stat status;
    return name != NULL && is_regular_file(route, &status)
               ? find_or_read(cache, name, route, &status, true)
               : NULL;
}

struct code_file *code_cache_open_mapped(struct code_cache *cache, uint32_t tid, const char *name,
                                         uint64_t inode)
{
    if (strcmp(name, "[vdso]") == 0) {
        if (cache->vdso == NULL)
            cache->vdso = copy_vdso(cache);
        return code_file_ref(cache->vdso);
    }
    if (name[0] != '/' || inode == 0 || g_str_has_prefix(name, "/memfd:") ||
        g_str_has_prefix(name, "/dev/zero"))
        return code_file_ref(cache->generated);

    /* The first route goes through the process's own mounts. The second outlasts the process. */
    g_autofree char *rooted = g_strdup_printf("/proc/%" PRIu32 "/root%s", tid, name);
    const char *const routes[] = {rooted, name};
    struct stat status;
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (is_regular_file(routes[i], &status))
            return find_or_read(cache, name, routes[i], &status, false);
    return find_or_read(cache, name, NULL, NULL, false);
}

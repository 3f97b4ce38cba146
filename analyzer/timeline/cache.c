#include "timeline/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "format/crc32c.h"

#define SUFFIX ".index"

/* The parts follow, and then the nodes' pages. */
struct cache_head {
    uint64_t program, fingerprint, trace_bytes;
    uint64_t part_bytes[PART_COUNT];
    uint64_t node_bytes;
    struct index_facts facts;
    uint64_t checksum; /* of all that is before it and after it */
};

static char *path_of(const char *folder, const ember_trace *trace)
{
    return g_strdup_printf("%s/%016" PRIx64 SUFFIX, folder,
                           ember_trace_describe(trace)->fingerprint);
}

static uint64_t part_bytes(GArray *part)
{
    return (uint64_t)part->len * g_array_get_element_size(part);
}

static size_t page_bytes(const struct nodes *nodes, guint page)
{
    return MIN(NODES_PAGE_BYTES, nodes->size_bytes - (uint64_t)page * NODES_PAGE_BYTES);
}

static uint64_t mix(uint64_t sum, const void *bytes, size_t size)
{
    return (sum + ember_crc32c(bytes, size)) * UINT64_C(0x9e3779b97f4a7c15);
}

/* What an index holds, and what the model makes of a trace, may change with any build. So an index
 * belongs to the very program that made it. This is 0 if the program cannot read itself. */
static uint64_t program_checksum(void)
{
    g_autoptr(GMappedFile) self = g_mapped_file_new("/proc/self/exe", FALSE, NULL);
    const size_t size = self != NULL ? g_mapped_file_get_length(self) : 0;
    return size > 0 ? mix(size << 32, g_mapped_file_get_contents(self), size) : 0;
}

static struct cache_head head_of(const ember_trace *trace, const struct index *index)
{
    const ember_trace_info *info = ember_trace_describe(trace);
    struct cache_head head = {.program = program_checksum(),
                              .fingerprint = info->fingerprint,
                              .trace_bytes = info->size_bytes,
                              .node_bytes = index->nodes.size_bytes,
                              .facts = index->facts};

    for (uint32_t i = 0; i < PART_COUNT; i++) {
        head.part_bytes[i] = part_bytes(index->part[i]);
        head.checksum = mix(head.checksum, index->part[i]->data, head.part_bytes[i]);
    }
    for (guint i = 0; i < index->nodes.pages->len; i++)
        head.checksum = mix(head.checksum, g_bytes_get_data(index->nodes.pages->pdata[i], NULL),
                            page_bytes(&index->nodes, i));
    head.checksum = mix(head.checksum, &head, offsetof(struct cache_head, checksum));
    return head;
}

/* The parts are read, and the nodes are mapped. */
static bool read_index(int fd, const struct cache_head *head, struct index *index)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    if (file == NULL)
        return false;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    const uint64_t size = g_bytes_get_size(bytes);
    uint64_t at = sizeof *head;

    for (uint32_t i = 0; i < PART_COUNT; i++) {
        GArray *part = index->part[i];
        if (head->part_bytes[i] > size - at || head->part_bytes[i] > G_MAXINT)
            return false;
        g_array_set_size(part, (guint)head->part_bytes[i] / g_array_get_element_size(part));
        if (read(fd, part->data, part_bytes(part)) != (ssize_t)head->part_bytes[i])
            return false;
        at += head->part_bytes[i];
    }
    index->facts = head->facts;
    index->nodes.size_bytes = size - at;
    for (; at < size; at += NODES_PAGE_BYTES)
        g_ptr_array_add(index->nodes.pages,
                        g_bytes_new_from_bytes(bytes, at, MIN(NODES_PAGE_BYTES, size - at)));
    return true;
}

struct index *cache_load(const char *folder, const ember_trace *trace)
{
    g_autofree char *path = path_of(folder, trace);
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;

    struct index *index = index_create_empty();
    struct cache_head stored;
    bool sound =
        read(fd, &stored, sizeof stored) == sizeof stored && read_index(fd, &stored, index);
    if (sound) {
        const struct cache_head expected = head_of(trace, index);
        sound = expected.program != 0 && memcmp(&stored, &expected, sizeof stored) == 0;
    }
    if (sound)
        futimens(fd, NULL); /* it is now the last to be removed */
    else
        g_clear_pointer(&index, index_destroy);
    close(fd);
    return index;
}

struct entry {
    char *path;
    struct stat status;
};

static void entry_clear(void *entry)
{
    g_free(((struct entry *)entry)->path);
}

static int newest_first(const void *a, const void *b)
{
    const struct timespec *left = &((const struct entry *)a)->status.st_mtim;
    const struct timespec *right = &((const struct entry *)b)->status.st_mtim;
    return left->tv_sec != right->tv_sec ? EMBER_ORDER(right->tv_sec, left->tv_sec)
                                         : EMBER_ORDER(right->tv_nsec, left->tv_nsec);
}

static bool is_index_name(const char *name)
{
    const size_t digits = strspn(name, "0123456789abcdef");
    return digits == 2 * sizeof(uint64_t) && g_str_equal(name + digits, SUFFIX);
}

static void trim(const char *folder, uint64_t max_bytes)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    uint64_t total_bytes = 0;

    g_array_set_clear_func(entries, entry_clear);
    for (const char *name; dir != NULL && (name = g_dir_read_name(dir)) != NULL;) {
        struct entry entry = {.path = g_build_filename(folder, name, NULL)};
        if (is_index_name(name) && lstat(entry.path, &entry.status) == 0)
            g_array_append_val(entries, entry);
        else
            entry_clear(&entry);
    }
    g_array_sort(entries, newest_first);
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = &g_array_index(entries, struct entry, i);
        total_bytes += (uint64_t)entry->status.st_size;
        if (total_bytes > max_bytes)
            unlink(entry->path);
    }
}

void cache_save(const char *folder, const ember_trace *trace, const struct index *index,
                uint64_t max_bytes)
{
    const struct cache_head head = head_of(trace, index);
    uint64_t size_bytes = sizeof head + head.node_bytes;

    for (uint32_t i = 0; i < PART_COUNT; i++)
        size_bytes += head.part_bytes[i];
    if (size_bytes > max_bytes || g_mkdir_with_parents(folder, 0700) != 0)
        return;
    trim(folder, max_bytes - size_bytes);

    g_autofree char *path = path_of(folder, trace);
    struct output *output = output_create(path, &(struct output_rules){0}, NULL);
    if (output == NULL)
        return;
    FILE *stream = output_stream(output);
    fwrite(&head, sizeof head, 1, stream);
    for (uint32_t i = 0; i < PART_COUNT; i++)
        fwrite(index->part[i]->data, 1, head.part_bytes[i], stream);
    for (guint i = 0; i < index->nodes.pages->len; i++)
        fwrite(g_bytes_get_data(index->nodes.pages->pdata[i], NULL), 1,
               page_bytes(&index->nodes, i), stream);
    output_commit(output, NULL);
    output_destroy(output);
}

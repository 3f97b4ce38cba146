#include "recorder/image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "record/common/socket.h"
#include "symbols/symbols.h"

/* The file is sparse. The least holds the area and some fifty rings of the usual size. */
#define MOST_FILE_BYTES (UINT64_C(1) << 40)
#define LEAST_FILE_BYTES (UINT64_C(1) << 28)

enum { MAX_BUILD_ID_BYTES = 64 };

struct mapping {
    void *start;
    size_t size_bytes;
};

struct image {
    struct image_setting *setting;
    int connection, memory_fd;
    uint64_t file_bytes;
    struct ember_area *area;
    GArray *rings; /* of struct mapping; the thread's while it runs */
    struct ember_drain *drain;
    GThread *thread;
    GSourceFunc done;
    void *user;
};

static uint64_t file_bytes(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    return MIN(limit.rlim_cur, MOST_FILE_BYTES);
}

bool image_memory_is_allowed(void)
{
    return file_bytes() >= LEAST_FILE_BYTES;
}

static void *map(const struct image *image, uint64_t offset, size_t size_bytes)
{
    void *const start = offset + size_bytes <= image->file_bytes
                            ? mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_NORESERVE, image->memory_fd, (off_t)offset)
                            : MAP_FAILED;
    return start != MAP_FAILED ? start : NULL;
}

static struct ember_ring *map_ring(void *user, uint32_t index, size_t ring_bytes)
{
    struct image *const image = user;
    const struct mapping ring = {
        map(image, ember_area_bytes() + (uint64_t)index * ring_bytes, ring_bytes), ring_bytes};
    if (ring.start != NULL)
        g_array_append_val(image->rings, ring);
    return ring.start;
}

static int write_block(void *user, const uint8_t *bytes, size_t size_bytes)
{
    return destination_write(((struct image *)user)->setting->destination, bytes, size_bytes);
}

static size_t read_build_id(const char *hex, uint8_t *bytes)
{
    size_t count = 0;
    for (; count < MAX_BUILD_ID_BYTES && g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]);
         hex += 2)
        bytes[count++] =
            (uint8_t)(g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]));
    return count;
}

static ember_site_info name_code(void *user, const struct ember_site_view *site)
{
    const struct image *const image = user;
    struct code_address addresses[EMBER_MAX_FRAMES];
    uint8_t build_ids[EMBER_MAX_FRAMES][MAX_BUILD_ID_BYTES];
    for (uint32_t i = 0; i < site->frame_count; i++) {
        const struct ember_site_view module = ember_area_site(image->area, site->frames[i].module);
        const size_t id_bytes = read_build_id(module.text[1], build_ids[i]);
        addresses[i] = (struct code_address){module.text[0], site->frames[i].offset,
                                             id_bytes > 0 ? build_ids[i] : NULL, id_bytes};
    }
    struct image_setting *const setting = image->setting;
    g_mutex_lock(&setting->symbols_lock);
    const ember_site_info named =
        site->kind == EMBER_SITE_ENTRY
            ? symbols_name_entry(setting->symbols, addresses)
            : symbols_name_call(setting->symbols, addresses, site->frame_count);
    g_mutex_unlock(&setting->symbols_lock);
    return named;
}

static const char *take_note(void *user)
{
    struct image_setting *const setting = ((struct image *)user)->setting;
    g_mutex_lock(&setting->symbols_lock);
    const char *const note = g_intern_string(symbols_take_note(setting->symbols));
    g_mutex_unlock(&setting->symbols_lock);
    return note;
}

/* The process gets the memory only once this thread holds the lock whose fate it watches. */
static void *drain(void *user)
{
    struct image *const image = user;
    pthread_mutex_lock(&image->area->drainer_lives);
    ember_socket_send(image->connection, EMBER_AREA_VERSION, image->memory_fd);
    close(image->connection);
    ember_drain_start(image->drain);
    ember_drain_run(image->drain, true);
    pthread_mutex_unlock(&image->area->drainer_lives);
    g_idle_add_full(G_PRIORITY_DEFAULT, image->done, image->user, NULL);
    return NULL;
}

/* Sealed, so that the process cannot shrink the file under the mappings. */
static bool make_area(struct image *image)
{
    image->file_bytes = file_bytes();
    image->memory_fd = memfd_create("emberline", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (image->memory_fd < 0 || ftruncate(image->memory_fd, (off_t)image->file_bytes) != 0 ||
        fcntl(image->memory_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0)
        return false;
    image->area = map(image, 0, ember_area_bytes());
    if (image->area == NULL)
        return false;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&image->area->drainer_lives, &attributes);
    image->area->drainer_is_remote = true;
    return true;
}

struct image *image_create(struct image_setting *setting, int connection, uint32_t pid,
                           GSourceFunc done, void *user)
{
    struct image *const image = g_new(struct image, 1);
    *image = (struct image){.setting = setting,
                            .connection = connection,
                            .rings = g_array_new(FALSE, FALSE, sizeof(struct mapping)),
                            .done = done,
                            .user = user};
    if (make_area(image))
        image->drain = ember_drain_create(&(struct ember_drain_options){
            .area = image->area,
            .run = setting->run,
            .pid = pid,
            .open_ns = setting->open_ns,
            .close_ns = setting->close_ns,
            .may_watch = setting->may_watch,
            .spares = &setting->spares,
            .user = image,
            .ring = map_ring,
            .write = write_block,
            .name_code = name_code,
            .take_note = take_note,
        });
    const int error = image->drain != NULL ? EAGAIN : errno;
    if (image->drain != NULL)
        image->thread = g_thread_try_new("drain", drain, image, NULL);
    if (image->thread != NULL)
        return image;
    close(connection);
    image_destroy(image);
    errno = error;
    return NULL;
}

int image_destroy(struct image *image)
{
    int error = 0;
    if (image->thread != NULL)
        g_thread_join(image->thread);
    if (image->drain != NULL) {
        error = ember_drain_error(image->drain);
        ember_drain_destroy(image->drain);
    }
    for (guint i = 0; i < image->rings->len; i++) {
        const struct mapping ring = g_array_index(image->rings, struct mapping, i);
        munmap(ring.start, ring.size_bytes);
    }
    if (image->area != NULL)
        munmap(image->area, ember_area_bytes());
    if (image->memory_fd >= 0)
        close(image->memory_fd);
    g_array_unref(image->rings);
    g_free(image);
    return error;
}

void image_end(struct image *image, struct ember_ending ending)
{
    ember_drain_end(image->drain, ending);
}

bool image_has_left_by_exec(const struct image *image)
{
    return atomic_load(&image->area->exec_ticks) != 0;
}

void image_flush(struct image *image)
{
    if (atomic_load(&image->area->state) != EMBER_AREA_NEW)
        ember_area_flush(image->area);
}

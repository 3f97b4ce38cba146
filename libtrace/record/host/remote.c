#include "record/host/remote.h"

#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "record/common/socket.h"
#include "record/host/warn.h"

static struct ember_socket_name name;

/* The first page of the next ring. Growing it maps more of the file, with no descriptor. */
static uint8_t *frontier;

void ember_remote_configure(const char *socket_name)
{
    snprintf(name.text, sizeof name.text, "%s", socket_name);
}

/* The kernel gives each exec 16 random bytes. Most of the hash is dropped, as they are a secret. */
static uint32_t image_mark(void)
{
    return (uint32_t)ember_hash(0, (const void *)getauxval(AT_RANDOM), 16) & 0xffffff;
}

/* Returns the file that holds the area and the rings, or -1. */
static int ask(void)
{
    const int socket = ember_socket_connect(name.text);
    if (socket < 0) {
        /* What outlives `record` runs on without a word. */
        const int error = errno;
        const int64_t recorder = ember_number_after(name.text, EMBER_RECORDER_SOCKET_PREFIX);
        if (error != ECONNREFUSED && kill((pid_t)recorder, 0) == 0)
            ember_warn("not recording: cannot reach `emberline record`: %s",
                       ember_error_text(error));
        return -1;
    }
    uint32_t version = 0;
    int fd = -1;
    if (ember_socket_send(socket, image_mark() << 8 | EMBER_AREA_VERSION, -1))
        ember_socket_receive(socket, &version, &fd);
    ember_close(socket);
    return fd;
}

struct ember_area *ember_remote_open(struct ember_host *host)
{
    const int fd = ask();
    if (fd < 0)
        return NULL;
    const size_t mapped_bytes = ember_area_bytes() + EMBER_PAGE_BYTES;
    struct stat status = {0};
    fstat(fd, &status);
    uint8_t *const memory =
        mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
    const int error = errno;
    ember_close(fd);
    if (memory == MAP_FAILED) {
        ember_warn("not recording: cannot map the buffers: %s", ember_error_text(error));
        return NULL;
    }
    /* A dump would fill in every page. */
    madvise(memory, mapped_bytes, MADV_DONTDUMP);
    frontier = memory + ember_area_bytes();
    madvise(frontier, EMBER_PAGE_BYTES, MADV_DONTFORK);

    const uint64_t rings =
        ((uint64_t)status.st_size - ember_area_bytes()) / ember_ring_bytes(&ember_setup.settings);
    host->ring_limit = rings < EMBER_MAX_RINGS ? (uint32_t)rings : EMBER_MAX_RINGS;
    return (struct ember_area *)memory;
}

struct ember_ring *ember_remote_ring(size_t ring_bytes)
{
    uint8_t *const ring =
        mremap(frontier, EMBER_PAGE_BYTES, ring_bytes + EMBER_PAGE_BYTES, MREMAP_MAYMOVE);
    if (ring == MAP_FAILED)
        return NULL;
    frontier = ring + ring_bytes;
    return (struct ember_ring *)ring;
}

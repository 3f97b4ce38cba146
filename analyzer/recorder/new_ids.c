#include "recorder/new_ids.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "record/common/system.h"

/* The last field of /proc/loadavg. */
static uint32_t read_latest(const struct new_ids *ids)
{
    char text[128] = "";
    const char *at = pread(ids->fd, text, sizeof text - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    const int64_t latest = at != NULL ? ember_scan_number(&at) : -1;
    return latest > 0 ? (uint32_t)latest : ids->seen;
}

static int64_t read_id_limit(void)
{
    char text[32];
    ember_read_file("/proc/sys/kernel/pid_max", text, sizeof text);
    return ember_scan_number(&(const char *){text});
}

void new_ids_init(struct new_ids *ids)
{
    *ids = (struct new_ids){.fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
    ids->taken = ids->seen = read_latest(ids);
}

void new_ids_finish(struct new_ids *ids)
{
    if (ids->fd >= 0)
        close(ids->fd);
}

void new_ids_look(struct new_ids *ids)
{
    ids->seen = read_latest(ids);
    ids->seen_ns = ember_monotonic_ns();
}

uint32_t new_ids_take(struct new_ids *ids)
{
    if (!new_ids_are_waiting(ids))
        return 0;
    /* At the limit, the kernel starts again from the bottom. */
    if (ids->taken > ids->seen && ids->taken + 1 >= read_id_limit())
        ids->taken = 0;
    return ++ids->taken;
}

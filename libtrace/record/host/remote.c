#include "record/host/remote.h"

#include <errno.h>
#include <stdio.h>

#include "record/common/socket.h"
#include "record/emit.h"
#include "record/host/warn.h"

static struct ember_socket_name name;

/* The run's. A forked child keeps its parent's mapping of it. */
static struct ember_doorbell *doorbell;

void ember_remote_configure(const char *socket_name)
{
    snprintf(name.text, sizeof name.text, "%s", socket_name);
}

/* Returns a socket on which `record` has been greeted, or -1. */
static int greet(void)
{
    const int socket = ember_socket_connect(name.text);
    if (socket >= 0) {
        ember_socket_send(socket, EMBER_AREA_VERSION, -1);
        return socket;
    }
    /* A process that outlives `record` runs on without a word. */
    const int error = errno;
    const int64_t recorder = ember_number_after(name.text, EMBER_RECORDER_SOCKET_PREFIX);
    if (error != ECONNREFUSED && kill((pid_t)recorder, 0) == 0)
        ember_warn("not recording: cannot reach `emberline record`: %s", ember_error_text(error));
    return -1;
}

static bool map_doorbell(int fd)
{
    if (doorbell == NULL)
        doorbell = ember_map_file(fd, 0, sizeof *doorbell);
    return doorbell != NULL;
}

static bool map_area(int fd)
{
    return ember_shared_init(&ember_setup.shared, fd);
}

/* Takes one of `record`'s answers, and maps its file. No answer is a refusal. */
static bool take_answer(int socket, uint32_t *number, bool (*map)(int fd))
{
    int fd = -1;
    if (!ember_socket_receive(socket, number, &fd) || fd < 0)
        return false;
    const bool is_mapped = map(fd);
    if (!is_mapped)
        ember_warn("not recording: cannot map the buffers: %s", ember_error_text(errno));
    ember_close(fd);
    return is_mapped;
}

bool ember_remote_open(void)
{
    const int socket = greet();
    if (socket < 0)
        return false;
    uint32_t button = 0;
    const bool is_open =
        take_answer(socket, &button, map_doorbell) && take_answer(socket, &button, map_area);
    ember_close(socket);
    ember_setup.shared.doorbell = doorbell;
    ember_setup.shared.button = button;
    return is_open;
}

bool ember_ask_for_eventlog(int *fd)
{
    const int error = errno;
    ember_inside = true;
    const int socket = ember_setup.is_remote ? ember_socket_connect(name.text) : -1;
    uint32_t has_file = 0;
    const bool is_wanted = socket >= 0 && ember_socket_send(socket, EMBER_EVENTLOG_REQUEST, -1) &&
                           ember_socket_receive(socket, &has_file, fd) && has_file == (*fd >= 0);
    if (socket >= 0)
        ember_close(socket);
    ember_inside = false;
    errno = error;
    return is_wanted;
}

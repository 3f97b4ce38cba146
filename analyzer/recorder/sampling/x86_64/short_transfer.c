#include "recorder/sampling/x86_64/short_transfer.h"

#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/major.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "record/common/system.h"
#include "recorder/sampling/memory.h"
#include "recorder/sampling/x86_64/detour.h"

/* No call moves more than this at once. */
#define MAX_TRANSFER_BYTES UINT64_C(0x7ffff000)

enum file_kind {
    FILE_GENERATOR = 1, /* /dev/zero, /dev/urandom and their like */
    FILE_PIPE = 2,
    FILE_TERMINAL = 4,
    FILE_STREAM = 8, /* a stream socket */
    FILE_REGULAR = 16,
    FILE_SINK = FILE_GENERATOR | FILE_PIPE | FILE_TERMINAL | FILE_STREAM,
};

enum layout { BUFFER, VECTOR, MESSAGE, COUNT_ONLY };

enum { NONE = -1 };

/* Arguments are given by their place, from 0. The data is at `count - 1`, or is the message. */
struct transfer {
    uint64_t call;
    enum layout layout;
    int8_t count, fd, flags;
    enum file_kind whole_for; /* the files on which only a signal or an error makes it short */
    uint32_t needed_flags;
};

static const struct transfer transfers[] = {
    {SYS_read, BUFFER, 2, 0, NONE, FILE_GENERATOR, 0},
    {SYS_pread64, BUFFER, 2, 0, NONE, FILE_GENERATOR, 0},
    {SYS_readv, VECTOR, 2, 0, NONE, FILE_GENERATOR, 0},
    {SYS_preadv, VECTOR, 2, 0, NONE, FILE_GENERATOR, 0},
    {SYS_getrandom, BUFFER, 1, NONE, NONE, 0, 0},
    {SYS_write, BUFFER, 2, 0, NONE, FILE_SINK, 0},
    {SYS_writev, VECTOR, 2, 0, NONE, FILE_SINK, 0},
    {SYS_sendto, BUFFER, 2, 0, 3, FILE_STREAM, 0},
    {SYS_sendmsg, MESSAGE, 2, 0, 2, FILE_STREAM, 0},
    {SYS_recvfrom, BUFFER, 2, 0, 3, FILE_STREAM, MSG_WAITALL},
    {SYS_recvmsg, MESSAGE, 2, 0, 2, FILE_STREAM, MSG_WAITALL},
    {SYS_sendfile, COUNT_ONLY, 3, 0, NONE, FILE_STREAM | FILE_REGULAR, 0},
    {SYS_copy_file_range, COUNT_ONLY, 4, 2, NONE, FILE_REGULAR, 0},
};

/* The call for the rest, and what its pointers lead to. */
struct rest {
    struct user_regs_struct registers;
    size_t data_bytes;
    struct {
        struct msghdr message;
        struct iovec parts[IOV_MAX];
    } data;
};

static unsigned long long *argument(struct user_regs_struct *registers, int32_t place)
{
    unsigned long long *const all[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                       &registers->r10, &registers->r8};
    return all[place];
}

static enum file_kind kind_of_device(uint32_t major_number)
{
    const bool is_terminal = major_number == TTY_MAJOR || major_number == TTYAUX_MAJOR ||
                             major_number - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
    return major_number == MEM_MAJOR ? FILE_GENERATOR : is_terminal ? FILE_TERMINAL : 0;
}

/* Before Linux 5.15 all local sockets are just "UNIX". Only a stream can take part of a write. */
static bool is_stream_socket(const char *path, bool is_receiving)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return !is_receiving || strstr(protocol, "TCP") != NULL || strstr(protocol, "STREAM") != NULL;
}

static bool blocks(uint32_t tid, int32_t fd)
{
    char path[48], text[128];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/fdinfo/%" PRId32, tid, fd);
    ember_read_file(path, text, sizeof text);
    const char *const flags = strstr(text, "flags:");
    return flags != NULL && (strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK) == 0;
}

static bool would_have_gone_on(uint32_t tid, const struct transfer *transfer, int32_t fd)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/fd/%" PRId32, tid, fd);
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    const enum file_kind kind =
        S_ISCHR(status.st_mode)    ? kind_of_device(major(status.st_rdev))
        : S_ISFIFO(status.st_mode) ? FILE_PIPE
        : S_ISREG(status.st_mode)  ? FILE_REGULAR
        : S_ISSOCK(status.st_mode) && is_stream_socket(path, transfer->needed_flags != 0)
            ? FILE_STREAM
            : 0;
    return (kind & transfer->whole_for) != 0 &&
           ((kind & (FILE_GENERATOR | FILE_REGULAR)) != 0 || blocks(tid, fd));
}

/* Other flags ask not to wait, or give each call a meaning of its own. */
static bool has_plain_flags(const struct transfer *transfer, uint32_t flags)
{
    const uint32_t plain = MSG_NOSIGNAL | MSG_MORE | MSG_WAITALL | MSG_CMSG_CLOEXEC;
    return (flags & ~plain) == 0 && (flags & transfer->needed_flags) == transfer->needed_flags;
}

/* The parts keep their number, so a second stop finds the detour's record in the same place. */
static bool advance_parts(uint32_t tid, uint64_t address, uint64_t count, uint64_t done,
                          struct rest *rest)
{
    if (count > IOV_MAX ||
        !memory_read(tid, address, rest->data.parts, count * sizeof(struct iovec)))
        return false;
    uint64_t room = MAX_TRANSFER_BYTES - done;
    for (struct iovec *part = rest->data.parts; part < rest->data.parts + count; part++) {
        const uint64_t skipped = MIN(done, part->iov_len);
        *part = (struct iovec){(void *)((uint64_t)part->iov_base + skipped),
                               MIN(part->iov_len - skipped, room)};
        done -= skipped;
        room -= part->iov_len;
    }
    rest->data_bytes = sizeof rest->data.message + count * sizeof(struct iovec);
    return room < MAX_TRANSFER_BYTES - rest->registers.rax;
}

/* Control data has been sent with the first bytes. To receive it twice cannot be made good. */
static bool advance_message(uint32_t tid, const struct transfer *transfer, uint64_t address,
                            struct rest *rest)
{
    struct msghdr *const message = &rest->data.message;
    if (!memory_read(tid, address, message, sizeof *message) ||
        (transfer->call == SYS_recvmsg && message->msg_control != NULL))
        return false;
    message->msg_control = NULL;
    message->msg_controllen = 0;
    return advance_parts(tid, (uint64_t)message->msg_iov, message->msg_iovlen, rest->registers.rax,
                         rest);
}

/* Moves the call's arguments past what it has done. False if nothing is left. */
static bool advance(uint32_t tid, const struct transfer *transfer, struct rest *rest)
{
    unsigned long long *const count = argument(&rest->registers, transfer->count);
    unsigned long long *const data = argument(&rest->registers, transfer->count - 1);
    const uint64_t done = rest->registers.rax, wanted = MIN(*count, MAX_TRANSFER_BYTES);
    if (transfer->layout == BUFFER || transfer->layout == COUNT_ONLY) {
        *data += transfer->layout == BUFFER ? done : 0;
        *count = wanted - done;
        return done < wanted;
    }
    if (transfer->layout == VECTOR ? !advance_parts(tid, *data, *count, done, rest)
                                   : !advance_message(tid, transfer, *data, rest))
        return false;
    const uint64_t message = detour_data_address(&rest->registers, rest->data_bytes);
    const uint64_t parts = message + sizeof rest->data.message;
    rest->data.message.msg_iov = (struct iovec *)parts;
    *data = transfer->layout == VECTOR ? parts : message;
    return true;
}

void short_transfer_finish(uint32_t tid, uint64_t preload_entry,
                           const struct user_regs_struct *registers)
{
    const struct transfer *transfer = transfers;
    while (transfer < transfers + G_N_ELEMENTS(transfers) && transfer->call != registers->orig_rax)
        transfer++;
    if (transfer == transfers + G_N_ELEMENTS(transfers) || (int64_t)registers->rax <= 0)
        return;
    struct rest rest;
    rest.registers = *registers;
    rest.data_bytes = 0;
    rest.data.message = (struct msghdr){0};
    if ((transfer->flags != NONE &&
         !has_plain_flags(transfer, (uint32_t)*argument(&rest.registers, transfer->flags))) ||
        !advance(tid, transfer, &rest) ||
        (transfer->fd != NONE &&
         !would_have_gone_on(tid, transfer, (int32_t)*argument(&rest.registers, transfer->fd))))
        return;
    if (memory_write(tid, detour_data_address(registers, rest.data_bytes), &rest.data,
                     rest.data_bytes))
        detour_start(tid, preload_entry, registers, &rest.registers, rest.data_bytes);
}

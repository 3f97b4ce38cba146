#include "recorder/sampling/sockets.h"

#include <glib.h>
#include <inttypes.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The columns of /proc/net/tcp and its like. */
enum { COLUMN_LOCAL = 1, COLUMN_REMOTE, COLUMN_STATE, COLUMN_INODE = 9, COLUMN_COUNT };

/* A machine with more sockets than this is not searched to the end. */
enum { MOST_ROWS = 4096 };

static bool find_unix(uint64_t inode, struct socket_ends *ends)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
        {AF_UNIX, 0, 0, UINT32_MAX, (uint32_t)inode, UDIAG_SHOW_PEER, {UINT32_MAX, UINT32_MAX}},
    };
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        struct rtattr attribute;
        uint32_t peer;
        uint8_t rest[64];
    } reply = {0};
    const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    const bool is_answered = send(fd, &request, sizeof request, 0) > 0 &&
                             recv(fd, &reply, sizeof reply, MSG_DONTWAIT) > 0;
    close(fd);
    if (!is_answered || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    *ends = (struct socket_ends){reply.body.udiag_state == TCP_LISTEN,
                                 reply.attribute.rta_type == UNIX_DIAG_PEER ? reply.peer : 0};
    return true;
}

/* An IPv4 address is the same whether or not an IPv6 socket shows it. */
static const char *plain_address(const char *address)
{
    static const char mapped[] = "0000000000000000FFFF0000";
    return g_str_has_prefix(address, mapped) ? address + strlen(mapped) : address;
}

struct search {
    uint64_t inode;
    GHashTable *inodes; /* by "LOCAL REMOTE" */
    char *wanted;       /* the peer's key, once the socket's own row has been seen */
    bool is_listening;
};

static void take_row(struct search *search, char *row)
{
    char *columns[COLUMN_COUNT], *rest = NULL;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if ((columns[i] = strtok_r(i == 0 ? row : NULL, " \n", &rest)) == NULL)
            return;
    const char *const local = plain_address(columns[COLUMN_LOCAL]);
    const char *const remote = plain_address(columns[COLUMN_REMOTE]);
    const uint64_t inode = g_ascii_strtoull(columns[COLUMN_INODE], NULL, 10);
    g_hash_table_insert(search->inodes, g_strjoin(" ", local, remote, NULL),
                        GSIZE_TO_POINTER(inode));
    if (inode == search->inode && search->wanted == NULL) {
        search->wanted = g_strjoin(" ", remote, local, NULL);
        search->is_listening = g_ascii_strtoull(columns[COLUMN_STATE], NULL, 16) == TCP_LISTEN;
    }
}

static void read_table(struct search *search, uint32_t pid, const char *table)
{
    char path[64], row[256];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/net/%s", pid, table);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return;
    for (uint32_t i = 0; i < MOST_ROWS && fgets(row, sizeof row, file) != NULL; i++)
        take_row(search, row);
    fclose(file);
}

struct socket_ends socket_find_ends(uint32_t pid, uint64_t inode)
{
    static const char *const protocols[][2] = {{"tcp", "tcp6"}, {"udp", "udp6"}};
    struct socket_ends ends = {0};
    bool is_found = find_unix(inode, &ends);
    for (size_t i = 0; i < G_N_ELEMENTS(protocols) && !is_found; i++) {
        g_autoptr(GHashTable) inodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        struct search search = {.inode = inode, .inodes = inodes};
        read_table(&search, pid, protocols[i][0]);
        read_table(&search, pid, protocols[i][1]);
        is_found = search.wanted != NULL;
        if (is_found)
            ends = (struct socket_ends){
                search.is_listening, GPOINTER_TO_SIZE(g_hash_table_lookup(inodes, search.wanted))};
        g_free(search.wanted);
    }
    return ends;
}

#include "preload/mpi/launcher.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "preload/mpi/table.h"

/* MPICH's launcher, Hydra, puts no name in the environment. It starts a proxy on each host, which
 * holds the other end of the socket in PMI_FD, and it gives each proxy the launcher's own address
 * as an argument. Nothing is read from that socket or written to it. */
static uint64_t mix_hydra_address(uint64_t hash)
{
    static const char option[] = "--control-port";
    static char words[1024];
    const char *const descriptor = getenv("PMI_FD");
    struct ucred proxy;
    socklen_t size = sizeof proxy;
    if (descriptor == NULL ||
        getsockopt((int)strtol(descriptor, NULL, 10), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0)
        return hash;
    snprintf(words, sizeof words, "/proc/%d/cmdline", proxy.pid);
    const int fd = open(words, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return hash;
    const ssize_t length = read(fd, words, sizeof words - 1);
    close(fd);
    if (length <= 0)
        return hash;
    words[length] = '\0';
    const char *const found = memmem(words, (size_t)length, option, sizeof option);
    return found != NULL ? table_mix_text(hash, found + sizeof option) : hash;
}

uint64_t launcher_job_hash(void)
{
    static const char names[][16] = {"PMIX_NAMESPACE", "PMI_JOBID"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        if (getenv(names[i]) != NULL)
            return table_mix_text(0, getenv(names[i]));
    return mix_hydra_address(0);
}

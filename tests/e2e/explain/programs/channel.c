/* channel pipe|unix|tcp read|poll|select|epoll thread|process
 * One side computes for 0.2 s and then writes a byte, which the other side waits for. */
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int ends[2];

static int connect_over_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *const any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    return bind(listener, any, size) || listen(listener, 1) || getsockname(listener, any, &size) ||
           connect(ends[1], any, size) || (ends[0] = accept(listener, NULL, NULL)) < 0;
}

static void *receive(void *call)
{
    if (strcmp(call, "poll") == 0) {
        poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
    } else if (strcmp(call, "select") == 0) {
        fd_set set;
        FD_ZERO(&set);
        FD_SET(ends[0], &set);
        select(ends[0] + 1, &set, NULL, NULL, NULL);
    } else if (strcmp(call, "epoll") == 0) {
        struct epoll_event event = {.events = EPOLLIN};
        const int watcher = epoll_create1(0);
        epoll_ctl(watcher, EPOLL_CTL_ADD, ends[0], &event);
        epoll_wait(watcher, &event, 1, -1);
    }
    char byte;
    return read(ends[0], &byte, 1) == 1 ? call : NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4 || (strcmp(argv[1], "pipe") == 0   ? pipe(ends)
                      : strcmp(argv[1], "unix") == 0 ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends)
                                                     : connect_over_loopback()) != 0)
        return 1;
    pthread_t thread;
    const int has_thread = strcmp(argv[3], "thread") == 0;
    if (has_thread) {
        pthread_create(&thread, NULL, receive, argv[2]);
    } else if (fork() == 0) {
        close(ends[1]);
        return receive(argv[2]) == NULL;
    }
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int i = 0; i < 100000; i++) {
        }
    if (write(ends[1], "x", 1) != 1)
        return 1;
    return has_thread ? pthread_join(thread, NULL) : wait(NULL) < 0;
}

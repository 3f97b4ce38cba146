/* Calls the wrapped functions with odd arguments that libc accepts or refuses without a crash, and
 * prints each result with its errno. */
#include "program.h"

#include <errno.h>
#include <linux/futex.h>
#include <netdb.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>

#undef fread_unlocked
#undef fwrite_unlocked

/* The compiler must not see what these are, or it would drop the calls. */
static void *volatile null = NULL;
static void *volatile unreadable;
static volatile int zero = 0;

#define SHOW(call)                                                                                 \
    do {                                                                                           \
        errno = 0;                                                                                 \
        const long result = (long)(call);                                                          \
        printf("%s = %ld, errno %d\n", #call, result, errno);                                      \
    } while (0)

static void streams(void)
{
    char text[4], *line = NULL;
    size_t size = 0;
    SHOW(fwrite(text, 1, (size_t)zero, null));
    SHOW(fwrite_unlocked(text, (size_t)zero, 1, null));
    SHOW(fread(text, 1, (size_t)zero, null));
    SHOW(fread_unlocked(text, (size_t)zero, 1, null));
    SHOW(fgets(text, zero, null) == NULL);
    SHOW(fgets(text, zero + 1, null) == text);
    SHOW(getline(null, &size, null));
    SHOW(getdelim(&line, null, 'x', null));
    SHOW(fflush(null));
    SHOW(fflush_unlocked(null));
}

static void descriptors(void)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], "abc", 3) == 3);
    SHOW(read(ends[0], unreadable, 1));
    SHOW(read(-1, null, 1));
    SHOW(readv(ends[0], unreadable, 1));
    SHOW(write(ends[0], unreadable, 1));
    SHOW(writev(ends[0], unreadable, 1));
    SHOW(pread(ends[0], unreadable, 1, -1));
    SHOW(recvmsg(ends[0], unreadable, 0));
    SHOW(sendmsg(ends[0], unreadable, 0));
    SHOW(sendto(ends[0], "", 1, 0, unreadable, 16));
    SHOW(connect(ends[0], unreadable, 16));
    SHOW(accept(ends[0], unreadable, unreadable));
    SHOW(sendfile(ends[0], ends[1], unreadable, 1));
    SHOW(splice(ends[0], unreadable, ends[1], unreadable, 1, 0));
    SHOW(copy_file_range(ends[0], unreadable, ends[1], unreadable, 1, 0));
    SHOW(fsync(-1));
    SHOW(flock(-1, LOCK_EX));
    SHOW(msync(null, 1, MS_SYNC));
    SHOW(getaddrinfo(null, null, null, unreadable));
}

static void sleeps(void)
{
    sigset_t none;
    struct epoll_event event;
    static struct timespec no_time, invalid = {.tv_nsec = -1};
    const int epoll = epoll_create1(0);
    sigemptyset(&none);
    SHOW(nanosleep(unreadable, null));
    SHOW(nanosleep(null, null));
    SHOW(clock_nanosleep(CLOCK_MONOTONIC, 0, unreadable, null));
    SHOW(thrd_sleep(unreadable, null));
    SHOW(sigtimedwait(&none, null, unreadable));
    SHOW(sigtimedwait(&none, null, &no_time));
    SHOW(sigtimedwait(&none, null, &invalid));
    SHOW(sigwaitinfo(unreadable, null));
    SHOW(sigsuspend(unreadable));
    SHOW(poll(unreadable, 1, 1));
    SHOW(ppoll(unreadable, 1, null, null));
    SHOW(select(1, unreadable, null, null, null));
    SHOW(pselect(1, unreadable, null, null, null, null));
    SHOW(epoll_wait(-1, unreadable, 1, 1));
    SHOW(epoll_pwait(epoll, &event, 1, 1, unreadable));
    SHOW(epoll_pwait2(epoll, &event, 1, unreadable, null));
    SHOW(waitpid(-1, unreadable, 0));
    SHOW(waitid(P_ALL, 0, unreadable, WEXITED));
    SHOW(syscall(SYS_futex, unreadable, FUTEX_WAIT_PRIVATE, 0, null));
    SHOW(syscall(SYS_futex, null, FUTEX_WAKE_PRIVATE, 1));
    SHOW(prctl(PR_SET_NAME, unreadable));
}

static void locks(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    const struct timespec invalid = {.tv_nsec = -1};
    mtx_t c11;
    mtx_init(&c11, mtx_timed);
    SHOW(pthread_mutex_timedlock(&mutex, unreadable));
    SHOW(pthread_mutex_timedlock(&mutex, &invalid));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, unreadable));
    SHOW(pthread_mutex_clocklock(null, CLOCK_BOOTTIME, null));
    SHOW(mtx_timedlock(&c11, unreadable));
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &invalid));
    SHOW(pthread_rwlock_clockwrlock(null, CLOCK_BOOTTIME, unreadable));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, null));
    SHOW(pthread_cond_timedwait(null, null, &invalid));
    SHOW(pthread_cond_clockwait(null, null, CLOCK_BOOTTIME, &invalid));
    SHOW(sem_timedwait(null, &invalid));
    SHOW(sem_clockwait(null, CLOCK_BOOTTIME, unreadable));
    SHOW(sem_init(null, 0, UINT32_MAX));
    SHOW(pthread_barrier_init(null, null, 0));
    SHOW(pthread_join(pthread_self(), null));
}

static void programs(void)
{
    SHOW(execve(unreadable, null, null));
    SHOW(execv("/bin/true", unreadable));
    SHOW(execveat(-1, unreadable, null, null, 0));
    SHOW(fexecve(-1, null, null));
    SHOW(execl("/missing", null, NULL));
    SHOW(execlp("", null, NULL));
    SHOW(execle("/bin/true", null, NULL, unreadable));
    SHOW(system(null) != 0);
    fflush(stdout);
    execl("/bin/true", null, NULL);
    abort();
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(void)
{
    /* Locks take another path once the process has had a second thread. */
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    streams();
    descriptors();
    sleeps();
    locks();
    programs();
}

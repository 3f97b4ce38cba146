/* One scenario for each way in which a thread can wait. */
#include "program.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <threads.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static int pipe_ends[2];

static void *take_a_name(void *name)
{
    pthread_setname_np(pthread_self(), name);
    return name;
}

static void lives(void)
{
    pthread_t thread;
    void *result = NULL;
    CHECK(pthread_create(&thread, NULL, take_a_name, "brief") == 0); /* @create */
    CHECK(pthread_join(thread, &result) == 0);                       /* @join */
    puts(result);
}

static void *nothing(void *unused)
{
    return unused;
}

static void churn(void)
{
    for (int round = 0; round < 100; round++) {
        pthread_t threads[8];
        for (int i = 0; i < 8; i++)
            CHECK(pthread_create(&threads[i], NULL, nothing, NULL) == 0);
        for (int i = 0; i < 8; i++)
            CHECK(pthread_join(threads[i], NULL) == 0); /* @join_many */
    }
}

static void want_mutex(void)
{
    pthread_mutex_lock(&mutex); /* @want_mutex */
    pthread_mutex_unlock(&mutex);
}

static void contended(void)
{
    struct helper waiter = {.name = "waiter", .run = want_mutex};
    pthread_mutex_lock(&mutex); /* @hold_mutex */
    start_until_asleep(&waiter);
    pthread_mutex_unlock(&mutex);
    finish(&waiter);
}

static void lock_often(void)
{
    for (int i = 0; i < 100000; i++) {
        want_mutex();
        pthread_cond_signal(&condition);
    }
}

static void uncontended(void)
{
    struct helper alone = {.name = "alone", .run = lock_often};
    start(&alone);
    finish(&alone);
}

static void want_to_read(void)
{
    pthread_rwlock_rdlock(&rwlock); /* @want_to_read */
    pthread_rwlock_unlock(&rwlock);
}

static void readers(void)
{
    struct helper two[] = {{.name = "a", .run = want_to_read}, {.name = "b", .run = want_to_read}};
    pthread_rwlock_wrlock(&rwlock); /* @hold_to_write */
    start_until_asleep(&two[0]);
    start_until_asleep(&two[1]);
    pthread_rwlock_unlock(&rwlock);
    finish(&two[0]);
    finish(&two[1]);
}

static void wait_for_signal(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&condition, &mutex); /* @wait_for_signal */
    pthread_mutex_unlock(&mutex);
}

static void send_signal(void)
{
    CHECK(pthread_cond_signal(&condition) == 0); /* @signal */
}

static void send_broadcast(void)
{
    CHECK(pthread_cond_broadcast(&condition) == 0); /* @broadcast */
}

static void wait_for_post(void)
{
    CHECK(sem_wait(&semaphore) == 0); /* @wait_for_post */
}

static void send_post(void)
{
    CHECK(sem_post(&semaphore) == 0); /* @post */
}

static void hand_over(void (*wait_for)(void), int count, void (*wake)(void))
{
    struct helper waiters[3] = {0};
    for (int i = 0; i < count; i++) {
        waiters[i].name = "waiter";
        waiters[i].run = wait_for;
        start_until_asleep(&waiters[i]);
    }
    struct helper waker = {.name = "waker", .run = wake};
    start(&waker);
    finish(&waker);
    for (int i = 0; i < count; i++)
        finish(&waiters[i]);
}

static void wakes(void)
{
    sem_init(&semaphore, 0, 0);
    hand_over(wait_for_signal, 1, send_signal);
    hand_over(wait_for_signal, 3, send_broadcast);
    hand_over(wait_for_post, 1, send_post);
}

enum { RELAY_RUNNERS = 4, RELAY_LAPS = 500 };
static sem_t batons[RELAY_RUNNERS];

static void *run_relay(void *baton)
{
    sem_t *next = &batons[((sem_t *)baton - batons + 1) % RELAY_RUNNERS];
    pthread_setname_np(pthread_self(), (char[]){(char)('0' + ((sem_t *)baton - batons)), '\0'});
    for (int lap = 0; lap < RELAY_LAPS; lap++) {
        sem_wait(baton); /* @take_baton */
        sem_post(next);
    }
    return NULL;
}

static void relay(void)
{
    pthread_t runners[RELAY_RUNNERS];
    for (int i = 0; i < RELAY_RUNNERS; i++)
        sem_init(&batons[i], 0, i == 0);
    for (int i = 0; i < RELAY_RUNNERS; i++)
        CHECK(pthread_create(&runners[i], NULL, run_relay, &batons[i]) == 0);
    for (int i = 0; i < RELAY_RUNNERS; i++)
        pthread_join(runners[i], NULL);
}

static void timeout(void)
{
    send_signal();
    const long until_ns = now_ns(CLOCK_REALTIME) + 20000000;
    const struct timespec until = {until_ns / 1000000000, until_ns % 1000000000};
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &until) != 0); /* @timeout */
}

static void meet_five_times(void)
{
    for (int round = 0; round < 5; round++)
        pthread_barrier_wait(&barrier); /* @barrier */
}

static void barriers(void)
{
    struct helper other = {.name = "other", .run = meet_five_times};
    pthread_barrier_init(&barrier, NULL, 2);
    start(&other);
    meet_five_times();
    finish(&other);
}

static void sleeps(void)
{
    usleep(20000);                                            /* @usleep */
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL); /* @nanosleep */
    poll(NULL, 0, 20);                                        /* @poll */
    poll(NULL, 0, 0);                                         /* @glance */
    if (fork() == 0)
        _exit(0);
    CHECK(wait(NULL) > 0); /* @reap */
}

static void read_byte(void)
{
    char byte;
    CHECK(read(pipe_ends[0], &byte, 1) == 1); /* @read */
}

static void read_line(void)
{
    char line[8];
    FILE *stream = fdopen(dup(pipe_ends[0]), "r");
    CHECK(fgets(line, sizeof line, stream) != NULL); /* @fgets */
    fclose(stream);
}

static void read_character(void)
{
    FILE *stream = fdopen(dup(pipe_ends[0]), "r");
    CHECK(__getc_unlocked_body(stream) == '\n'); /* @getc */
    fclose(stream);
}

static char more_than_a_pipe_holds[2 << 20];

static void write_much(void)
{
    CHECK(write(pipe_ends[1], more_than_a_pipe_holds, 2 << 20) == 2 << 20); /* @write */
    close(pipe_ends[1]);
}

static void pipes(void)
{
    CHECK(pipe(pipe_ends) == 0);
    struct helper ends[] = {{.name = "bytes", .run = read_byte},
                            {.name = "lines", .run = read_line},
                            {.name = "characters", .run = read_character},
                            {.name = "writer", .run = write_much}};
    for (int i = 0; i < 3; i++) {
        start_until_asleep(&ends[i]);
        CHECK(write(pipe_ends[1], "\n", 1) == 1);
        finish(&ends[i]);
    }
    start_until_asleep(&ends[3]);
    for (char part[65536]; read(pipe_ends[0], part, sizeof part) > 0;) {
    }
    finish(&ends[3]);
}

static void read_until_blocking(void)
{
    char byte;
    for (int i = 0; i < 100; i++) {
        CHECK(read(pipe_ends[0], &byte, 1) == -1); /* @read_in_vain */
        usleep(1);
    }
    CHECK(fcntl(pipe_ends[0], F_SETFL, 0) == 0);
    CHECK(read(pipe_ends[0], &byte, 1) == 1); /* @read_blocking */
}

static void nonblocking(void)
{
    CHECK(pipe2(pipe_ends, O_NONBLOCK) == 0);
    struct helper reader = {.name = "reader", .run = read_until_blocking};
    start(&reader);
    while (fcntl(pipe_ends[0], F_GETFL) & O_NONBLOCK)
        doze();
    await_sleep(&reader);
    CHECK(write(pipe_ends[1], "\n", 1) == 1);
    finish(&reader);
}

static void copies(void)
{
    const int zeros = open("/dev/zero", O_RDONLY);
    memset(more_than_a_pipe_holds, 1, sizeof more_than_a_pipe_holds);
    for (size_t size = 1; size <= sizeof more_than_a_pipe_holds; size *= 2)
        for (int i = 0; i < 20; i++)
            CHECK(read(zeros, more_than_a_pipe_holds, size) > 0); /* @copy */
}

static mtx_t c11_mutex;
static struct helper c11_helper;

static int want_c11_mutex(void *unused)
{
    c11_helper.tid = gettid();
    mtx_lock(&c11_mutex); /* @want_c11_mutex */
    mtx_unlock(&c11_mutex);
    return unused == NULL ? -7 : 0;
}

static void c11(void)
{
    thrd_t thread;
    int result = 0;
    mtx_init(&c11_mutex, mtx_plain);
    mtx_lock(&c11_mutex); /* @hold_c11_mutex */
    CHECK(thrd_create(&thread, want_c11_mutex, NULL) == thrd_success);
    await_sleep(&c11_helper);
    mtx_unlock(&c11_mutex);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
}

SCENARIOS({"lives", lives}, {"churn", churn}, {"contended", contended},
          {"uncontended", uncontended}, {"readers", readers}, {"wakes", wakes}, {"relay", relay},
          {"timeout", timeout}, {"barriers", barriers}, {"sleeps", sleeps}, {"pipes", pipes},
          {"nonblocking", nonblocking}, {"copies", copies}, {"c11", c11})

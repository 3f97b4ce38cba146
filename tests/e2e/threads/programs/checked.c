/* For sanitizers and Valgrind: one correct scenario that goes through many wrappers, and several
 * with a fault that such a tool must still find. */
#include "program.h"

#include <semaphore.h>
#include <sys/wait.h>

#ifdef WITH_API
#include <emberline.h>
#else
#define ember_mark(text) (void)0
#define ember_idle_begin() (void)0
#define ember_idle_end() (void)0
#endif

enum { THREADS = 3 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static int arrived, shared;

static void run_threads(void *(*routine)(void *), int count)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, routine, NULL) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static void *cooperate(void *unused)
{
    ember_mark("begun");
    ember_idle_begin();
    ember_idle_end();
    pthread_mutex_lock(&mutex);
    usleep(1000); /* @holding */
    arrived++;
    pthread_cond_broadcast(&condition);
    while (arrived % THREADS != 0)
        pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);

    pthread_rwlock_wrlock(&rwlock);
    shared++;
    pthread_rwlock_unlock(&rwlock);
    pthread_barrier_wait(&barrier);
    sem_post(&semaphore);
    sem_wait(&semaphore);
    return unused;
}

/* Later rounds use the rings and other memory of the threads that have ended. */
static void correct(void)
{
    pthread_barrier_init(&barrier, NULL, THREADS);
    sem_init(&semaphore, 0, 0);
    for (int round = 0; round < 10; round++)
        run_threads(cooperate, THREADS);
    printf("%d\n", shared);
}

/* Its sleeps take the recorder's lock, which must not seem to order the two threads. */
static void *add_unguarded(void *unused)
{
    static atomic_int turn;
    const int mine = atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
    while (atomic_load_explicit(&turn, memory_order_relaxed) < 2 + mine)
        usleep(1000);
    usleep(1);
    shared++;
    usleep(1);
    atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
    while (atomic_load_explicit(&turn, memory_order_relaxed) < 4)
        usleep(1000);
    return unused;
}

static void race(void)
{
    run_threads(add_unguarded, 2);
}

static void *lock_in_turn(void *unused)
{
    pthread_mutex_t *const first = shared++ == 0 ? &mutex : &other;
    pthread_mutex_t *const second = first == &mutex ? &other : &mutex;
    pthread_mutex_lock(first);
    pthread_mutex_lock(second);
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
    return unused;
}

static void lock_order(void)
{
    run_threads(lock_in_turn, 1);
    run_threads(lock_in_turn, 1);
}

/* The preload remembers barriers and locks, which must not keep them reachable. */
static void *lose_a_barrier(void *unused)
{
    pthread_barrier_t *const lost = malloc(sizeof *lost);
    pthread_barrier_init(lost, NULL, 1);
    pthread_barrier_wait(lost);
    return unused;
}

static void leak(void)
{
    run_threads(lose_a_barrier, 1);
}

static void *write_too_much(void *unused)
{
    static volatile size_t size = 9;
    char *const text = calloc(1, 8);
    CHECK(write(open("/dev/null", O_WRONLY), text, size) > 0);
    free(text);
    return unused;
}

static void overflow(void)
{
    run_threads(write_too_much, 1);
}

static void *write_unset(void *unused)
{
    char *const volatile text = malloc(8);
    CHECK(write(open("/dev/null", O_WRONLY), text, 8) > 0);
    free(text);
    return unused;
}

static void uninitialized(void)
{
    run_threads(write_unset, 1);
}

static void forks(void)
{
    const pid_t child = fork();
    if (child == 0) {
        ember_mark("child");
        _exit(7);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    printf("%d\n", WEXITSTATUS(status));
}

SCENARIOS({"correct", correct}, {"forks", forks}, {"race", race}, {"lock_order", lock_order},
          {"leak", leak}, {"overflow", overflow}, {"uninitialized", uninitialized})

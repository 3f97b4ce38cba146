/* POSIX and C11 threads, and atomics, each used rightly and wrongly. */
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

int data, count, ready, *slot;
atomic_int flag;
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t shared_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
pthread_barrier_t barrier;
pthread_once_t once = PTHREAD_ONCE_INIT;
sem_t semaphore;

__attribute__((noinline)) void use(int value)
{
    __asm__ volatile("" : : "r"(value) : "memory");
}

/* Makes one side run after the other, in a way that the detector cannot see. */
static int turns[2];

static void pass_turn(void)
{
    assert(write(turns[1], "", 1) == 1);
}

static void await_turn(void)
{
    assert(read(turns[0], &(char){0}, 1) == 1);
}

static void counter_under_lock(int is_first)
{
    if (is_first)
        data = 1; /* races: counter */
    else
        await_turn();
    pthread_mutex_lock(&lock);
    count++;
    pthread_mutex_unlock(&lock);
    if (is_first)
        pass_turn();
    else
        use(data); /* races: counter */
}

static void atomic_counter(int is_first)
{
    if (is_first) {
        data = 1; /* races: atomic_counter */
        atomic_fetch_add(&flag, 1);
        pass_turn();
    } else {
        await_turn();
        atomic_fetch_add(&flag, 1);
        use(0);
        use(data); /* races: atomic_counter */
    }
}

static void last_one_out(int is_first)
{
    *(is_first ? &data : &count) = 1;
    if (atomic_fetch_add(&flag, 1) == 1)
        assert(data + count == 2);
}

static void flag_under_lock(int is_first)
{
    if (is_first)
        data = 1;
    for (int is_done = 0; !is_done; sched_yield()) {
        pthread_mutex_lock(&lock);
        if (ready == !is_first)
            is_done = ++ready;
        pthread_mutex_unlock(&lock);
    }
    assert(data == 1);
}

static void pointer_under_lock(int is_first)
{
    int *own = NULL;
    if (is_first)
        *(own = malloc(sizeof *own)) = 1;
    else
        await_turn();
    pthread_mutex_lock(&lock);
    int *const taken = slot;
    slot = own;
    pthread_mutex_unlock(&lock);
    if (is_first)
        pass_turn();
    else
        use(*taken);
    free(taken);
}

static void condition(int is_first)
{
    if (is_first)
        data = 1;
    pthread_mutex_lock(&lock);
    ready += is_first;
    pthread_cond_signal(&changed);
    while (!ready)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    assert(data == 1);
}

static void reading_lock(int is_first)
{
    (is_first ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&shared_lock);
    if (is_first)
        data = 1;
    use(data);
    pthread_rwlock_unlock(&shared_lock);
}

static void writing_under_reading_lock(int is_first)
{
    pthread_rwlock_rdlock(&shared_lock);
    count = is_first; /* races alone */
    pthread_rwlock_unlock(&shared_lock);
}

static void rounds(int is_first)
{
    for (int i = 0; i < 20; i++) {
        if (i % 2 == is_first)
            data++;
        pthread_barrier_wait(&barrier);
    }
    ready = 1; /* races alone */
    pthread_barrier_wait(&barrier);
}

static void set_up(void)
{
    count = 1;
}

static void semaphore_and_once(int is_first)
{
    pthread_once(&once, set_up);
    assert(count == 1);
    if (!is_first)
        sem_wait(&semaphore);
    data++;
    sem_post(&semaphore);
}

static void fences(int is_first)
{
    if (is_first) {
        data = 1;
        atomic_thread_fence(memory_order_release);
        count = 1; /* races: after_the_fence */
        atomic_store_explicit(&flag, 1, memory_order_relaxed);
        return;
    }
    while (!atomic_load_explicit(&flag, memory_order_relaxed))
        sched_yield();
    atomic_thread_fence(memory_order_acquire);
    assert(data == 1);
    use(count); /* races: after_the_fence */
}

static void spin_lock(int is_first)
{
    for (int free = 0; !atomic_compare_exchange_weak(&flag, &free, 1); free = 0)
        sched_yield();
    data += is_first;
    atomic_store_explicit(&flag, 0, memory_order_release);
}

static void early_free(int is_first)
{
    if (is_first) {
        use(*slot); /* races: free */
        pass_turn();
    } else {
        await_turn();
        free(slot); /* races: free */
    }
}

static void (*scenario)(int is_first);

static void *run_first(void *unused)
{
    scenario(1);
    return unused;
}

static int run_second(void *unused)
{
    scenario(0);
    return unused != NULL;
}

static void run(void (*both)(int is_first))
{
    pthread_t first;
    thrd_t second;
    data = count = ready = 0;
    flag = 0;
    scenario = both;
    pthread_create(&first, NULL, run_first, NULL);
    thrd_create(&second, run_second, NULL);
    pthread_join(first, NULL);
    thrd_join(second, NULL);
}

int main(void)
{
    assert(pipe(turns) == 0);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    run(counter_under_lock);
    run(atomic_counter);
    run(last_one_out);
    run(flag_under_lock);
    run(pointer_under_lock);
    run(condition);
    run(reading_lock);
    run(writing_under_reading_lock);
    run(rounds);
    run(semaphore_and_once);
    run(fences);
    run(spin_lock);
    slot = calloc(1, sizeof *slot);
    run(early_free);
    return 0;
}

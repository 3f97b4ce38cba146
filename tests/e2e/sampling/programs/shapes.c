/* shapes NAME: spends a known time under a known stack. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static char **arguments;

SEPARATE void half(void)
{
    BURN_MS(25);
}

static inline __attribute__((always_inline)) void inlined_third(void)
{
    BURN_MS(15);
}

SEPARATE void holder(void)
{
    inlined_third();
}

SEPARATE void fifth(void)
{
    BURN_MS(10);
}

/* 50%, 30% and 20% of 0.5 s. */
SEPARATE void *share_out(void *unused)
{
    for (int i = 0; i < 10; i++) {
        half();
        holder();
        fifth();
    }
    return unused;
}

static void run_threads(int count, void *(*body)(void *))
{
    pthread_t threads[256];
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, body, NULL) != 0)
            abort();
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void shares(void)
{
    run_threads(2, share_out);
}

/* It makes no system call, since on a crowded CPU that is where it would tend to be preempted. */
SEPARATE void *crowd_member(void *unused)
{
    for (int32_t turn = 0; turn < 50000000; turn++)
        STAY_ON_STACK();
    return unused;
}

static void crowd(void)
{
    run_threads(64, crowd_member);
}

SEPARATE void work(void)
{
    BURN_MS(200);
}

/* No wrapper sees this. */
SEPARATE void nap(void)
{
    volatile char room[300] = "";
    syscall(SYS_nanosleep, &(struct timespec){0, 300000000}, NULL);
    room[1] = room[0];
}

SEPARATE void known_nap(void)
{
    usleep(200000);
    STAY_ON_STACK();
}

static void sleeps(void)
{
    nap();
    known_nap();
    work();
    STAY_ON_STACK();
}

SEPARATE void touch_pages(void)
{
    enum { PAGES = 2000, PAGE_BYTES = 4096 };
    volatile char *const pages =
        mmap(NULL, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, PAGES * PAGE_BYTES, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        pages[i * PAGE_BYTES] = 1;
    munmap((void *)pages, PAGES * PAGE_BYTES);
}

/* 100,000 faults, between stretches of work that take none. */
static void faults(void)
{
    for (int i = 0; i < 50; i++) {
        touch_pages();
        BURN_MS(3);
    }
}

SEPARATE void in_kernel(void)
{
    static char bytes[16384];
    for (const int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 20000000;
         clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        syscall(SYS_getrandom, bytes, sizeof bytes, 0);
}

/* Two thirds of 0.6 s in the kernel. */
static void kernel(void)
{
    for (int i = 0; i < 20; i++) {
        in_kernel();
        fifth();
    }
}

/* Makes a short call every microsecond or so, which is less than a stop takes to arrive. */
static void many_calls(void)
{
    for (const int64_t end = clock_ns(CLOCK_MONOTONIC) + 1500000000;
         clock_ns(CLOCK_MONOTONIC) < end;) {
        for (int32_t turn = 0; turn < 3000; turn++)
            __asm__ volatile("");
        syscall(SYS_getppid);
    }
}

/* A few percent of 1 s in the kernel, in short calls. */
static void some_kernel(void)
{
    static char bytes[16384];
    for (int i = 0; i < 1000; i++) {
        syscall(SYS_getrandom, bytes, sizeof bytes, 0);
        BURN_MS(1);
    }
}

/* Only the stack holds the word "secret" twice in a row. */
static void secret(void)
{
    volatile char text[4096];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)("rdbqds"[i % 6] + 1);
    work();
    text[0] = text[1];
}

/* Half a second by the wall clock in one function, and as long in another. */
static void phases(void)
{
    const int64_t start = clock_ns(CLOCK_MONOTONIC);
    while (clock_ns(CLOCK_MONOTONIC) < start + 500000000)
        fifth();
    while (clock_ns(CLOCK_MONOTONIC) < start + 1000000000)
        half();
}

/* Works until the file "stop" appears. */
static void until_stopped(void)
{
    while (access("stop", F_OK) != 0)
        fifth();
}

static void *busy_thread(void *unused)
{
    until_stopped();
    return unused;
}

static void busy(void)
{
    run_threads(2, busy_thread);
}

SEPARATE void on_signal(int number)
{
    (void)number;
    work();
    STAY_ON_STACK();
}

static void handler(void)
{
    char own_stack[65536]; /* above the frames that the signal interrupts */
    sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    STAY_ON_STACK();
}

SEPARATE int slow_compare(const void *a, const void *b)
{
    (void)a, (void)b;
    BURN_MS(200);
    return 0;
}

static void callback(void)
{
    int pair[2] = {0};
    qsort(pair, 2, sizeof *pair, slow_compare);
}

SEPARATE void read_clock(void)
{
    for (const int64_t end = clock_ns(CLOCK_MONOTONIC) + 400000000;
         clock_ns(CLOCK_MONOTONIC) < end;)
        continue;
}

static void big_frame(void)
{
    volatile char room[1 << 20];
    room[0] = 0;
    work();
    room[1] = room[0];
}

SEPARATE void descend(int depth)
{
    if (depth == 0)
        work();
    else
        descend(depth - 1);
    STAY_ON_STACK();
}

static void recursion(void)
{
    descend(100000);
}

/* Writes over its own return address, and what lies above it. */
SEPARATE void smash(void)
{
    volatile uint64_t *const frame = __builtin_frame_address(0);
    for (uint64_t i = 0; i < 16; i++)
        frame[i] = UINT64_C(0x4141414141414141) * i;
    work();
    _exit(0);
}

/* Counts its argument down to 0. */
static void generated(void)
{
#ifdef __x86_64__
    static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
    static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *const code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    __builtin___clear_cache(code, code + sizeof loop);
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < 200000000)
        ((void (*)(uint64_t))code)(1000000);
}

static void deleted(void)
{
    unlink(arguments[0]);
    work();
    STAY_ON_STACK();
}

#ifndef STATIC
/* The two plugins take turns at the same address. The first runs three times as long. */
static void plugins(void)
{
    for (int i = 0; i < 10; i++) {
        void *const plugin = dlopen(arguments[2 + i % 2], RTLD_NOW);
        ((void (*)(int))dlsym(plugin, "run"))(i % 2 == 0 ? 75 : 25);
        dlclose(plugin);
    }
}
#endif

/* The child works, and then becomes the program in the remaining arguments. */
static void fork_and_exec(void)
{
    if (fork() == 0) {
        work();
        execv(arguments[2], arguments + 2);
        _exit(1);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {
        {"shares", shares},
        {"crowd", crowd},
        {"sleeps", sleeps},
        {"faults", faults},
        {"kernel", kernel},
        {"handler", handler},
        {"callback", callback},
        {"clock", read_clock},
        {"big-frame", big_frame},
        {"recursion", recursion},
        {"smash", smash},
        {"generated", generated},
        {"deleted", deleted},
        {"exec", fork_and_exec},
        {"work", work},
        {"secret", secret},
        {"phases", phases},
        {"busy", busy},
        {"many-calls", many_calls},
#ifndef STATIC
        {"plugins", plugins},
        {"some-kernel", some_kernel},
#endif
    };
    arguments = argv;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for --pid and debuggers, under Yama */
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) == 0) {
            shapes[i].run();
            return 0;
        }
    }
    return 2;
}

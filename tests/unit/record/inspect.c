/* Shows the inspector made-up samples of machine code that lies in this test, and never runs. */
#include "recorder/inspect/inspect.h"

#include <unistd.h>

#include "recorder/inspect/refaults.h"
#include "support.h"

enum { AX = 0, SI = 4, DI = 5, MS = 1000000, ZERO_FLAG = 1 << 6 };

/* The sample falls between the two parts. A trap on each side keeps one piece from running into the
 * next. */
#define CODE(name, before, after)                                                                  \
    extern const uint8_t name[];                                                                   \
    __asm__(".pushsection .text\n.fill 128, 1, 0xcc\n" before "\n" #name ":\n" after               \
            "\n.fill 16, 1, 0xcc\n.popsection")

CODE(flag_loop, "1: mov (%rdi),%eax", "test %eax,%eax; je 1b");
CODE(counting_flag_loop, "1: add $1,%rsi; mov (%rdi),%eax", "test %eax,%eax; je 1b");
CODE(paused_flag_loop, "1: pause", "mov (%rdi),%eax; test %eax,%eax; je 1b");
CODE(barrier,
     "mov 4(%rdi),%edx; mov $1,%eax; lock xadd %eax,(%rdi); cmp $3,%eax; je 2f;"
     "1: mov 4(%rdi),%eax",
     "cmp %eax,%edx; je 1b; 2:");
CODE(job_counter, "1: mov (%rdi),%eax",
     "cmp 4(%rdi),%eax; je 1b; lea 1(%rax),%edx; lock cmpxchg %edx,(%rdi); jne 1b");
CODE(swap_lock, "1: mov $1,%eax; xchg %eax,(%rdi)", "test %eax,%eax; jne 1b");
CODE(compare_lock, "mov $1,%edx; 1: xor %eax,%eax; lock cmpxchg %edx,(%rdi)", "jne 1b");
CODE(test_then_swap_lock, "1: mov (%rdi),%eax",
     "test %eax,%eax; jne 1b; mov $1,%eax; xchg %eax,(%rdi); test %eax,%eax; jne 1b");
CODE(backoff_lock,
     "1: mov $1,%eax; xchg %eax,(%rdi); test %eax,%eax; je 3f; mov $64,%ecx; 2: pause",
     "dec %ecx; jne 2b; jmp 1b; 3:");
CODE(ticket_lock, "mov $1,%edx; lock xadd %edx,(%rdi); 1: mov 4(%rdi),%eax",
     "cmp %eax,%edx; jne 1b");
CODE(unoptimized_lock,
     "2: push %rbp; mov %rsp,%rbp; mov %rdi,-8(%rbp); mov -8(%rbp),%rdx; mov $1,%eax;"
     "xchg %al,(%rdx); pop %rbp; ret; 1: mov %rbx,%rdi; call 2b; test %al,%al; jne 3f; int3; 3: "
     "pause",
     "jmp 1b");
CODE(guarded_queue, "1: mov $1,%eax; xchg %eax,(%rdi)",
     "test %eax,%eax; jne 1b; mov 64(%rdi),%edx; movl $0,(%rdi); test %edx,%edx; je 1b");

CODE(search, "1: add $4,%rdi; mov (%rdi),%eax", "test %eax,%eax; jne 1b");
CODE(chase, "1: mov (%rdi),%rdi", "test %rdi,%rdi; jne 1b");
CODE(delay, "1: mov 8(%rsp),%rax; add $1,%rax; mov %rax,8(%rsp)", "cmp 16(%rsp),%rax; jl 1b");
CODE(count_to_global, "1: add $1,%rsi; mov (%rdi),%rax", "cmp %rax,%rsi; jl 1b");
CODE(work_until_told, "1: imul %rdx,%rsi; mov (%rdi),%eax", "test %eax,%eax; je 1b");
CODE(tally_until_told, "1: addq $1,(%rsi); mov (%rdi),%eax", "test %eax,%eax; je 1b");
CODE(atomic_sum, "1: lea (%rax,%rsi),%rdx; lock cmpxchg %rdx,(%rdi)", "jne 1b");

CODE(increment, "addl $1,8(%rdi,%rsi,4)", "nop");
CODE(store_then_compute, "mov %rax,(%rdi); .rept 7; imul %rdx,%rax; .endr", "nop");
CODE(store_then_move_on, "mov %rax,(%rdi); mov %rdx,%rdi", "nop");
CODE(through_a_pointer, "mov (%rdi),%rax; mov 4(%rax),%eax",
     "lea 1(%rax),%edx; mov (%rdi),%rax; mov %edx,4(%rax)");
CODE(lookup, "mov (%rdi),%eax", "nop");
CODE(seldom_counted, "test %esi,%esi; jne 1f; lock addq $1,(%rdi); 1:", "nop");

static _Alignas(64) uint64_t data[16];
static uint64_t stack_words[64];
static struct code_cache *cache;
static struct address_space *space;
static struct inspector *inspector;
static int64_t now_ns;

static int begin(void **state)
{
    (void)state;
    cache = code_cache_create(4);
    space = address_space_create(cache);
    inspector = inspector_create(space);
    return 0;
}

static int end(void **state)
{
    (void)state;
    inspector_destroy(inspector);
    address_space_destroy(space);
    code_cache_destroy(cache);
    return 0;
}

/* The registers that are not given point at `data`. */
struct moment {
    uint32_t tid;
    uint64_t ax, si, di, flags;
};

static struct inspection inspect_at(const uint8_t *code, struct moment moment)
{
    struct snapshot snapshot = {
        .time_ns = now_ns += 10 * MS, .flags = moment.flags, .call = NO_CALL};
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        registers_set(&snapshot.registers, i, (uint64_t)data);
    snapshot.registers.value[AX] = moment.ax;
    snapshot.registers.value[SI] = moment.si;
    snapshot.registers.value[DI] = moment.di != 0 ? moment.di : (uint64_t)data;
    snapshot.registers.value[REGISTER_SP] = (uint64_t)stack_words;
    snapshot.registers.value[REGISTER_PC] = (uint64_t)code;
    const uint32_t tid = moment.tid != 0 ? moment.tid : (uint32_t)getpid();
    struct stack_memory stack;
    stack_memory_init_copy(&stack, (uint64_t)stack_words, (uint8_t *)stack_words,
                           sizeof stack_words);
    struct backtrace *backtrace = address_space_unwind(space, tid, &snapshot.registers, &stack);
    const struct inspection inspection =
        inspect_sample(inspector, tid, &snapshot, backtrace, &stack);
    backtrace_unref(backtrace);
    code_file_unref(inspection.data_file);
    return inspection;
}

/* One sample is not enough to know a hot place, a poll or a cache line by. */
static struct inspection inspect_often(const uint8_t *code, struct moment moment)
{
    for (uint32_t i = 0; i < 3; i++)
        inspect_at(code, moment);
    return inspect_at(code, moment);
}

#define OFTEN(code, ...) inspect_often(code, (struct moment){.tid = 0, __VA_ARGS__})

static void loops_that_only_poll_are_spins(void **state)
{
    (void)state;
    const uint8_t *const loops[] = {flag_loop, counting_flag_loop, paused_flag_loop, barrier,
                                    job_counter};
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
        if (OFTEN(loops[i]).spin != EMBER_SPIN_FLAG)
            fail_msg("loop %zu is no spin on a flag", i);
    assert_int_equal(OFTEN(guarded_queue).spin, EMBER_SPIN_QUEUE);
}

static void loops_that_try_to_set_a_word_are_locks(void **state)
{
    (void)state;
    const uint8_t *const loops[] = {swap_lock,    compare_lock, test_then_swap_lock,
                                    backoff_lock, ticket_lock,  unoptimized_lock};
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
        if (OFTEN(loops[i], .ax = 1).spin != EMBER_SPIN_LOCK)
            fail_msg("loop %zu is no spin on a lock", i);
}

static void a_lock_that_was_free_is_no_spin(void **state)
{
    (void)state;
    assert_int_equal(OFTEN(swap_lock, .ax = 0).spin, EMBER_SPIN_NONE);
    assert_int_equal(OFTEN(compare_lock, .flags = ZERO_FLAG).spin, EMBER_SPIN_NONE);
}

static void loops_that_make_progress_are_work(void **state)
{
    (void)state;
    const uint8_t *const loops[] = {
        search, chase, delay, count_to_global, work_until_told, tally_until_told, atomic_sum};
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
        if (OFTEN(loops[i], .ax = 1).spin != EMBER_SPIN_NONE)
            fail_msg("loop %zu was taken for a spin", i);
}

static void an_access_has_its_bytes_and_its_own_instruction(void **state)
{
    (void)state;
    const struct inspection found = OFTEN(increment, .si = 3);
    assert_int_equal(found.access, EMBER_MEMORY_WRITE);
    assert_int_equal(found.offset, 8 + 3 * 4);
    assert_int_equal(found.size_bytes, 4);
    assert_int_equal(found.code_shift_bytes, -5);
    assert_non_null(found.data_file);
    assert_int_equal(found.cache_line, 1);
    assert_int_equal(OFTEN(increment, .si = 0).cache_line, 1);
    assert_int_equal(OFTEN(increment, .si = 14).cache_line, 2);
}

static void a_changed_register_is_worked_out_or_left_alone(void **state)
{
    (void)state;
    assert_int_equal(OFTEN(store_then_compute).access, EMBER_MEMORY_WRITE);
    assert_int_equal(OFTEN(store_then_move_on).access, EMBER_MEMORY_NONE);
    data[8] = (uint64_t)&data[2];
    const struct inspection found = OFTEN(through_a_pointer, .di = (uint64_t)&data[8]);
    assert_int_equal(found.access, EMBER_MEMORY_WRITE);
    assert_int_equal(found.offset, 2 * 8 + 4);
}

static void *tell_tid_and_wait(void *queues)
{
    g_async_queue_push(((GAsyncQueue **)queues)[0], GINT_TO_POINTER(gettid()));
    return g_async_queue_pop(((GAsyncQueue **)queues)[1]);
}

static void a_read_counts_only_beside_a_write(void **state)
{
    (void)state;
    GAsyncQueue *queues[] = {g_async_queue_new(), g_async_queue_new()};
    GThread *thread = g_thread_new("other", tell_tid_and_wait, queues);
    const struct moment other = {.tid = GPOINTER_TO_UINT(g_async_queue_pop(queues[0]))};
    inspect_at(lookup, other);
    assert_int_equal(OFTEN(lookup).access, EMBER_MEMORY_NONE);
    inspect_often(increment, other);
    assert_int_equal(OFTEN(lookup).access, EMBER_MEMORY_READ);
    g_async_queue_push(queues[1], queues);
    g_thread_join(thread);
    g_async_queue_unref(queues[0]);
    g_async_queue_unref(queues[1]);
}

static void a_count_that_may_be_jumped_over_must_be_seen_to_move(void **state)
{
    (void)state;
    assert_int_equal(OFTEN(seldom_counted).access, EMBER_MEMORY_NONE);
    data[0] += 100;
    assert_int_equal(inspect_at(seldom_counted, (struct moment){0}).access, EMBER_MEMORY_NONE);
    data[0] += 100000;
    assert_int_equal(inspect_at(seldom_counted, (struct moment){0}).access, EMBER_MEMORY_ATOMIC);
}

/* A sample at any byte of a library's code is as good as one in random bytes. */
static void any_bytes_give_an_access_within_one_line(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t i = 0; i < 3000; i++) {
        inspector_destroy(inspector); /* a new one decodes every place */
        inspector = inspector_create(space);
        const uint8_t *code =
            (const uint8_t *)(uintptr_t)&g_rand_new + g_rand_int_range(random, 0, 60000);
        const struct inspection found = OFTEN(code, .ax = g_rand_int(random), .si = i % 8);
        assert_in_range(found.offset + found.size_bytes, 0, 64);
        assert_in_range(found.spin, EMBER_SPIN_NONE, EMBER_SPIN_QUEUE);
    }
}

static void only_faults_that_leave_the_peak_alone_are_refaults(void **state)
{
    (void)state;
    struct refaults refaults = {0};
    for (int64_t i = 1; i <= 10; i++) {
        refaults_add_reading(&refaults, i * 10 * MS, 2000, i * 1000); /* read, and then written */
        assert_false(refaults_prevail(&refaults));
    }
    for (int64_t i = 11; i <= 20; i++)
        refaults_add_reading(&refaults, i * 10 * MS, 1000, 9000 + i % 2 * 1000);
    assert_true(refaults_prevail(&refaults));
}

int main(void)
{
#define CASE(test) cmocka_unit_test_setup_teardown(test, begin, end)
    const struct CMUnitTest tests[] = {
        CASE(loops_that_only_poll_are_spins),
        CASE(loops_that_try_to_set_a_word_are_locks),
        CASE(a_lock_that_was_free_is_no_spin),
        CASE(loops_that_make_progress_are_work),
        CASE(an_access_has_its_bytes_and_its_own_instruction),
        CASE(a_changed_register_is_worked_out_or_left_alone),
        CASE(a_read_counts_only_beside_a_write),
        CASE(a_count_that_may_be_jumped_over_must_be_seen_to_move),
        CASE(any_bytes_give_an_access_within_one_line),
        CASE(only_faults_that_leave_the_peak_alone_are_refaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "recorder/sampling/perf_source.h"

#include <glib.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
/* The kernel's order is ax, bx, cx, dx, si, di, bp, sp, ip, flags, and r8 to r15. */
#define REGISTER_MASK UINT64_C(0xff03ff)
enum { SAMPLED_REGISTERS = 18, PLACE_CX = 2, PLACE_IP = 8, PLACE_FLAGS = 9 };

static void read_registers(const uint64_t *words, bool is_in_kernel, struct snapshot *snapshot)
{
    static const uint8_t place[REGISTER_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7,       10,
                                                  11, 12, 13, 14, 15, 16, 17, PLACE_IP};
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        registers_set(&snapshot->registers, i, words[place[i]]);
    snapshot->flags = words[PLACE_FLAGS];
    /* The syscall instruction leaves its return address in cx, and a fault sets the resume flag. */
    if (is_in_kernel && words[PLACE_CX] == words[PLACE_IP])
        snapshot->mode = MODE_SYSTEM_CALL;
    else if (is_in_kernel && (words[PLACE_FLAGS] & RESUME_FLAG) != 0)
        snapshot->mode = MODE_PAGE_FAULT;
}
#else
#define REGISTER_MASK ((UINT64_C(1) << REGISTER_COUNT) - 1)
enum { SAMPLED_REGISTERS = REGISTER_COUNT };

/* The registers do not tell a call from a fault. Calling it a fault lets it carry the faults. */
static void read_registers(const uint64_t *words, bool is_in_kernel, struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        registers_set(&snapshot->registers, i, words[i]);
    snapshot->mode = is_in_kernel ? MODE_PAGE_FAULT : MODE_USER;
}
#endif

/* A sample as the attributes below lay it out. The count of valid stack bytes follows the stack. */
struct sample_record {
    struct perf_event_header header;
    uint64_t time_ns, task_clock_ns, abi;
    uint64_t registers[SAMPLED_REGISTERS];
    uint64_t stack_bytes;
    uint64_t stack[PERF_STACK_BYTES / sizeof(uint64_t)];
    uint64_t valid_stack_bytes;
};

G_STATIC_ASSERT(sizeof(struct sample_record) <= sizeof((struct perf_sample *)NULL)->record);

struct perf_ring {
    struct perf_event_mmap_page *page;
    size_t page_bytes, ring_bytes;
    uint64_t task_clock_ns; /* at the last sample */
};

static int open_event(uint32_t tid, enum perf_access access, int64_t period_ns)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .sample_type =
            PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = PERF_STACK_BYTES,
        .exclude_kernel = access != PERF_WITH_KERNEL,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        /* Nobody waits on the ring, and each wake-up would cost the thread an interrupt. */
        .watermark = 1,
        .wakeup_watermark = UINT32_MAX,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

enum perf_access perf_probe(void)
{
    for (enum perf_access access = PERF_WITH_KERNEL; access != PERF_REFUSED; access--) {
        const int fd = open_event(0, access, INT32_MAX);
        if (fd >= 0) {
            close(fd);
            return access;
        }
    }
    return PERF_REFUSED;
}

struct perf_ring *perf_ring_open(uint32_t tid, enum perf_access access, int64_t period_ns,
                                 size_t ring_bytes)
{
    const int fd = open_event(tid, access, period_ns);
    if (fd < 0)
        return NULL;
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    struct perf_ring ring = {.page_bytes = page_bytes, .ring_bytes = MAX(ring_bytes, page_bytes)};
    ring.page = mmap(NULL, page_bytes + ring.ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return ring.page != MAP_FAILED ? g_memdup2(&ring, sizeof ring) : NULL;
}

void perf_ring_close(struct perf_ring *ring)
{
    munmap(ring->page, ring->page_bytes + ring->ring_bytes);
    g_free(ring);
}

static void copy_out(const struct perf_ring *ring, uint64_t position, void *to, size_t size_bytes)
{
    const uint8_t *const data = (const uint8_t *)ring->page + ring->page_bytes;
    const size_t at = position % ring->ring_bytes, first = MIN(size_bytes, ring->ring_bytes - at);
    memcpy(to, data + at, first);
    memcpy((uint8_t *)to + first, data, size_bytes - first);
}

static bool read_sample(struct perf_ring *ring, uint64_t position, struct perf_sample *sample)
{
    struct sample_record *const record = (struct sample_record *)sample->record;
    copy_out(ring, position, record, offsetof(struct sample_record, stack));
    if (record->abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    uint64_t valid_bytes = 0;
    copy_out(ring, position + offsetof(struct sample_record, valid_stack_bytes), &valid_bytes,
             sizeof valid_bytes);
    valid_bytes = MIN(valid_bytes, sizeof record->stack);
    copy_out(ring, position + offsetof(struct sample_record, stack), record->stack, valid_bytes);

    sample->snapshot = (struct snapshot){.time_ns = (int64_t)record->time_ns, .call = NO_CALL};
    read_registers(record->registers,
                   (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
                   &sample->snapshot);
    stack_memory_init_copy(&sample->stack, sample->snapshot.registers.value[REGISTER_SP],
                           (const uint8_t *)record->stack, valid_bytes);
    sample->cpu_ns = (int64_t)(record->task_clock_ns - ring->task_clock_ns);
    ring->task_clock_ns = record->task_clock_ns;
    return true;
}

bool perf_ring_read(struct perf_ring *ring, struct perf_sample *sample)
{
    const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    bool is_found = false;
    sample->follows_loss = false;
    for (uint64_t tail = ring->page->data_tail; !is_found && tail < head;) {
        struct perf_event_header header;
        copy_out(ring, tail, &header, sizeof header);
        sample->follows_loss |= header.type == PERF_RECORD_LOST;
        is_found = header.type == PERF_RECORD_SAMPLE &&
                   header.size == sizeof(struct sample_record) && read_sample(ring, tail, sample);
        tail += MAX(header.size, sizeof header);
        __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
    }
    return is_found;
}

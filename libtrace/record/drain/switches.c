#include "record/drain/switches.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "record/common/system.h"

/* Some 5,000 records. It is locked memory, so once a user's allowance runs low, threads get less.
 */
enum { MOST_DATA_BYTES = 128 * 1024, RECORD_BYTES = 24, FULL_MARGIN_BYTES = 128 };

/* A sleep this long takes a thread off its CPU. */
#define NAP_NS (EMBER_MS / 20)

static int open_event(uint32_t tid, int leader_fd, bool is_disabled)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .disabled = is_disabled,
        .sample_id_all = 1,
        .context_switch = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

#ifdef SYS_mmap2
#define MAP_CALL SYS_mmap2
#else
#define MAP_CALL SYS_mmap
#endif

/* The descriptor is opened and closed by bare system calls. If ThreadSanitizer saw it in use, it
 * would take that for a race with the last owner of its number. */
static void *map_event(int fd, size_t size_bytes)
{
    void *const start =
        (void *)syscall(MAP_CALL, NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return start != MAP_FAILED ? start : NULL;
}

/* An event is parked in a group whose leader is disabled. The kernel then does not start and stop
 * it at each switch, which is a quarter of the cost. A leader that cannot be mapped ends with its
 * descriptor, and leaves an ordinary event. */
static bool open_buffer(struct ember_switches *switches, uint32_t tid, bool parks)
{
    const int leader_fd = parks ? open_event(tid, -1, true) : -1;
    const int fd = open_event(tid, leader_fd, false);
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t size = MOST_DATA_BYTES; fd >= 0 && size >= page_bytes; size /= 4) {
        void *const page = map_event(fd, page_bytes + size);
        if (page != NULL) {
            void *const leader = leader_fd >= 0 ? map_event(leader_fd, page_bytes) : NULL;
            *switches = (struct ember_switches){page, leader, page_bytes, size};
            break;
        }
    }
    if (fd >= 0)
        ember_close(fd);
    if (leader_fd >= 0)
        ember_close(leader_fd);
    return switches->page != NULL;
}

/* Linux writes records for a parked event, but does not promise to. So this thread tries it. */
static bool parked_events_tell(void)
{
    struct ember_switches own = {0};
    if (!open_buffer(&own, ember_tid(), true))
        return false;
    _Atomic uint32_t never_woken = 0;
    ember_futex_wait(&never_woken, 0, NAP_NS);
    struct ember_switch out, in;
    const bool tells = own.leader != NULL && ember_switches_take(&own, INT64_MAX, &out) &&
                       ember_switches_take(&own, INT64_MAX, &in) && out.leaves && !in.leaves;
    ember_switches_close(&own);
    return tells;
}

bool ember_switches_open(struct ember_switches *switches, uint32_t tid)
{
    static _Atomic enum { UNTRIED, PARKS, DOES_NOT_PARK } parking;
    if (atomic_load(&parking) == UNTRIED)
        atomic_store(&parking, parked_events_tell() ? PARKS : DOES_NOT_PARK);
    return open_buffer(switches, tid, atomic_load(&parking) == PARKS);
}

void ember_switches_close(struct ember_switches *switches)
{
    if (switches->page != NULL)
        munmap(switches->page, switches->page_bytes + switches->data_bytes);
    if (switches->leader != NULL)
        munmap(switches->leader, switches->page_bytes);
    *switches = (struct ember_switches){0};
}

/* Pairs with the kernel's barrier after it writes a record. */
static uint64_t unread_bytes(const struct ember_switches *switches)
{
    return __atomic_load_n(&switches->page->data_head, __ATOMIC_ACQUIRE) -
           switches->page->data_tail;
}

double ember_switches_share(const struct ember_switches *switches, uint64_t count)
{
    return switches->page != NULL ? (double)(count * RECORD_BYTES) / (double)switches->data_bytes
                                  : 0;
}

bool ember_switches_are_full(const struct ember_switches *switches)
{
    return unread_bytes(switches) + FULL_MARGIN_BYTES > switches->data_bytes;
}

/* A record is whole words, and may wrap between any two. */
static void read_word(const struct ember_switches *switches, uint64_t index, void *word,
                      size_t size)
{
    const uint64_t at = (switches->page->data_tail + 8 * index) & (switches->data_bytes - 1);
    memcpy(word, (const uint8_t *)switches->page + switches->page_bytes + at, size);
}

bool ember_switches_take(struct ember_switches *switches, int64_t until_ns,
                         struct ember_switch *record)
{
    while (unread_bytes(switches) != 0) {
        struct perf_event_header header;
        read_word(switches, 0, &header, sizeof header);
        if (header.type == PERF_RECORD_SWITCH) {
            read_word(switches, 1, &record->time_ns, sizeof record->time_ns);
            read_word(switches, 2, &record->cpu, sizeof record->cpu);
            record->leaves = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
            record->preempted = (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
            if (record->time_ns > until_ns)
                return false;
        }
        /* Pairs with the kernel's load before it writes over the record. */
        __atomic_store_n(&switches->page->data_tail, switches->page->data_tail + header.size,
                         __ATOMIC_RELEASE);
        if (header.type == PERF_RECORD_SWITCH)
            return true;
    }
    return false;
}

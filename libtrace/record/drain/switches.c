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

bool ember_switches_open(struct ember_switches *switches, uint32_t tid)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .sample_id_all = 1,
        .context_switch = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    const int fd =
        (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return false;

    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t size = MOST_DATA_BYTES; size >= page_bytes && switches->page == NULL; size /= 4) {
        void *const page = mmap(NULL, page_bytes + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page != MAP_FAILED)
            *switches = (struct ember_switches){page, page_bytes, size};
    }
    ember_close(fd);
    return switches->page != NULL;
}

void ember_switches_close(struct ember_switches *switches)
{
    if (switches->page != NULL)
        munmap(switches->page, switches->page_bytes + switches->data_bytes);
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

/* The layout of a GHC eventlog: the sizes that its header declares, and where each capability's
 * blocks lie. A log is big-endian. Its authority is GHC's rts/gen_event_types.py. */
#ifndef ANALYZER_IMPORT_GHC_EVENTLOG_H
#define ANALYZER_IMPORT_GHC_EVENTLOG_H

#include <string.h>

#include "import/builder.h"

/* The types that mean something here, with their payloads. Later versions may append fields. */
enum ghc_type {
    GHC_THREAD_CREATE = 0,   /* u32 thread */
    GHC_THREAD_RUN = 1,      /* u32 thread */
    GHC_THREAD_STOP = 2,     /* u32 thread, u16 status; from 7.2, u32 a black hole's owner */
    GHC_THREAD_MIGRATE = 4,  /* u32 thread, u16 capability */
    GHC_OLD_SPARK_RUN = 5,   /* u32 thread */
    GHC_OLD_SPARK_STEAL = 6, /* u32 thread, u16 victim */
    GHC_THREAD_WAKE = 8,     /* u32 thread, u16 capability */
    GHC_GC_START = 9,
    GHC_GC_END = 10,
    GHC_GC_REQUEST = 11,
    GHC_GC_REQUEST_PARALLEL = 12,
    GHC_SPARK_THREAD = 15, /* u32 thread */
    GHC_LOG_MESSAGE = 16,  /* text */
    GHC_OLD_STARTUP = 17,  /* u16 capabilities */
    GHC_BLOCK = 18,        /* u32 size, this marker included; u64 end time, u16 capability */
    GHC_USER_MESSAGE = 19, /* text */
    GHC_GC_IDLE = 20,
    GHC_GC_WORK = 21,
    GHC_GC_DONE = 22,
    GHC_RUNTIME = 29,        /* u32 set, text */
    GHC_ARGUMENTS = 30,      /* u32 set, texts that each end with a zero */
    GHC_PID = 32,            /* u32 set, u32 pid */
    GHC_PARENT_PID = 33,     /* u32 set, u32 pid */
    GHC_SPARK_COUNTERS = 34, /* u64 created, dud, overflowed, converted, gcd, fizzled, remaining */
    GHC_SPARK_CREATE = 35,
    GHC_SPARK_DUD = 36,
    GHC_SPARK_OVERFLOW = 37,
    GHC_SPARK_RUN = 38,
    GHC_SPARK_STEAL = 39, /* u16 victim */
    GHC_SPARK_FIZZLE = 40,
    GHC_SPARK_GC = 41,
    GHC_WALL_CLOCK = 43,         /* u32 set, u64 seconds, u32 nanoseconds */
    GHC_THREAD_LABEL = 44,       /* u32 thread, text */
    GHC_CAPABILITY_CREATE = 45,  /* u16 capability */
    GHC_CAPABILITY_DISABLE = 47, /* u16 capability */
    GHC_CAPABILITY_ENABLE = 48,  /* u16 capability */
    GHC_HEAP_ALLOCATED = 49,     /* u32 set, u64 bytes */
    GHC_HEAP_SIZE = 50,          /* u32 set, u64 bytes */
    GHC_HEAP_LIVE = 51,          /* u32 set, u64 bytes */
    GHC_HEAP_INFO = 52,          /* u32 set, u16 generations, u64 heap limit, u64 nursery */
    /* u32 set, u16 generation, u64 copied, slop, fragmentation, u32 threads, u64 most copied, total
     * copied; from 8.6, u64 balanced */
    GHC_GC_STATS = 53,
    GHC_GC_SYNC = 54,
    GHC_OS_THREAD_ENTER = 55, /* u64 id, u16 capability, u64 kernel's id */
    GHC_OS_THREAD_MOVE = 56,  /* u64 id, u16 from capability, u16 to */
    GHC_OS_THREAD_LEAVE = 57, /* u64 id */
    GHC_USER_MARKER = 58,     /* text */
    GHC_STATUS_FIX = 59,      /* never written; declared from 7.8.3 */
    GHC_HEAP_CENSUS = 162,    /* the start of one, for a heap profile */
    GHC_BINARY_MESSAGE = 181, /* bytes */
    GHC_MARK_BEGIN = 200,
    GHC_MARK_END = 201,
    GHC_SYNC_BEGIN = 202,
    GHC_SYNC_END = 203,
    GHC_SWEEP_BEGIN = 204,
    GHC_SWEEP_END = 205,
    GHC_TYPE_END = 0xffff, /* ends the log */
};

enum {
    GHC_EVENT_HEAD_BYTES = 10, /* u16 type, u64 time */
    GHC_MAX_EVENT_BYTES = GHC_EVENT_HEAD_BYTES + 2 + UINT16_MAX,
    GHC_MAX_CAPABILITIES = 1024, /* GHC's own limit is 256 unless it is rebuilt */
    GHC_NO_CAPABILITY = 0xffff,
};

/* In eventlog.sizes. Any other value is a payload's fixed size. */
enum { GHC_SIZE_VARIABLE = 0xffff, GHC_SIZE_UNDECLARED = 0x10000 };

/* Eighteen years. No sum of two times can overflow. */
#define GHC_MAX_TIME_NS (INT64_C(1) << 59)

/* A run of events, without its marker. */
struct eventlog_block {
    uint64_t from_bytes, to_bytes;
    int64_t latest_ns;    /* a later time in it is damage */
    bool cut;             /* the file ends before the block does */
    uint32_t gaps_before; /* how many parts of the file before it were skipped as damaged */
};

struct eventlog {
    int fd;
    uint64_t size_bytes;
    struct builder *builder; /* told of what is wrong with the log */
    uint32_t damage_count;
    int read_errno; /* of the first read that failed, or 0 */

    int64_t origin_ns; /* cursors add this to each event's time */

    bool whole_header;
    bool ended;          /* by its end marker */
    uint64_t torn_bytes; /* of the event or marker in which the file ends */
    uint32_t gap_count;

    /* Arrays of eventlog_block, in the order of time. A capability's is NULL if it has none. */
    GArray *capability_blocks[GHC_MAX_CAPABILITIES];
    GArray *process_blocks; /* of the events that belong to no capability */

    uint32_t sizes[UINT16_MAX + 1]; /* by type */
};

bool eventlog_recognizes(const uint8_t *head, size_t size);

/* Reads the header and the block markers. Fails only if the header is damaged. */
struct eventlog *eventlog_open(int fd, uint64_t size_bytes, struct builder *builder,
                               GError **error);
void eventlog_close(struct eventlog *log);

/* Returns how many bytes it read, which is fewer at the end of the file or on an error. */
size_t eventlog_read(struct eventlog *log, uint64_t offset_bytes, uint8_t *into, size_t size);

/* Tells the builder what is wrong with the bytes at an offset. Only the first few problems are
 * passed on. */
void eventlog_damage(struct eventlog *log, uint64_t offset_bytes, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static inline bool eventlog_declares(const struct eventlog *log, enum ghc_type type)
{
    return log->sizes[type] != GHC_SIZE_UNDECLARED;
}

static inline uint16_t ghc_u16(const uint8_t *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return GUINT16_FROM_BE(value);
}

static inline uint32_t ghc_u32(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return GUINT32_FROM_BE(value);
}

static inline uint64_t ghc_u64(const uint8_t *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return GUINT64_FROM_BE(value);
}

#endif

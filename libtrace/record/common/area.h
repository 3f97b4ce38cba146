/* The memory that a recorded process shares with its drainer, which is a thread of its own or of
 * `emberline record`. It is one area, then a ring for each live thread.
 *
 * Fields marked "host" are written only by the process, and those marked "drainer" only by the
 * drainer. The drainer checks every index and length that it reads, as a program with a stray
 * pointer can write anywhere. */
#ifndef EMBER_RECORD_AREA_H
#define EMBER_RECORD_AREA_H

#include <pthread.h>
#include <stdatomic.h>

#include "record/common/clock.h"
#include "record/common/settings.h"
#include "record/emit.h"

enum {
    EMBER_AREA_VERSION = 2,   /* a library and a `record` must agree on all of this file */
    EMBER_PAGE_BYTES = 65536, /* a multiple of any kernel's page */
    EMBER_LINE_BYTES = 64,

    /* A segment holds the longest text whole, and some 4,000 events. */
    EMBER_SEGMENT_BYTES = 68 * 1024,
    EMBER_SEGMENT_WORDS = EMBER_SEGMENT_BYTES / 8,
    /* Its last word names the segment after it. Before that there is always room to say that a
     * stall or a loss begins, and for the stamp of 0 that ends the segment. */
    EMBER_SEGMENT_LINK = EMBER_SEGMENT_WORDS - 1,
    EMBER_SEGMENT_ROOM = EMBER_SEGMENT_WORDS - 6,
    EMBER_MIN_SEGMENTS = 2,
    EMBER_WAKE_SEGMENTS = 4, /* about one chunk of the file */

    EMBER_MAX_RINGS = 16384,
    EMBER_MAX_SITES = 1 << EMBER_SITE_BITS,
    EMBER_SITE_BYTES = 32 << 20,

    /* The tag of an event with texts. Its word is their size, and they follow, each with a NUL. */
    EMBER_TAG_TEXTS = 31,
    EMBER_MAX_EXTRA_SLOTS = EMBER_TAG_TEXTS - EMBER_LONG_ - 1,
    EMBER_COMM_BYTES = 16,
};

/* A thread's totals since the kernel made it. */
struct ember_usage {
    int64_t cpu_ns;
    int64_t ready_ns; /* -1 if the kernel does not tell */
    int64_t voluntary, involuntary;
};

/* Segments that one thread fills and the drainer empties, in the order of their links. */
struct ember_queue {
    _Alignas(EMBER_LINE_BYTES) uint64_t *published; /* host: the end of its last whole event */
    uint64_t *first_segment;                        /* host: as it has the ring mapped */
    _Atomic uint64_t opened;                        /* host: segments left behind */
    _Atomic uint64_t dropped;                       /* host: events, in all */
    _Alignas(EMBER_LINE_BYTES) _Atomic uint64_t consumed; /* drainer: segments emptied */
};

/* The second queue is for signal handlers that interrupt an event. */
enum ember_queue_kind { EMBER_QUEUE_MAIN, EMBER_QUEUE_SIDE, EMBER_QUEUE_COUNT };

/* Each change is a release, which hands over the fields that belong to the new state. */
enum ember_ring_state { EMBER_RING_FREE, EMBER_RING_LIVE, EMBER_RING_ENDED };

struct ember_ring {
    _Atomic uint32_t state;

    uint32_t thread, tid;
    ember_site created_at;
    uint64_t begin_ticks;
    struct ember_usage begin_usage;

    /* Also filled in by a lone thread that execs. The first then equals the area's `exec_ticks`. */
    uint64_t end_ticks;
    uint32_t knows_end; /* whether the next two are filled in */
    struct ember_usage end_usage;
    char end_comm[EMBER_COMM_BYTES];

    struct ember_queue queues[EMBER_QUEUE_COUNT];
    /* The side queue's segments, then the main one's. */
    _Alignas(4096) uint64_t segments[][EMBER_SEGMENT_WORDS];
};

enum ember_site_kind {
    EMBER_SITE_PLACE,  /* the data is a name and a file */
    EMBER_SITE_MODULE, /* a path, and a build id in hexadecimal; events never name these */
    EMBER_SITE_RETURN, /* frames, then a name to use until a better one is known */
    EMBER_SITE_ENTRY,
};

struct ember_site_frame {
    uint64_t offset; /* from the module's load bias */
    uint64_t module; /* a site's number, or 0 */
};

/* Never changes once it is counted. The two texts follow the frames, and each ends with a NUL. */
struct ember_site_record {
    uint32_t kind, line, frame_count;
    uint32_t text_bytes[2];
    ember_site next; /* in the host's hash chain */
    struct ember_site_frame frames[];
};

struct ember_process_facts {
    uint32_t pid, parent, cpus;
    uint32_t rank; /* plus one */
    uint64_t clock_id;
    char comm[EMBER_COMM_BYTES];
    char host[68];
    char cpu_list[1024];
    char command[4096];
};

enum ember_area_state {
    EMBER_AREA_NEW,
    EMBER_AREA_READY,   /* host: the settings and the facts are filled in */
    EMBER_AREA_EXITING, /* host: so are `exit_ticks` and `exit_status` */
};

enum ember_stop { EMBER_STOP_NONE, EMBER_STOP_BY_DRAINER, EMBER_STOP_DRAINER_DIED };

struct ember_area {
    _Atomic uint32_t state;
    struct ember_settings settings;
    enum ember_clock_kind clock;
    struct ember_clock_pair started;
    struct ember_process_facts facts;

    uint64_t exit_ticks;
    int32_t exit_status;
    _Atomic uint64_t exec_ticks; /* host: not 0 while an exec is under way */
    _Atomic uint64_t unrecorded; /* host: events of threads that could get no ring */

    _Atomic uint32_t ring_count; /* host */
    _Atomic uint32_t ended_count, free_count;
    _Atomic uint32_t flushes_asked, flushes_done;

    /* Futexes. The drainer sleeps on the bell, and hosts on its progress. */
    _Alignas(EMBER_LINE_BYTES) _Atomic uint32_t bell;
    _Atomic uint32_t drainer_sleeps;
    _Alignas(EMBER_LINE_BYTES) _Atomic uint32_t progress;
    _Atomic uint32_t waiter_count;
    _Atomic uint32_t stopped; /* enum ember_stop: nothing more will be read */

    /* Robust, and held by a drainer in another process, so that its death can be seen. */
    pthread_mutex_t drainer_lives;
    bool drainer_is_remote;

    _Alignas(EMBER_LINE_BYTES) _Atomic uint32_t site_count; /* host: numbers run from 1 to this */
    uint32_t site_offsets[EMBER_MAX_SITES];
    _Alignas(8) uint8_t site_data[EMBER_SITE_BYTES];
};

static inline size_t ember_round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static inline size_t ember_area_bytes(void)
{
    return ember_round_up(sizeof(struct ember_area), EMBER_PAGE_BYTES);
}

static inline uint32_t ember_segment_count(const struct ember_settings *settings,
                                           enum ember_queue_kind kind)
{
    const uint64_t count = settings->buffer_bytes / EMBER_SEGMENT_BYTES;
    return kind == EMBER_QUEUE_SIDE || count < EMBER_MIN_SEGMENTS ? EMBER_MIN_SEGMENTS
                                                                  : (uint32_t)count;
}

/* How many segments a queue leaves behind before the drainer is woken for it. */
static inline uint32_t ember_wake_segments(uint32_t segment_count)
{
    return segment_count / 2 < EMBER_WAKE_SEGMENTS ? segment_count / 2 : EMBER_WAKE_SEGMENTS;
}

static inline size_t ember_ring_bytes(const struct ember_settings *settings)
{
    const size_t segments = EMBER_MIN_SEGMENTS + ember_segment_count(settings, EMBER_QUEUE_MAIN);
    return ember_round_up(sizeof(struct ember_ring) + segments * EMBER_SEGMENT_BYTES,
                          EMBER_PAGE_BYTES);
}

static inline uint64_t *ember_first_segment(struct ember_ring *ring, enum ember_queue_kind kind)
{
    return ring->segments[kind == EMBER_QUEUE_SIDE ? 0 : EMBER_MIN_SEGMENTS];
}

/* A task id is 20 bits of its thread's number above a count. The rest of the number starts the
 * count, whose top bit is for the side queue. */
static inline ember_task ember_first_task(uint32_t thread, enum ember_queue_kind kind)
{
    return (uint64_t)(thread & 0xfffff) << EMBER_COUNT_BITS_ |
           (uint64_t)kind << (EMBER_COUNT_BITS_ - 1) | (uint64_t)(thread >> 20 & 0x7f) << 32;
}

/* Sets of waiters, so that room in one ring does not wake every thread that is stalled. */
#define EMBER_EVERYONE UINT32_MAX
#define EMBER_NOT_STALLED (UINT32_C(1) << 31)
static inline uint32_t ember_stalled_on(const struct ember_ring *ring)
{
    return UINT32_C(1) << ring->thread % 31;
}

void ember_area_wake_drainer(struct ember_area *area);
void ember_area_wake_hosts(struct ember_area *area, uint32_t whom);

/* Wakes the drainer and sleeps until `is_done`, which may be NULL. False if the recording stops or
 * the drainer dies first. Safe in a signal handler. */
bool ember_area_await(struct ember_area *area, uint32_t who, bool (*is_done)(void *user),
                      void *user);

/* Returns once all that was recorded before it is written. False as above. */
bool ember_area_flush(struct ember_area *area);

/* Whether the recording has stopped. Looking for a dead drainer costs a little more. */
bool ember_area_has_stopped(struct ember_area *area, bool look_for_death);

/* A site as it lies in the area. */
struct ember_site_view {
    enum ember_site_kind kind;
    uint32_t line, frame_count;
    const struct ember_site_frame *frames;
    const char *text[2];
};

/* A number or a record that makes no sense gives an empty place. */
struct ember_site_view ember_area_site(const struct ember_area *area, uint64_t number);

#endif

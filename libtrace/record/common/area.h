/* The memory that a recorded process (the host) shares with its drainer, which is a thread of its
 * own or of `emberline record`. It has three parts: the area, a heap of sites, and a heap that
 * holds a ring for each live thread.
 *
 * Fields marked "host" are written only by the process, and those marked "drainer" only by the
 * drainer. The drainer checks every position and length that it reads, as a program with a stray
 * pointer can write anywhere. */
#ifndef EMBER_RECORD_AREA_H
#define EMBER_RECORD_AREA_H

#include "record/common/clock.h"
#include "record/common/doorbell.h"
#include "record/common/heap.h"
#include "record/common/settings.h"
#include "record/emit.h"

enum {
    EMBER_AREA_VERSION = 6, /* a library and a `record` must agree on all of this file */
    EMBER_LINE_BYTES = 64,

    /* A thread that records little needs only its ring, which has a small first segment for each
     * queue. Every later segment holds the longest text whole, or some 4,000 events. */
    EMBER_RING_BYTES = 8 * 1024,
    EMBER_FIRST_MAIN_SEGMENT_BYTES = 7 * 1024,
    EMBER_FIRST_SIDE_SEGMENT_BYTES = 512,
    EMBER_SEGMENT_BYTES = 68 * 1024,
    /* The end of a segment is kept for two slots: one to say that a stall or a loss begins, and one
     * with a stamp of 0, which ends the segment. */
    EMBER_SEGMENT_RESERVED_WORDS = 4,
    EMBER_MIN_SEGMENTS = 2,
    EMBER_WAKE_SEGMENTS = 4, /* about one chunk of the file */

    EMBER_MAX_RINGS = 16384,
    EMBER_MAX_SITES = 1 << EMBER_SITE_BITS,
    EMBER_SITE_BYTES = 32 << 20,
    EMBER_SITES_PER_PAGE = 512, /* of the index */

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
    int64_t system_ns; /* the part of `cpu_ns` in the kernel */
    int64_t minor_faults, major_faults;
};

/* A run of slots. An event takes one slot of two words, or several. */
struct ember_segment {
    ember_position next;   /* host: the segment that it went on to */
    uint64_t host_address; /* host: of `words`, which lets the drainer read `published` */
    uint64_t words[];
};

/* Segments that one thread fills and the drainer empties, in the order of their links. */
struct ember_queue {
    _Alignas(EMBER_LINE_BYTES) uint64_t *published; /* host: the end of its last whole event */
    _Atomic uint64_t opened;                        /* host: segments left behind */
    _Atomic uint64_t dropped;                       /* host: events, in all */
    _Atomic uint32_t wake_segments; /* host: the drainer is due when this many are left behind */
    _Alignas(EMBER_LINE_BYTES) _Atomic uint64_t consumed; /* drainer: segments emptied */
};

/* The second queue is for signal handlers that interrupt an event. */
enum ember_queue_kind { EMBER_QUEUE_MAIN, EMBER_QUEUE_SIDE, EMBER_QUEUE_COUNT };

/* Each change is a release, which hands over the fields that belong to the new state. */
enum ember_ring_state { EMBER_RING_FREE, EMBER_RING_LIVE, EMBER_RING_ENDED };

struct ember_ring {
    _Atomic uint32_t state;
    ember_position next; /* host: the ring that was made after this one */

    uint32_t thread, tid;
    ember_site created_at;
    uint64_t begin_ticks;
    struct ember_usage begin_usage;

    /* Also filled in by a lone thread that exits without waiting, or execs. The first then equals
     * the area's time for that. */
    uint64_t end_ticks;
    uint32_t knows_end; /* whether the next two are filled in */
    struct ember_usage end_usage;
    char end_comm[EMBER_COMM_BYTES];

    struct ember_queue queues[EMBER_QUEUE_COUNT];
    /* The side queue's first segment, then the main one's. */
    uint64_t first_segments[(EMBER_FIRST_SIDE_SEGMENT_BYTES + EMBER_FIRST_MAIN_SEGMENT_BYTES) / 8];
};

_Static_assert(sizeof(struct ember_ring) <= EMBER_RING_BYTES, "a ring fits its block");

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

static inline size_t ember_site_record_bytes(const struct ember_site_record *record)
{
    return sizeof *record + record->frame_count * sizeof record->frames[0] +
           (size_t)record->text_bytes[0] + record->text_bytes[1] + 2;
}

struct ember_process_facts {
    uint32_t pid, parent, cpus;
    uint32_t quota_cpus; /* the most that its control group lets it keep busy */
    uint32_t rank;       /* plus one */
    uint64_t clock_id;
    uint64_t pipes[2]; /* the inodes of its standard input and output, if they are pipes; or 0 */
    char comm[EMBER_COMM_BYTES];
    char host[68];
    char cpu_list[1024];
    char command[4096];
};

enum ember_area_state {
    EMBER_AREA_NEW,
    EMBER_AREA_READY,   /* host: the settings and the facts are filled in */
    EMBER_AREA_EXITING, /* host: so are the fields of the exit */
};

enum ember_stop { EMBER_STOP_NONE, EMBER_STOP_BY_DRAINER, EMBER_STOP_DRAINER_DIED };

struct ember_area {
    _Atomic uint32_t state;
    struct ember_settings settings;
    enum ember_clock_kind clock;
    struct ember_clock_pair started;
    struct ember_process_facts facts;

    /* Host: what it took to get ready, from `started`; and to give the later threads their rings.
     */
    uint64_t ready_ticks;
    _Atomic uint64_t setup_ticks, setup_count;

    uint64_t exit_ticks;
    int32_t exit_status;
    uint32_t exit_tid;
    struct ember_usage exit_usage; /* of that thread, or all 0 */
    /* The process's CPU clock if it did not wait for the drainer, and has left its one thread's
     * totals in its ring; or else 0. */
    int64_t exit_cpu_ns;

    /* Host: not 0 while an exec is under way. It releases the next three fields: the same instant
     * on CLOCK_MONOTONIC; the calling thread's totals, from which the next image goes on; and
     * whether this is a forked child that has done next to nothing else. */
    _Atomic uint64_t exec_ticks;
    int64_t exec_ns;
    struct ember_usage exec_usage;
    uint32_t was_forked_to_exec;
    /* Host: no exec follows. The recorder has left, as a seccomp filter forbids its calls. */
    _Atomic uint32_t is_sandboxed;

    _Atomic uint64_t unrecorded;    /* host: events of threads that could get no ring */
    _Atomic uint32_t lacked_memory; /* host, a flag: events were lost as no more could be mapped */

    _Atomic uint32_t thread_count; /* both sides number threads from this */
    ember_position first_ring;     /* host */
    _Atomic uint32_t ring_count;   /* host: releases the link to the last ring */
    _Atomic uint32_t ended_count, free_count;
    _Atomic uint32_t flushes_asked, flushes_done;

    /* Drainer: promises that spare the host a wake-up. Each is cleared before the look that it
     * promised, so a host that makes its change first and then finds one set need not ring. */
    _Atomic uint32_t first_look_is_coming, look_at_threads_is_coming;

    /* A futex that the drainer changes when it has done something that the host may wait for. */
    _Alignas(EMBER_LINE_BYTES) _Atomic uint32_t progress;
    _Atomic uint32_t waiter_count;
    _Atomic uint32_t stopped; /* enum ember_stop: nothing more will be read */

    _Alignas(EMBER_LINE_BYTES) _Atomic uint32_t site_count; /* host: numbers run from 1 to this */
    /* Host: the index of sites. Each page lists the positions of their records. */
    ember_position site_pages[EMBER_MAX_SITES / EMBER_SITES_PER_PAGE];
};

_Static_assert(sizeof(struct ember_area) <= EMBER_PAGE_BYTES, "the area is one page of the file");

/* One side's view of all that is shared. */
struct ember_shared {
    struct ember_area *area;
    struct ember_heap sites, rings;
    struct ember_doorbell *doorbell; /* not owned */
    uint32_t button;
    bool is_remote; /* the drainer is `emberline record` */
};

/* A file of this size has room for the area, all the sites and some fifty full rings. */
#define EMBER_LEAST_FILE_BYTES (UINT64_C(1) << 28)

/* Maps the area, from a file or, if `fd` is -1, as private memory. The descriptor may be closed
 * afterwards. The caller sets the doorbell and the button. False sets errno. */
bool ember_shared_init(struct ember_shared *shared, int fd);
void ember_shared_finish(struct ember_shared *shared, bool is_forked);

static inline size_t ember_round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* A queue's first segment, which lies in the ring itself. */
static inline struct ember_segment *ember_first_segment(struct ember_ring *ring,
                                                        enum ember_queue_kind kind)
{
    const size_t word = kind == EMBER_QUEUE_SIDE ? 0 : EMBER_FIRST_SIDE_SEGMENT_BYTES / 8;
    return (struct ember_segment *)&ring->first_segments[word];
}

static inline size_t ember_first_segment_bytes(enum ember_queue_kind kind)
{
    return kind == EMBER_QUEUE_SIDE ? EMBER_FIRST_SIDE_SEGMENT_BYTES
                                    : EMBER_FIRST_MAIN_SEGMENT_BYTES;
}

static inline size_t ember_segment_words(size_t segment_bytes)
{
    return (segment_bytes - sizeof(struct ember_segment)) / sizeof(uint64_t);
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

void ember_area_wake_drainer(const struct ember_shared *shared);
void ember_area_wake_hosts(struct ember_area *area, uint32_t whom);

/* Wakes the drainer and sleeps until `is_done`, which may be NULL. False if the recording stops or
 * the drainer dies first. Safe in a signal handler. */
bool ember_area_await(const struct ember_shared *shared, uint32_t who, bool (*is_done)(void *user),
                      void *user);

/* Returns once all that was recorded before it is written. False as above. */
bool ember_area_flush(const struct ember_shared *shared);

/* Whether an exec is under way, in a forked child that has done next to nothing else. */
static inline bool ember_area_was_forked_to_exec(const struct ember_area *area)
{
    return atomic_load(&area->exec_ticks) != 0 && area->was_forked_to_exec;
}

/* Whether the recording has stopped, or `record` has died. */
bool ember_area_has_stopped(const struct ember_shared *shared);

/* A site as it lies in the area. */
struct ember_site_view {
    enum ember_site_kind kind;
    uint32_t line, frame_count;
    const struct ember_site_frame *frames;
    const char *text[2];
};

/* A number or a record that makes no sense gives an empty place. */
struct ember_site_view ember_area_site(struct ember_shared *shared, uint64_t number);

/* A site's entry in the index, or NULL if its page is missing. */
ember_position *ember_area_site_entry(struct ember_shared *shared, uint32_t number);

#endif

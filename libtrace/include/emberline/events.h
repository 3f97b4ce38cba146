/* The events of a trace, as C names and as data. All of it is made from the table in events.def.
 *
 *   EMBER_EV_TASK_SPAWN       an event's type
 *   EMBER_F_TASK_SPAWN_SITE   a field's index in ember_event.field
 *   EMBER_FIELDS_TASK_SPAWN   how many fields the event has
 *   EMBER_REASON_LOCK         a constant, by its set and its name */
#ifndef EMBERLINE_EVENTS_H
#define EMBERLINE_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ember_event_type {
#define EMBER_EVENT(number, name, text, class_, meaning, fields) EMBER_EV_##name = (number),
#include "events.def"
    EMBER_EV_LIMIT /* one past the last; some numbers below it are no type's */
};

#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    enum { fields EMBER_FIELDS_##name };
#define EMBER_FIELD(name, text, kind, need, set) EMBER_F_##name,
#include "events.def"

enum {
#define EMBER_CONSTANT(set, value, name, text) EMBER_##set##_##name = (value),
#include "events.def"
};

/* A type's bit in a mask of 64 bits. Types from 63 up share the last, so a mask can only say that
 * one of them may be there, and EMBER_BIT() does not compile for them: use an ember_type_set. */
#define EMBER_SHARED_TYPE_BIT 63
#define EMBER_TYPE_BIT(type) (UINT64_C(1) << ((type) < 63 ? (type) : 63))
#define EMBER_BIT(name)                                                                            \
    (UINT64_C(1) << (EMBER_EV_##name + 0 * sizeof(char[EMBER_EV_##name < 63 ? 1 : -1])))

/* Any set of types. All zero is empty. */
enum { EMBER_TYPE_LIMIT = 256, EMBER_TYPE_WORDS = EMBER_TYPE_LIMIT / 64 };
typedef struct ember_type_set {
    uint64_t words[EMBER_TYPE_WORDS];
} ember_type_set;

static inline bool ember_type_set_has(const ember_type_set *set, uint32_t type)
{
    return type < EMBER_TYPE_LIMIT && (set->words[type / 64] >> type % 64 & 1) != 0;
}

static inline void ember_type_set_add(ember_type_set *set, uint32_t type)
{
    if (type < EMBER_TYPE_LIMIT)
        set->words[type / 64] |= UINT64_C(1) << type % 64;
}

/* Adds all of `more` to `set`. */
static inline void ember_type_set_union(ember_type_set *set, const ember_type_set *more)
{
    for (size_t i = 0; i < EMBER_TYPE_WORDS; i++)
        set->words[i] |= more->words[i];
}

static inline bool ember_type_set_intersects(const ember_type_set *a, const ember_type_set *b)
{
    uint64_t common = 0;
    for (size_t i = 0; i < EMBER_TYPE_WORDS; i++)
        common |= a->words[i] & b->words[i];
    return common != 0;
}

/* The set as a mask of EMBER_TYPE_BIT(). */
static inline uint64_t ember_type_set_mask(const ember_type_set *set)
{
    const bool has_high = (set->words[1] | set->words[2] | set->words[3]) != 0;
    return set->words[0] | (uint64_t)has_high << EMBER_SHARED_TYPE_BIT;
}

/* The set of the types in a list that ends with 0. */
static inline ember_type_set ember_type_set_of(const uint32_t *types)
{
    ember_type_set set = {{0}};
    for (; *types != 0; types++)
        ember_type_set_add(&set, *types);
    return set;
}

/* In C, EMBER_TYPES(EMBER_EV_SAMPLE, EMBER_EV_WAIT_BEGIN) is the set of those two. */
#define EMBER_TYPES(...) ember_type_set_of((const uint32_t[]){__VA_ARGS__, 0})
#define EMBER_ALL_TYPES ((ember_type_set){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}})

/* The thread number of events that belong to a process and to none of its threads. */
#define EMBER_NO_THREAD UINT32_MAX

enum {
    EMBER_MAX_FIELDS = 32,
    EMBER_MAX_TEXT_BYTES = 65535, /* a text field */
    EMBER_MAX_NAME_BYTES = 4096,  /* each string of a site or a frame */
    EMBER_MAX_STACK_DEPTH = 1024,
};

/* What EMBERLINE_EVENTS chooses among, and the bits of process_begin's `omitted`. There is room for
 * 29 classes. */
enum ember_class {
    EMBER_CLASS_ALWAYS = 0,
    EMBER_CLASS_TASKS = 1,
    EMBER_CLASS_WAITS = 2,
    EMBER_CLASS_IDLE = 4,
    EMBER_CLASS_GC = 8,
    EMBER_CLASS_SPANS = 16,
    EMBER_CLASS_COUNTERS = 32,
    EMBER_CLASS_MARKS = 64,
    EMBER_CLASS_SCHED = 128,
    EMBER_CLASS_SAMPLES = 256,
};

/* What a field holds. The numbers are stored in traces. */
enum ember_kind {
    EMBER_KIND_NUMBER = 0,
    EMBER_KIND_SERIES = 1,   /* a number that tends to lie near the one before */
    EMBER_KIND_SIGNED = 2,   /* in `i` */
    EMBER_KIND_ORDINAL = 3,  /* a number plus one, so that 0 can mean absent */
    EMBER_KIND_CONSTANT = 4, /* a member of the field's set */
    EMBER_KIND_TEXT = 5,     /* in `text`: never NULL, and not always UTF-8 */
    EMBER_KIND_SITE = 6,     /* a site's number; 0 is none */
    EMBER_KIND_NEW_TASK = 7, /* task ids, by what happens to the task */
    EMBER_KIND_STARTED_TASK = 8,
    EMBER_KIND_STOPPED_TASK = 9,
    EMBER_KIND_DROPPED_TASK = 10,
    EMBER_KIND_JOINED_TASK = 11,
    EMBER_KIND_STACK = 12, /* a call stack's number; 0 is none */
};

typedef union ember_value {
    uint64_t u;
    int64_t i;
    const char *text;
} ember_value;

typedef struct ember_event {
    int64_t time_ns;          /* never negative */
    const ember_value *field; /* every field that the table gives this type */
    uint32_t type;            /* enum ember_event_type */
} ember_event;

/* A place in a program. The strings are never NULL; what is not known is empty or 0. */
typedef struct ember_site_info {
    const char *name;
    const char *file;
    uint32_t line;
} ember_site_info;

/* One call in a stack. The strings are never NULL; what is not known is empty or 0. */
typedef struct ember_frame_info {
    const char *name;   /* the function */
    const char *file;   /* with `line`, where in the function the thread was */
    const char *module; /* the path of the program or library */
    uint32_t line;
    bool inlined;    /* the compiler put it inside the next frame out */
    bool system;     /* it is the system's or a runtime's code, and not the user's */
    uint32_t number; /* set by the reader: equal frames have the same */
} ember_frame_info;

/* What lies beyond a stack's outermost frame. Each is also the number of a stack with no frames. */
enum ember_unwind {
    EMBER_UNWIND_WHOLE = 0,  /* nothing: the stack reaches the thread's start */
    EMBER_UNWIND_BROKEN = 1, /* callers that could not be found */
    EMBER_UNWIND_CUT = 2,    /* callers that were left out, to keep within a limit */
};

/* A call stack is its innermost frame, on top of a shorter stack. */
typedef struct ember_stack_info {
    const ember_frame_info *frame; /* NULL if `depth` is 0 */
    uint32_t caller;               /* the shorter stack, whose number is lower */
    uint16_t depth;                /* how many frames it has */
    uint8_t unwind;                /* enum ember_unwind */
} ember_stack_info;

typedef struct ember_field_spec {
    const char *name;
    const char *set; /* of a constant, such as "REASON" */
    enum ember_kind kind;
    bool optional;
} ember_field_spec;

typedef struct ember_event_spec {
    const char *name;
    const char *meaning;
    const ember_field_spec *fields;
    uint32_t field_count;
    enum ember_class event_class;
} ember_event_spec;

/* The table's row for a type, or NULL. */
const ember_event_spec *ember_event_describe(uint32_t type);

/* Whether events of a type tell what the kernel or the sampler saw of a thread, and nothing that
 * the thread did. They may come between any two of its own. */
static inline bool ember_event_is_from_outside(uint32_t type)
{
    const ember_event_spec *const spec = ember_event_describe(type);
    return spec != NULL && (spec->event_class & (EMBER_CLASS_SCHED | EMBER_CLASS_SAMPLES)) != 0;
}

/* A constant's name in the text form, or NULL if the set has no such value. */
const char *ember_constant_name(const char *set, uint64_t value);

#ifdef __cplusplus
}
#endif
#endif

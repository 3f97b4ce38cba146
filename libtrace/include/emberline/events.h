/* The events of a trace, as C names and as data. All of it is made from the table in events.def.
 *
 *   EMBER_EV_TASK_SPAWN       an event's type
 *   EMBER_F_TASK_SPAWN_SITE   a field's index in ember_event.field
 *   EMBER_FIELDS_TASK_SPAWN   how many fields the event has
 *   EMBER_REASON_LOCK         a constant, by its set and its name */
#ifndef EMBERLINE_EVENTS_H
#define EMBERLINE_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ember_event_type {
#define EMBER_EVENT(number, name, text, class_, meaning, fields) EMBER_EV_##name = (number),
#include "events.def"
    EMBER_EV_LIMIT /* one past the last */
};

#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    enum { fields EMBER_FIELDS_##name };
#define EMBER_FIELD(name, text, kind, need, set) EMBER_F_##name,
#include "events.def"

enum {
#define EMBER_CONSTANT(set, value, name, text) EMBER_##set##_##name = (value),
#include "events.def"
};

/* A type's bit in a set of types. Types from 63 up share the last bit. */
#define EMBER_TYPE_BIT(type) (UINT64_C(1) << ((type) < 63 ? (type) : 63))
#define EMBER_BIT(name) EMBER_TYPE_BIT(EMBER_EV_##name)

/* The thread number of events that belong to a process and to none of its threads. */
#define EMBER_NO_THREAD UINT32_MAX

enum {
    EMBER_MAX_FIELDS = 32,
    EMBER_MAX_TEXT_BYTES = 65535, /* a text field */
    EMBER_MAX_NAME_BYTES = 4096,  /* a site's name, and its file */
};

/* What EMBERLINE_EVENTS chooses among, and the bits of process_begin's `omitted`. */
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

/* A constant's name in the text form, or NULL if the set has no such value. */
const char *ember_constant_name(const char *set, uint64_t value);

#ifdef __cplusplus
}
#endif
#endif

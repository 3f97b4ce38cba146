/* The file in which one process of a checked program leaves its races for `emberline races`.
 *
 * The process maps the file and writes each race at once, so a crash loses none. A count is raised
 * only after its entry is whole. The command reads the file when the program has ended, and trusts
 * none of it: the program may have written over it. */
#ifndef EMBER_RACES_LOG_H
#define EMBER_RACES_LOG_H

#include <stdint.h>

/* The variable that names the folder for these files. */
#define RACE_LOG_FOLDER "EMBERLINE_RACES_FOLDER"

/* The last byte changes with the layout. */
#define RACE_LOG_MAGIC UINT64_C(0x656d626572726301)

enum {
    RACE_LOG_RACES = 16384,
    RACE_LOG_MODULES = 1024,
    RACE_LOG_FRAMES = 16,
    RACE_LOG_PATH_BYTES = 1024,
    RACE_LOG_NAME_BYTES = 256,
    RACE_LOG_BUILD_ID_BYTES = 32,
};

/* What kept a run from being checked in full. Each is a bit of `race_log.notes`. */
enum race_note {
    RACE_NOTE_DISPLACED,    /* another library's functions are called in place of the detector's */
    RACE_NOTE_OUT_OF_ROOM,  /* the detector ran out of memory, and ended the process */
    RACE_NOTE_TOO_MANY,     /* there were more races than the file holds */
    RACE_NOTE_FEWER_PAIRS,  /* the run was long, so later accesses replaced earlier ones */
    RACE_NOTE_APPROXIMATED, /* some tasks were taken as ordered, to keep memory bounded */
    RACE_NOTE_PER_THREAD,   /* a conflict within one thread was taken for that thread's own data */
    RACE_NOTE_SECTIONS,     /* one thread got several sections, and their bounds did not show */
    RACE_NOTE_TEAM_OF_ONE,  /* a parallel region had one thread */
    RACE_NOTE_OFFLOAD,      /* the program has `target` constructs */
    RACE_NOTE_STATIC_LOOP,  /* a team shared out a loop with no call between its iterations */
    RACE_NOTE_LONG_CHUNK,   /* a chunk of another kind of loop had several iterations */
    RACE_NOTE_COUNT
};

/* What made the strand that an access belongs to. As a rule, earlier kinds spawn later ones. */
enum strand_kind {
    STRAND_MAIN,
    STRAND_THREAD,
    STRAND_REGION,
    STRAND_CHUNK,
    STRAND_SECTION,
    STRAND_OPENMP_TASK,
    STRAND_API_TASK,
    STRAND_KIND_COUNT
};

enum memory_kind { MEMORY_UNKNOWN, MEMORY_GLOBAL, MEMORY_HEAP, MEMORY_STACK, MEMORY_KIND_COUNT };

/* An address in a module. `module` is an index plus one, or 0 if no module holds the address. */
struct logged_address {
    uint64_t module, offset;
};

/* Return addresses, innermost first. */
struct logged_stack {
    uint64_t count;
    struct logged_address frames[RACE_LOG_FRAMES];
};

struct logged_access {
    uint8_t is_write, is_atomic, is_locked;
    uint8_t is_in_own_frame; /* the variable is a local of the task that made the access */
    uint8_t kind;            /* enum strand_kind */
    struct logged_stack stack, spawn;

    /* For a task of the C API, the site that it was spawned with. */
    uint32_t site_line;
    char site_name[RACE_LOG_NAME_BYTES], site_file[RACE_LOG_NAME_BYTES];
};

struct logged_memory {
    uint32_t kind;                  /* enum memory_kind */
    struct logged_address address;  /* of a global; on a stack, code of the function that owns it */
    uint64_t offset, size_bytes;    /* within a block of the heap */
    struct logged_stack allocation; /* of that block */
    int64_t from_stack_pointer, from_frame_pointer; /* of that function */
};

/* All the races between two instructions. The first of them is described. */
struct logged_race {
    uint64_t count;
    uint64_t first_address;
    uint8_t has_many_addresses;
    struct logged_access accesses[2]; /* in the order in which they ran */
    struct logged_memory memory;
};

struct logged_module {
    uint8_t is_checked; /* some of its code was built with the flags */
    uint8_t build_id_bytes, build_id[RACE_LOG_BUILD_ID_BYTES];
    char path[RACE_LOG_PATH_BYTES];
};

struct race_log {
    uint64_t magic;
    uint32_t notes;
    uint32_t module_count, race_count;
    uint64_t strands[STRAND_KIND_COUNT]; /* how many began; threads add to these now and then */
    struct logged_module modules[RACE_LOG_MODULES];
    struct logged_race races[RACE_LOG_RACES];
};

#endif

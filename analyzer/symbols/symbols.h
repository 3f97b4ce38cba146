/* Names places in a program's code by function, file and line. It reads the modules' own files and
 * the debug files on this machine, and asks a debuginfod server only if DEBUGINFOD_URLS names one.
 *
 * Any thread may call it, if its stack has SYMBOLS_STACK_BYTES. Calls take turns. */
#ifndef ANALYZER_SYMBOLS_SYMBOLS_H
#define ANALYZER_SYMBOLS_SYMBOLS_H

#include <emberline/events.h>
#include <glib.h>
#include <stddef.h>

/* libdw and the demangler keep large arrays on the stack. */
enum { SYMBOLS_STACK_BYTES = 1 << 20 };

/* An address in a form that outlives its process. */
struct code_address {
    const char *module; /* an absolute path; NULL or empty for code that no file holds */
    uint64_t offset;    /* the address less the module's load bias (dlpi_addr) */

    /* If given, a file with another build id is not read: it was replaced since the run. */
    const uint8_t *build_id;
    size_t build_id_bytes;

    /* If given, the path to read in place of `module`, which may no longer be on disk. */
    const char *stand_in;
};

struct symbols;

/* Cheap. Each module is opened at its first address, and those in recent use stay open. */
struct symbols *symbols_create(void);
void symbols_destroy(struct symbols *symbols);

/* None of these fails. Without debug information a place has its symbol as the name, or else
 * "module+0xoffset", and no file. The strings last until symbols_destroy(). */

/* Return addresses, innermost first; one is enough. The site is the first call, inlined ones
 * included, that lies outside system headers and runtime libraries. */
ember_site_info symbols_name_call(struct symbols *symbols, const struct code_address *returns,
                                  size_t count);

/* A byte on the stack, as seen from the registers of a function that has made its frame. */
struct frame_offset {
    int64_t from_stack_pointer, from_frame_pointer;
};

/* The local variable that holds that byte, in the function that holds `code`, or NULL. */
const char *symbols_name_local(struct symbols *symbols, const struct code_address *code,
                               struct frame_offset byte);

/* The entry of a function. For one that a compiler outlined from an OpenMP construct, the site is
 * the pragma, named after the function that it was written in. */
ember_site_info symbols_name_entry(struct symbols *symbols, const struct code_address *entry);

/* Appends to `frames`, of ember_frame_info, the function that holds an instruction and then each
 * one that it was inlined into. A function without a symbol is named by the offset of its start. */
void symbols_name_frames(struct symbols *symbols, const struct code_address *instruction,
                         GArray *frames);

/* The outermost of those frames, by its symbol alone. It reads no debug information, and so is
 * quick. */
ember_frame_info symbols_name_function(struct symbols *symbols,
                                       const struct code_address *instruction);

/* The static variable that holds an address, or an empty string. */
const char *symbols_name_variable(struct symbols *symbols, const struct code_address *data);

/* A sentence on the sites that were named without a line since the last call, and on what would
 * help, such as -g. NULL if there were none. It is meant for an info event with the key "note". */
const char *symbols_take_note(struct symbols *symbols);

#endif

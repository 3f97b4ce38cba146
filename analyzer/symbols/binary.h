/* One build of one executable or library, and the places in it that have been looked up. */
#ifndef ANALYZER_SYMBOLS_BINARY_H
#define ANALYZER_SYMBOLS_BINARY_H

#include "symbols/module.h"
#include "symbols/source.h"

struct binary {
    const char *given_path, *base_name;
    const char *path; /* without links, since the loader and the kernel name one file differently */
    bool is_system, is_packaged; /* as symbols/system.h decides */
    struct module *module;       /* NULL if it cannot be read */
    struct source *source;       /* from binary_source() */
    bool has_sought_source;
    uint64_t source_bias;
    GHashTable *places; /* by offset, since many stacks share one */
    GStringChunk *strings;
    uint64_t used_at; /* the owner's */
};

/* Never NULL. All strings go into `strings`, and outlast the binary. */
struct binary *binary_open(const struct code_address *address, GStringChunk *strings);
void binary_close(struct binary *binary);

/* The debug information, which the first call reads. NULL if there is none. */
struct source *binary_source(struct binary *binary);

/* Of ember_site_info: an instruction's place, and then that of each call that was inlined to bring
 * it there. It is never empty, but a name is if neither debug information nor a symbol gives one.
 */
const GArray *binary_places(struct binary *binary, uint64_t offset);

/* The place where a function starts. Its name can be empty in the same way. */
ember_site_info binary_entry(struct binary *binary, uint64_t offset);

/* The name of the function or variable whose symbol covers an offset, or an empty string. */
const char *binary_symbol(struct binary *binary, uint64_t offset);

/* "name+0xoffset", with the last part of `path` as the name. */
const char *binary_offset_name(struct binary *binary, const char *path, uint64_t offset);

/* The start of the function that holds an offset, or the offset itself if that is not known. */
uint64_t binary_function_start(struct binary *binary, uint64_t offset);

#endif

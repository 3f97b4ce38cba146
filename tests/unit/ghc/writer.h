/* Writes eventlogs by hand, for what no GHC at hand would write. */
#ifndef TESTS_UNIT_GHC_WRITER_H
#define TESTS_UNIT_GHC_WRITER_H

#include <stddef.h>
#include <stdint.h>

enum { VARIABLE = 0xffff, UNDECLARED = -1, NO_CAPABILITY = 0xffff };

/* Starts a log that declares the types of GHC 9.0. log_declare() changes them until log_block(). */
void log_begin(void);
void log_declare(uint32_t type, int32_t size);

/* Ends the block before, if any, and starts another. Returns its offset. */
size_t log_block(uint32_t capability);

/* `layout` has a letter for each field: 2, 4 and 8 take an int and write that many bytes, and s
 * takes a string. A payload is cut or padded to its declared size. Returns the event's offset. */
size_t log_event(uint32_t type, uint64_t time_ns, const char *layout, ...);

/* Overwrites a big-endian number. */
void log_patch(size_t offset, size_t size, uint64_t value);

/* Ends the last block and the log. log_save() then writes it, less its last `cut` bytes, as "log".
 */
void log_end(void);
void log_save(size_t cut);

#endif

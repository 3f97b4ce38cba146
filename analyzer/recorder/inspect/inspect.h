/* Reads the machine code around a sample, to tell whether a running thread was really working.
 *
 * It finds loops that only poll (x86_64/spin.h), and the memory that the thread was touching
 * (x86_64/accesses.h). Of that memory it keeps the cache lines that several threads use and one
 * writes (cache_lines.h). No address or value that it reads goes into its result.
 *
 * An inspector serves one process, and never writes to it. Calls need the sampler's lock. */
#ifndef ANALYZER_RECORDER_INSPECT_INSPECT_H
#define ANALYZER_RECORDER_INSPECT_INSPECT_H

#include "recorder/sampling/address_space.h"

/* Only x86-64 code is decoded, and only with Zydis. Otherwise every inspection is empty. */
extern const bool inspection_is_possible;

/* The event table says what these mean in a sample. */
struct inspection {
    int64_t call;         /* the snapshot's, or what the code shows if the source could not tell */
    uint8_t spin, access; /* EMBER_SPIN_... and EMBER_MEMORY_... */
    uint8_t offset;
    uint16_t size_bytes; /* of the access, or of a small read or write by the call */
    uint32_t cache_line;

    /* From the sampled instruction to the one that made the access, whose line is the one to show.
     */
    int64_t code_shift_bytes;

    /* The file whose static data was accessed, or NULL, and the file's own address for that data.
     * The reference is the caller's to drop. */
    struct code_file *data_file;
    uint64_t data_address;
};

struct inspector;

/* Cheap. The address space must outlive it. */
struct inspector *inspector_create(struct address_space *space);
void inspector_destroy(struct inspector *inspector);

/* `backtrace` was unwound from the snapshot and `stack`. */
struct inspection inspect_sample(struct inspector *inspector, uint32_t tid,
                                 const struct snapshot *snapshot, const struct backtrace *backtrace,
                                 struct stack_memory *stack);

#endif

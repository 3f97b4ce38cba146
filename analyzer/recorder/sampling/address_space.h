/* Which file's code lies at each address of one process.
 *
 * Nothing tells the sampler of a dlopen() or dlclose(). So an unknown address makes it read the
 * maps again, and each sample checks that the files it passes through are still where they were. */
#ifndef ANALYZER_RECORDER_SAMPLING_ADDRESS_SPACE_H
#define ANALYZER_RECORDER_SAMPLING_ADDRESS_SPACE_H

#include "recorder/sampling/code_cache.h"
#include "recorder/sampling/unwind.h"

struct address_space;

/* Cheap: it reads nothing until it is asked. */
struct address_space *address_space_create(struct code_cache *cache);
void address_space_destroy(struct address_space *space);

/* Call it after an exec. */
void address_space_forget(struct address_space *space);

/* From now on `vm`, which is borrowed, is asked first about generated code. */
void address_space_set_vm(struct address_space *space, const struct vm_unwinder *vm);

/* In both of these, `tid` is the thread of the process to look through. */

struct backtrace *address_space_unwind(struct address_space *space, uint32_t tid,
                                       const struct registers *registers,
                                       struct stack_memory *stack);

/* False if the process may not be looked at. */
bool address_space_traits(struct address_space *space, uint32_t tid, struct program_traits *traits);

/* The entry point of the threads preload, or 0. Call it after address_space_traits(). */
uint64_t address_space_preload_entry(struct address_space *space);

/* The process's address for an instruction of the last unwinding. */
uint64_t address_space_address_of(const struct address_space *space,
                                  const struct instruction *instruction);

/* A new reference to the file whose static data lies at an address, or NULL. Only files that some
 * stack has passed through are known. */
struct code_file *address_space_find_data(const struct address_space *space, uint64_t address,
                                          uint64_t *file_address);

/* Whether the last unwinding found that one file had taken another's place. */
bool address_space_was_remapped(const struct address_space *space);

#endif

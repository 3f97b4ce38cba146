/* What a Go executable's symbols and debug information say of its runtime. Addresses are the file's
 * own. Nothing here depends on the release of Go, but for these names. */
#ifndef ANALYZER_RECORDER_SAMPLING_GO_PROGRAM_H
#define ANALYZER_RECORDER_SAMPLING_GO_PROGRAM_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

/* The last four are where a goroutine blocks, from the least telling to the most. */
enum go_function {
    GO_OTHER,
    GO_STACK_BASE, /* a goroutine starts there, or the thread has switched to its own stack */
    GO_IDLE,       /* the thread has no goroutine to run */
    GO_SLEEP,      /* on a timer or a socket */
    GO_RECEIVE,
    GO_SEND,
    GO_LOCK,
};

struct go_program {
    uint64_t goroutines_address; /* of the slice of all of them; 0 if they cannot be read */
    uint64_t status_offset, saved_registers_offset; /* in a goroutine */
    GArray *functions;
};

/* Whether an executable is a Go program. */
bool go_program_is(Elf *elf);

/* `dwarf` is NULL for a stripped program. */
struct go_program *go_program_create(Elf *elf, Dwarf *dwarf);
void go_program_destroy(struct go_program *program);

/* `program` may be NULL. */
enum go_function go_function_at(const struct go_program *program, uint64_t address);

#endif

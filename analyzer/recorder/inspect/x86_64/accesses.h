/* Works out which memory a sampled thread had just touched, or was about to.
 *
 * A timer's interrupt waits for a slow instruction to finish, so a sample lands on it or just
 * after. Only instructions that surely ran with the sampled one count. A register may have changed
 * since an access, so addresses come from running those instructions again on what is known. */
#ifndef ANALYZER_RECORDER_INSPECT_X86_64_ACCESSES_H
#define ANALYZER_RECORDER_INSPECT_X86_64_ACCESSES_H

#include <glib.h>

#include "recorder/inspect/x86_64/decode.h"
#include "recorder/sampling/memory.h"

enum { MOST_OPS_BEFORE = 48, WINDOW_BEFORE = 10, WINDOW_AFTER = 8, MOST_ACCESSES = 6 };

/* The instructions that lie just before an address, in order. Returns how many there are. */
uint32_t decode_before(struct code_reader *code, uint64_t address, struct op ops[MOST_OPS_BEFORE]);

/* Instructions that run one after another. It is the same for every sample at an address. */
struct window {
    uint8_t count, sampled; /* the second is the index of the one that was to run next */
    bool may_have_jumped;   /* to the sampled one, in which case those before it did not run */
    struct op ops[WINDOW_BEFORE + WINDOW_AFTER];
};

void window_read(struct window *window, struct code_reader *code, uint64_t address);

/* The instruction that the thread had just run, unless it has jumped. Or NULL. */
static inline const struct op *window_previous(const struct window *window)
{
    return window->sampled > 0 ? &window->ops[window->sampled - 1] : NULL;
}

struct access {
    uint64_t address, op_address;
    uint8_t size_bytes;
    uint8_t kind;     /* EMBER_MEMORY_... */
    bool is_doubtful; /* it adds to a count, but may have been jumped over */
};

/* Fills in the accesses to memory other than local variables, the likeliest to have been slow
 * first. Returns how many there are. */
uint32_t window_accesses(const struct window *window, const struct registers *registers,
                         uint32_t tid, struct stack_memory *stack,
                         struct access accesses[MOST_ACCESSES]);

#endif

/* Everything that the unwinder reads belongs to the sampled program: its registers, its stack, and
 * its files' unwind tables. An input is the first two, as in `struct head`, and then an ELF file.
 */
#include <string.h>
#include <sys/mman.h>

#include "fuzz.h"
#include "record/common/system.h"
#include "recorder/sampling/unwind.h"

enum { STACK_START = 0x7000, CODE_BYTES = 0x10000 };

struct head {
    uint64_t unknown; /* a bit for each register */
    uint64_t pc, sp, fp, others;
    uint8_t stack[472];
};

/* libdw makes room for whatever register a table names, up to 2 GB, and copes if it gets none. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "max_allocation_size_mb=128:allocator_may_return_null=1";
}

/* libelf 0.188 loses a few bytes of a section whose header is damaged. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libelf.so";
}

static struct instruction *locate(void *file, uint64_t address)
{
    return address < CODE_BYTES ? code_file_instruction(file, address) : NULL;
}

static struct backtrace *walk(const struct head *head, struct code_file *file)
{
    struct registers registers = {0};
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        registers_set(&registers, i, i == REGISTER_FP ? head->fp : head->others);
    registers.known &= ~head->unknown;
    registers_set(&registers, REGISTER_PC, head->pc);
    registers_set(&registers, REGISTER_SP, head->sp);

    /* A block of its own, so that a read past its end is caught. */
    g_autofree uint8_t *bytes = g_memdup2(head->stack, sizeof head->stack);
    struct stack_memory stack;
    stack_memory_init_copy(&stack, STACK_START, bytes, sizeof head->stack);
    return unwind(&registers, &(struct unwind_source){&stack, 0, locate, file, NULL});
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct head head;
    if (size < sizeof head)
        return 0;
    memcpy(&head, bytes, sizeof head);
    const int fd = memfd_create("code", MFD_CLOEXEC);
    if (ember_write_all(fd, bytes + sizeof head, size - sizeof head) != 0)
        g_error("cannot write the file");
    struct code_file *const file = code_file_create("/code", fd, true, NULL);

    /* The second walk finds every rule in the cache, and must agree. */
    struct backtrace *const first = walk(&head, file), *const second = walk(&head, file);
    if (first->count > BACKTRACE_MAX_FRAMES || first->end != second->end ||
        first->count != second->count ||
        memcmp(first->frames, second->frames, first->count * sizeof first->frames[0]) != 0)
        g_error("two walks of one stack differ");
    if (first->end == EMBER_UNWIND_WHOLE && first->count == 0)
        g_error("a whole stack has no frames");
    code_file_unref(file);
    backtrace_unref(first);
    backtrace_unref(second);
    return 0;
}

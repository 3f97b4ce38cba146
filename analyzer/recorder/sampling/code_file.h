/* An executable or library as the unwinder needs it. All processes that map the same file share one
 * of these, so a build that starts its compiler a thousand times reads its tables once.
 *
 * It holds a copy of the unwind tables and no mapping, so the file may be deleted or overwritten.
 * Addresses are those that the file itself uses. Any thread may drop a reference; all else needs
 * the sampler's lock. */
#ifndef ANALYZER_RECORDER_SAMPLING_CODE_FILE_H
#define ANALYZER_RECORDER_SAMPLING_CODE_FILE_H

#include <glib.h>
#include <sys/stat.h>

#include "recorder/interpreters/exports.h"
#include "recorder/sampling/frame_rule.h"
#include "recorder/sampling/go_program.h"
#include "symbols/symbols.h"

/* The first bytes hold the headers and the build id, and so tell one file from another. */
enum { CODE_FILE_HEAD_BYTES = 1024 };

/* What an executable's sections and symbols say of the program. */
struct program_traits {
    bool is_foreign;       /* built for another machine or word size */
    bool is_go;            /* it runs on small stacks, with no room below the stack pointer */
    bool uses_ptrace;      /* a debugger or tracer */
    bool has_leak_checker; /* LeakSanitizer, which attaches to every thread at exit */
    struct interpreter_exports interpreter;
};

struct code_file {
    struct code_address identity; /* all but the offset; no module for generated code */
    uint8_t head[CODE_FILE_HEAD_BYTES];
    size_t head_bytes; /* 0 if the file could not be read */
    uint64_t head_address, entry_address, end_address;
    struct program_traits traits; /* of a program, or an interpreter's library */
    struct go_program *go;        /* or NULL */
    bool is_system, is_parallel_runtime, is_preload, is_mpi_preload, is_recorder;
    const char *numerical_library; /* from numerical_library_name() */

    /* Private. */
    _Atomic uint32_t reference_count; /* not GLib's, which ThreadSanitizer cannot see */
    int kept_fd;
    struct stat status;
    _Atomic int32_t *spare_descriptors;
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame;
    GArray *code_segments;
    GHashTable *instructions, *named_frames;
};

/* An address that some stack has passed through, with all that has been worked out about it. */
struct instruction {
    uint64_t address;
    struct code_file *file;
    struct frame_rule *rule;       /* or NULL */
    int32_t frame_bytes;           /* kept for prologue.c */
    GArray *frames, *draft_frames; /* kept for naming.c, under its lock */
    ember_frame_info *named; /* from code_file_named_frame(), which gives no address; or NULL */
};

/* Takes over `fd`. With -1, or a file that is not ELF, the result has no tables. If there are
 * `spare_descriptors`, it keeps one, so that names can be read even after the file is deleted. */
struct code_file *code_file_create(const char *path, int fd, bool is_program,
                                   _Atomic int32_t *spare_descriptors);
struct code_file *code_file_ref(struct code_file *file);
void code_file_unref(struct code_file *file);

/* Whether the file may have been written over with another program, of which no build id would
 * warn. Any thread may ask. */
bool code_file_may_be_other(const struct code_file *file);

/* The file's own address for the start of an executable mapping of these bytes of it. */
uint64_t code_file_address_of(const struct code_file *file, uint64_t offset, uint64_t size_bytes);

/* Never NULL. It lasts as long as the file. */
struct instruction *code_file_instruction(struct code_file *file, uint64_t address);

/* The same for a line of a function that the interpreter in this file runs. The texts are copied.
 * NULL if the file has had too many. */
struct instruction *code_file_named_frame(struct code_file *file, const ember_frame_info *frame);

static inline bool instruction_is_system(const struct instruction *instruction)
{
    return instruction->named != NULL ? instruction->named->system : instruction->file->is_system;
}

#endif

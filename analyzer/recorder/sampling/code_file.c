#include "recorder/sampling/code_file.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "symbols/module.h"
#include "symbols/system.h"

enum { MAX_NAMED_FRAMES = 1 << 20 };

static void free_instruction(void *pointer)
{
    struct instruction *const instruction = pointer;
    g_free(instruction->rule);
    g_free(instruction->named);
    g_clear_pointer(&instruction->frames, g_array_unref);
    g_clear_pointer(&instruction->draft_frames, g_array_unref);
    g_free(instruction);
}

static void read_segments(struct code_file *file, int fd)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment) != NULL; i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        file->end_address = MAX(file->end_address, segment.p_vaddr + segment.p_memsz);
        if ((segment.p_flags & PF_X) != 0)
            g_array_append_val(file->code_segments, segment);
        if (segment.p_offset == 0 && (segment.p_flags & PF_W) == 0) {
            const ssize_t count =
                pread(fd, file->head, MIN(sizeof file->head, segment.p_filesz), 0);
            file->head_bytes = (size_t)MAX(count, 0);
            file->head_address = segment.p_vaddr;
        }
    }
}

static void read_symbol_traits(struct code_file *file, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *const symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; symbols != NULL && gelf_getsym(symbols, i, &symbol) != NULL; i++) {
        const char *const name = elf_strptr(file->elf, header->sh_link, symbol.st_name);
        /* A weak reference only asks whether the thing is there. */
        if (name == NULL ||
            (symbol.st_shndx == SHN_UNDEF && GELF_ST_BIND(symbol.st_info) == STB_WEAK))
            continue;
        interpreter_exports_add(&file->traits.interpreter, name, &symbol);
        file->traits.uses_ptrace |= strcmp(name, "ptrace") == 0;
        file->traits.has_leak_checker |=
            strcmp(name, "__asan_init") == 0 || strcmp(name, "__lsan_init") == 0;
    }
}

/* It opens the file anew, so that the symbols, which can be many, do not stay in memory. */
static struct program_traits read_traits(int fd)
{
    struct code_file scratch = {.elf = elf_begin(fd, ELF_C_READ, NULL)};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(scratch.elf, section)) != NULL &&
                                  gelf_getshdr(section, &header) != NULL;) {
        if (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB)
            read_symbol_traits(&scratch, section, &header);
    }
    scratch.traits.is_go = go_program_is(scratch.elf);
    elf_end(scratch.elf);
    return scratch.traits;
}

/* Linkers put the note right after the headers. libdw's own search leaks on a damaged file. */
static void find_build_id(struct code_file *file)
{
    struct {
        Elf64_Nhdr header;
        char owner[4];
    } note;
    for (size_t at = 0; at + sizeof note < file->head_bytes; at += sizeof(Elf64_Word)) {
        memcpy(&note, file->head + at, sizeof note);
        if (note.header.n_type == NT_GNU_BUILD_ID && memcmp(note.owner, "GNU", 4) == 0 &&
            note.header.n_descsz <= file->head_bytes - at - sizeof note) {
            file->identity.build_id = file->head + at + sizeof note;
            file->identity.build_id_bytes = note.header.n_descsz;
        }
    }
}

static void read_elf(struct code_file *file, int fd, bool is_program)
{
    elf_version(EV_CURRENT);
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (file->elf == NULL || gelf_getehdr(file->elf, &header) == NULL)
        return;
    if (header.e_machine != NATIVE_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64) {
        file->traits.is_foreign = true;
        return;
    }
    file->entry_address = header.e_entry;
    read_segments(file, fd);
    if (is_program ||
        (file->identity.module != NULL && interpreter_may_be_library(file->identity.module)))
        file->traits = read_traits(fd);

    find_build_id(file);
    file->eh_frame = dwarf_getcfi_elf(file->elf);
    /* Go keeps its tables in .debug_frame. */
    if (file->eh_frame == NULL || file->traits.is_go)
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (file->traits.is_go)
        file->go = go_program_create(file->elf, file->dwarf);
}

struct code_file *code_file_create(const char *path, int fd, bool is_program,
                                   _Atomic int32_t *spare_descriptors)
{
    struct code_file *const file = g_new0(struct code_file, 1);
    file->reference_count = 1;
    file->identity.module = g_strdup(path);
    file->is_system = path != NULL && system_owns_module(path);
    file->is_parallel_runtime = path != NULL && system_is_parallel_runtime(path);
    file->is_preload = path != NULL && system_is_preload(path);
    file->is_recorder = path != NULL && strstr(path, "/libemberline-recorder") != NULL;
    file->is_mpi_preload = path != NULL && strstr(path, "/libemberline-mpi") != NULL;
    file->numerical_library = path != NULL ? numerical_library_name(path) : NULL;
    file->kept_fd = -1;
    file->code_segments = g_array_new(false, false, sizeof(GElf_Phdr));
    file->instructions = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_instruction);
    file->named_frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_instruction);
    if (fd < 0)
        return file;
    fstat(fd, &file->status);
    read_elf(file, fd, is_program);
    elf_cntl(file->elf, ELF_C_FDDONE);
    if (spare_descriptors != NULL && *spare_descriptors > 0) {
        --*spare_descriptors;
        file->spare_descriptors = spare_descriptors;
        file->kept_fd = fd;
        file->identity.stand_in = g_strdup_printf("/proc/self/fd/%d", fd);
    } else {
        close(fd);
    }
    return file;
}

struct code_file *code_file_ref(struct code_file *file)
{
    file->reference_count++;
    return file;
}

void code_file_unref(struct code_file *file)
{
    if (file == NULL || --file->reference_count > 0)
        return;
    g_hash_table_unref(file->instructions);
    g_hash_table_unref(file->named_frames);
    g_array_unref(file->code_segments);
    go_program_destroy(file->go);
    dwarf_cfi_end(file->eh_frame);
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    if (file->kept_fd >= 0) {
        close(file->kept_fd);
        ++*file->spare_descriptors;
    }
    g_free((char *)file->identity.module);
    g_free((char *)file->identity.stand_in);
    g_free(file);
}

bool code_file_may_be_other(const struct code_file *file)
{
    return file->identity.build_id_bytes == 0 && module_differs(&file->identity, &file->status);
}

uint64_t code_file_address_of(const struct code_file *file, uint64_t offset, uint64_t size_bytes)
{
    for (guint i = 0; i < file->code_segments->len; i++) {
        const GElf_Phdr *const segment = &g_array_index(file->code_segments, GElf_Phdr, i);
        if (segment->p_offset < offset + size_bytes &&
            offset < segment->p_offset + segment->p_filesz)
            return offset - segment->p_offset + segment->p_vaddr;
    }
    return offset;
}

struct instruction *code_file_instruction(struct code_file *file, uint64_t address)
{
    struct instruction *instruction = g_hash_table_lookup(file->instructions, &address);
    if (instruction != NULL)
        return instruction;
    instruction = g_new(struct instruction, 1);
    *instruction = (struct instruction){
        .address = address, .file = file, .rule = frame_rule_create(file->eh_frame, address)};
    if (instruction->rule == NULL && file->dwarf != NULL)
        instruction->rule = frame_rule_create(dwarf_getcfi(file->dwarf), address);
    if (instruction->rule != NULL && go_function_at(file->go, address) == GO_STACK_BASE)
        instruction->rule->is_outermost = true;
    g_hash_table_insert(file->instructions, &instruction->address, instruction);
    return instruction;
}

struct instruction *code_file_named_frame(struct code_file *file, const ember_frame_info *frame)
{
    const size_t name_bytes = strlen(frame->name) + 1, file_bytes = strlen(frame->file) + 1;
    g_autofree char *key =
        g_strdup_printf("%" PRIu32 " %zu %s%s", frame->line, name_bytes, frame->name, frame->file);
    struct instruction *instruction = g_hash_table_lookup(file->named_frames, key);
    if (instruction != NULL || g_hash_table_size(file->named_frames) == MAX_NAMED_FRAMES)
        return instruction;
    ember_frame_info *const named = g_malloc(sizeof *named + name_bytes + file_bytes);
    char *const texts = (char *)(named + 1);
    *named = *frame;
    named->name = memcpy(texts, frame->name, name_bytes);
    named->file = memcpy(texts + name_bytes, frame->file, file_bytes);
    named->module = file->identity.module;
    instruction = g_new(struct instruction, 1);
    *instruction = (struct instruction){.file = file, .named = named};
    g_hash_table_insert(file->named_frames, g_steal_pointer(&key), instruction);
    return instruction;
}

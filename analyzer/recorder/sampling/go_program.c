#include "recorder/sampling/go_program.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

struct known_function {
    uint64_t start, size_bytes;
    enum go_function kind;
};

static const struct {
    const char *name;
    enum go_function kind;
} names[] = {
    {"runtime.goexit", GO_STACK_BASE},
    {"runtime.mstart", GO_STACK_BASE},
    {"runtime.rt0_go", GO_STACK_BASE},
    {"runtime.mcall", GO_STACK_BASE},
    {"runtime.systemstack", GO_STACK_BASE},
    {"runtime.morestack", GO_STACK_BASE},
    {"runtime.asmcgocall", GO_STACK_BASE},
    {"runtime.findRunnable", GO_IDLE},
    {"runtime.findrunnable", GO_IDLE},
    {"runtime.stopm", GO_IDLE},
    {"time.Sleep", GO_SLEEP},
    {"runtime.netpollblock", GO_SLEEP},
    {"runtime.chanrecv", GO_RECEIVE},
    {"runtime.selectgo", GO_RECEIVE},
    {"runtime.chansend", GO_SEND},
    {"sync.runtime_SemacquireMutex", GO_LOCK},
    {"sync.runtime_SemacquireRWMutex", GO_LOCK},
    {"sync.runtime_SemacquireRWMutexR", GO_LOCK},
    {"internal/sync.runtime_SemacquireMutex", GO_LOCK},
};

/* The symbol of a function in assembly has a suffix. */
static enum go_function kind_of(const char *symbol)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const size_t length = strlen(names[i].name);
        if (strncmp(symbol, names[i].name, length) == 0 &&
            (symbol[length] == '\0' || strcmp(symbol + length, ".abi0") == 0))
            return names[i].kind;
    }
    return GO_OTHER;
}

static void read_symbols(struct go_program *program, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) != NULL && gelf_getshdr(section, &header) != NULL;) {
        Elf_Data *const symbols = header.sh_type == SHT_SYMTAB ? elf_getdata(section, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 0; symbols != NULL && gelf_getsym(symbols, i, &symbol) != NULL; i++) {
            const char *const name = elf_strptr(elf, header.sh_link, symbol.st_name);
            const struct known_function function = {symbol.st_value, symbol.st_size,
                                                    name != NULL ? kind_of(name) : GO_OTHER};
            if (function.kind != GO_OTHER && program->functions->len < 2 * G_N_ELEMENTS(names))
                g_array_append_val(program->functions, function);
            if (g_strcmp0(name, "runtime.allgs") == 0)
                program->goroutines_address = symbol.st_value;
        }
    }
}

static bool find_child(Dwarf_Die *parent, int tag, const char *name, Dwarf_Die *child)
{
    for (int ended = dwarf_child(parent, child); ended == 0; ended = dwarf_siblingof(child, child))
        if (dwarf_tag(child) == tag && g_strcmp0(dwarf_diename(child), name) == 0)
            return true;
    return false;
}

static bool find_offset(Dwarf_Die *type, const char *name, uint64_t *offset)
{
    Dwarf_Die member;
    Dwarf_Attribute location;
    return find_child(type, DW_TAG_member, name, &member) &&
           dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &location), offset) == 0;
}

static bool read_layout(struct go_program *program, Dwarf *dwarf)
{
    Dwarf_Die unit, type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (g_strcmp0(dwarf_diename(&unit), "runtime") == 0 &&
            find_child(&unit, DW_TAG_structure_type, "runtime.g", &type))
            return find_offset(&type, "atomicstatus", &program->status_offset) &&
                   find_offset(&type, "sched", &program->saved_registers_offset);
    return false;
}

bool go_program_is(Elf *elf)
{
    size_t section_names = 0;
    elf_getshdrstrndx(elf, &section_names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) != NULL && gelf_getshdr(section, &header) != NULL;)
        if (g_strcmp0(elf_strptr(elf, section_names, header.sh_name), ".go.buildinfo") == 0)
            return true;
    return false;
}

struct go_program *go_program_create(Elf *elf, Dwarf *dwarf)
{
    struct go_program *const program = g_new0(struct go_program, 1);
    program->functions = g_array_new(false, false, sizeof(struct known_function));
    read_symbols(program, elf);
    if (dwarf == NULL || !read_layout(program, dwarf))
        program->goroutines_address = 0;
    return program;
}

void go_program_destroy(struct go_program *program)
{
    if (program == NULL)
        return;
    g_array_unref(program->functions);
    g_free(program);
}

enum go_function go_function_at(const struct go_program *program, uint64_t address)
{
    for (guint i = 0; program != NULL && i < program->functions->len; i++) {
        const struct known_function *const function =
            &g_array_index(program->functions, struct known_function, i);
        if (address - function->start < function->size_bytes)
            return function->kind;
    }
    return GO_OTHER;
}

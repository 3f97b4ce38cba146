#include "symbols/module.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/debug_file.h"
#include "symbols/symbol_table.h"

struct module {
    Dwfl *session;
    Dwfl_Module *handle;
    int fd; /* the session's */
    struct stat status;
    struct symbol_table *symbols; /* made when first needed */
};

static const char *path_to_read(const struct code_address *address)
{
    return address->stand_in != NULL ? address->stand_in : address->module;
}

struct module *module_open(const struct code_address *address, bool may_download)
{
    static const Dwfl_Callbacks downloading = {.find_debuginfo = debug_file_find_or_download};
    static const Dwfl_Callbacks local = {.find_debuginfo = debug_file_find_locally};

    const char *path = path_to_read(address);
    struct module module = {
        .fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1};
    if (module.fd < 0)
        return NULL;
    fstat(module.fd, &module.status);
    module.session = dwfl_begin(may_download ? &downloading : &local);
    module.handle =
        dwfl_report_elf(module.session, address->module, address->module, module.fd, 0, true);
    if (module.handle == NULL)
        close(module.fd);
    if (module.handle == NULL || dwfl_report_end(module.session, NULL, NULL) != 0 ||
        (address->build_id_bytes > 0 &&
         !debug_file_has_build_id(module.handle, address->build_id, address->build_id_bytes))) {
        dwfl_end(module.session);
        return NULL;
    }
    return g_memdup2(&module, sizeof module);
}

void module_close(struct module *module)
{
    if (module == NULL)
        return;
    symbol_table_destroy(module->symbols);
    dwfl_end(module->session);
    g_free(module);
}

static bool differs(const struct stat *a, const struct stat *b)
{
    return a->st_ino != b->st_ino || a->st_size != b->st_size || a->st_mtime != b->st_mtime ||
           a->st_mtim.tv_nsec != b->st_mtim.tv_nsec;
}

bool module_was_overwritten(const struct module *module)
{
    struct stat now;
    return fstat(module->fd, &now) == 0 && differs(&now, &module->status);
}

bool module_differs(const struct code_address *address, const struct stat *status)
{
    struct stat now;
    return stat(path_to_read(address), &now) == 0 && differs(&now, status);
}

bool module_was_replaced(const struct module *module, const struct code_address *address)
{
    return module_differs(address, &module->status);
}

char *module_name_at(struct module *module, uint64_t offset)
{
    if (module->symbols == NULL)
        module->symbols = symbol_table_create(module->handle);
    return symbol_table_name(module->symbols, offset);
}

/* .eh_frame_hdr as every linker writes it. Each start is relative to the header's own address. */
struct unwind_index {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t pointer;
    uint32_t count;
    struct {
        int32_t start, entry;
    } functions[];
};

static const struct unwind_index *find_unwind_index(Elf *elf, uint64_t *address)
{
    size_t file_bytes = 0;
    const char *file = elf_rawfile(elf, &file_bytes);
    GElf_Phdr segment;
    for (int i = 0; file != NULL && gelf_getphdr(elf, i, &segment) != NULL; i++) {
        if (segment.p_type != PT_GNU_EH_FRAME || segment.p_offset % sizeof(int32_t) != 0 ||
            segment.p_offset > file_bytes - sizeof(struct unwind_index))
            continue;
        const struct unwind_index *index = (const void *)(file + segment.p_offset);
        const size_t room = file_bytes - segment.p_offset - sizeof *index;
        *address = segment.p_vaddr;
        if (index->count_encoding == DW_EH_PE_udata4 &&
            index->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
            index->count <= room / sizeof index->functions[0])
            return index;
    }
    return NULL;
}

uint64_t module_function_start(struct module *module, uint64_t offset)
{
    GElf_Addr bias = 0;
    uint64_t base = 0;
    const struct unwind_index *index =
        find_unwind_index(dwfl_module_getelf(module->handle, &bias), &base);
    if (index == NULL)
        return offset;
    uint32_t after = 0;
    BINARY_SEARCH(after, index->count, index->functions[after].start <= (int64_t)(offset - base));
    return after > 0 ? base + (uint64_t)(int64_t)index->functions[after - 1].start : offset;
}

Dwarf_Frame *module_call_frame(struct module *module, uint64_t offset)
{
    Dwarf_Addr bias = 0;
    Dwarf_CFI *const rules = dwfl_module_eh_cfi(module->handle, &bias);
    Dwarf_Frame *frame = NULL;
    return rules != NULL && dwarf_cfi_addrframe(rules, offset - bias, &frame) == 0 ? frame : NULL;
}

Dwarf *module_dwarf(struct module *module, uint64_t *bias)
{
    return dwfl_module_getdwarf(module->handle, bias);
}

#include "symbols/local.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* DWARF's numbers for the two registers. */
#if defined(__aarch64__)
enum { STACK_POINTER = 31, FRAME_POINTER = 29 };
#else
enum { STACK_POINTER = 7, FRAME_POINTER = 6 };
#endif

enum { MAX_SCOPE_DEPTH = 256 };

struct search {
    struct frame_offset byte;
    bool has_base;
    int64_t from_base; /* how far the byte lies from the function's frame base */
    const char *name;
    bool is_ambiguous;
};

/* Works out how far the byte lies from the place that one operation names. */
static bool distance_from(const struct search *search, const Dwarf_Op *operation, int64_t *distance)
{
    const uint8_t atom = operation->atom;
    if (atom == DW_OP_fbreg) {
        *distance = search->from_base - (int64_t)operation->number;
        return search->has_base;
    }
    const bool is_numbered = atom == DW_OP_bregx;
    if (!is_numbered && (atom < DW_OP_breg0 || atom > DW_OP_breg31))
        return false;
    const uint64_t number = is_numbered ? operation->number : (uint64_t)(atom - DW_OP_breg0);
    *distance =
        number == STACK_POINTER ? search->byte.from_stack_pointer : search->byte.from_frame_pointer;
    *distance -= (int64_t)(is_numbered ? operation->number2 : operation->number);
    return number == STACK_POINTER || number == FRAME_POINTER;
}

static void find_base(struct search *search, struct module *module, Dwarf_Die *function,
                      uint64_t offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *base = NULL;
    size_t count = 0;
    if (dwarf_attr(function, DW_AT_frame_base, &attribute) == NULL ||
        dwarf_getlocation(&attribute, &base, &count) != 0 || count != 1)
        return;
    if (base->atom >= DW_OP_reg0 && base->atom <= DW_OP_reg31) {
        const Dwarf_Op at = {.atom = DW_OP_bregx, .number = (uint64_t)(base->atom - DW_OP_reg0)};
        search->has_base = distance_from(search, &at, &search->from_base);
    } else if (base->atom == DW_OP_call_frame_cfa) {
        Dwarf_Frame *const frame = module_call_frame(module, offset);
        search->has_base = frame != NULL && dwarf_frame_cfa(frame, &base, &count) == 0 &&
                           count == 1 && distance_from(search, base, &search->from_base);
        free(frame);
    }
}

static bool holds_byte(const struct search *search, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word size_bytes = 0;
    if (dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type) == NULL ||
        dwarf_aggregate_size(&type, &size_bytes) != 0 ||
        dwarf_attr(variable, DW_AT_location, &attribute) == NULL)
        return false;
    Dwarf_Addr base = 0, from = 0, to = 0;
    Dwarf_Op *place = NULL;
    size_t count = 0;
    int64_t distance = 0;
    for (ptrdiff_t at = 0;
         (at = dwarf_getlocations(&attribute, at, &base, &from, &to, &place, &count)) > 0;)
        if (count == 1 && distance_from(search, place, &distance) &&
            (uint64_t)distance < size_bytes)
            return true;
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_SCOPE_DEPTH
static void search_scope(struct search *search, Dwarf_Die *scope, uint32_t depth)
{
    Dwarf_Die die;
    for (int end = dwarf_child(scope, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        const char *const name = dwarf_diename(&die);
        if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) {
            if (depth < MAX_SCOPE_DEPTH)
                search_scope(search, &die, depth + 1);
        } else if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) && name != NULL &&
                   name[0] != '.' && holds_byte(search, &die)) {
            search->is_ambiguous |= search->name != NULL && strcmp(search->name, name) != 0;
            search->name = name;
        }
    }
}

const char *local_name(struct module *module, struct source *source, uint64_t offset,
                       struct frame_offset byte)
{
    uint64_t bias = 0;
    Dwarf_Die function;
    if (module_dwarf(module, &bias) == NULL ||
        !source_function_at(source, offset - bias, &function))
        return NULL;
    struct search search = {.byte = byte};
    find_base(&search, module, &function, offset);
    search_scope(&search, &function, 0);
    return search.is_ambiguous ? NULL : search.name;
}

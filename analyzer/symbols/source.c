#include "symbols/source.h"

#include <dwarf.h>
#include <string.h>

#include "base/array.h"
#include "symbols/demangle.h"
#include "symbols/package.h"

/* Far above any real nesting of scopes; it bounds the recursion on a damaged file. */
enum { MAX_SCOPE_DEPTH = 256 };

struct unit {
    Dwarf_Die lines; /* the unit as the module holds it */
    Dwarf_Die tree;  /* the same, or its split part in a .dwo or .dwp file */
    bool lacks_split_part;
    bool is_from_package;
    Dwarf_Addr base;   /* of range lists, which libdw does not know for a unit from a package */
    GArray *functions; /* of struct address_range, or NULL until needed */
    GArray *user_functions; /* of Dwarf_Die: the outermost functions that the programmer defined */
};

struct address_range {
    uint64_t from, to;
    Dwarf_Die die;
    struct unit *unit;
};

struct source {
    GStringChunk *strings;
    GPtrArray *units;
    GArray *unit_ranges;
    struct package *package; /* or NULL */
};

/* As dwarf_ranges(). */
static ptrdiff_t next_range(const struct unit *unit, Dwarf_Die *die, ptrdiff_t at, Dwarf_Addr *base,
                            struct address_range *range)
{
    at = dwarf_ranges(die, at, base, &range->from, &range->to);
    if (*base == 0 && dwarf_hasattr(die, DW_AT_ranges)) {
        range->from += unit->base;
        range->to += unit->base;
    }
    return at;
}

static bool holds_address(const struct unit *unit, Dwarf_Die *die, uint64_t address)
{
    Dwarf_Addr base = 0;
    struct address_range range = {0};
    for (ptrdiff_t at = 0; (at = next_range(unit, die, at, &base, &range)) > 0;)
        if (range.from <= address && address < range.to)
            return true;
    return false;
}

static void add_ranges(GArray *ranges, Dwarf_Die *die, struct unit *unit)
{
    Dwarf_Addr base = 0;
    struct address_range range = {.die = *die, .unit = unit};
    for (ptrdiff_t at = 0; (at = next_range(unit, die, at, &base, &range)) > 0;)
        /* The linker leaves what it discarded at address 0. */
        if (range.from != 0 && range.from < range.to)
            g_array_append_val(ranges, range);
}

static int by_start(const void *left, const void *right)
{
    const struct address_range *a = left;
    const struct address_range *b = right;
    return (a->from > b->from) - (a->from < b->from);
}

static struct address_range *find_range(GArray *ranges, uint64_t address)
{
    uint32_t after = 0;
    BINARY_SEARCH(after, ranges->len,
                  g_array_index(ranges, struct address_range, after).from <= address);
    struct address_range *range =
        after > 0 ? &g_array_index(ranges, struct address_range, after - 1) : NULL;
    return range != NULL && address < range->to ? range : NULL;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

/* Whether a compiler made the function from the body of an OpenMP construct. */
static bool is_outlined(Dwarf_Die *function)
{
    const char *name = text_attribute(function, DW_AT_name);
    if (name == NULL)
        name = text_attribute(function, DW_AT_linkage_name);
    return name != NULL && (strstr(name, "._omp_") != NULL || strstr(name, ".omp_") != NULL);
}

static bool is_lambda(Dwarf_Die *function)
{
    const char *name = text_attribute(function, DW_AT_name);
    return name != NULL && g_str_has_prefix(name, "operator()");
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_SCOPE_DEPTH
static void index_functions(struct unit *unit, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;
    if (depth > MAX_SCOPE_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration)) {
            add_ranges(unit->functions, &die, unit);
            if (!is_outlined(&die) && !is_lambda(&die) &&
                !dwarf_hasattr_integrate(&die, DW_AT_artificial))
                g_array_append_val(unit->user_functions, die);
        }
        if (tag != DW_TAG_inlined_subroutine)
            index_functions(unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static struct unit *find_unit(struct source *source, uint64_t address)
{
    const struct address_range *range = find_range(source->unit_ranges, address);
    if (range == NULL)
        return NULL;
    struct unit *unit = range->unit;
    if (unit->functions == NULL) {
        unit->functions = g_array_new(false, false, sizeof(struct address_range));
        unit->user_functions = g_array_new(false, false, sizeof(Dwarf_Die));
        unit->is_from_package = unit->lacks_split_part && source->package != NULL &&
                                package_find_unit(source->package, &unit->lines, &unit->tree);
        if (unit->is_from_package)
            dwarf_lowpc(&unit->lines, &unit->base);
        index_functions(unit, &unit->tree, 0);
        g_array_sort(unit->functions, by_start);
    }
    return unit;
}

static void free_unit(void *pointer)
{
    struct unit *unit = pointer;
    if (unit->functions != NULL) {
        g_array_unref(unit->functions);
        g_array_unref(unit->user_functions);
    }
    g_free(unit);
}

struct source *source_create(Dwarf *dwarf, const char *path, GStringChunk *strings)
{
    struct source *source = g_new(struct source, 1);
    *source = (struct source){strings, g_ptr_array_new_with_free_func(free_unit),
                              g_array_new(false, false, sizeof(struct address_range)), NULL};
    bool needs_package = false;
    uint8_t type = 0;
    Dwarf_Die die;
    Dwarf_Die split;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        struct unit *unit = g_new0(struct unit, 1);
        unit->lines = die;
        unit->tree = type == DW_UT_skeleton && split.addr != NULL ? split : die;
        needs_package |= unit->lacks_split_part = type == DW_UT_skeleton && split.addr == NULL;
        g_ptr_array_add(source->units, unit);
        add_ranges(source->unit_ranges, &die, unit);
    }
    g_array_sort(source->unit_ranges, by_start);
    g_autofree char *package_path = g_strconcat(path, ".dwp", NULL);
    if (needs_package)
        source->package = package_open(package_path, dwarf);
    return source;
}

void source_destroy(struct source *source)
{
    if (source == NULL)
        return;
    g_ptr_array_unref(source->units);
    g_array_unref(source->unit_ranges);
    package_close(source->package);
    g_free(source);
}

/* A source file's path, absolute and without "..", unless the build hid its folder. */
static const char *full_path(struct source *source, struct unit *unit, const char *file)
{
    if (file == NULL)
        return "";
    const char *folder = text_attribute(&unit->lines, DW_AT_comp_dir);
    if (folder == NULL || !g_path_is_absolute(folder))
        folder = g_path_is_absolute(file) ? "/" : NULL;
    g_autofree char *path = folder != NULL ? g_canonicalize_filename(file, folder) : g_strdup(file);
    return g_string_chunk_insert_const(source->strings, path);
}

/* dwarf_decl_file() takes file 0 for none, although DWARF 5 counts from there. */
static const char *file_attribute(struct source *source, struct unit *unit, Dwarf_Die *die,
                                  unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Die owner;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        dwarf_cu_die(attribute.cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL) == NULL ||
        dwarf_getsrcfiles(unit->is_from_package ? &unit->lines : &owner, &files, NULL) != 0)
        return "";
    return full_path(source, unit, dwarf_filesrc(files, index, NULL, NULL));
}

/* DWARF does not say what a function was outlined from. This takes the last function of the same
 * file that starts above the place. */
static Dwarf_Die *function_above(struct source *source, struct unit *unit, ember_site_info place)
{
    Dwarf_Die *best = NULL;
    Dwarf_Word best_line = 0;
    for (guint i = 0; i < unit->user_functions->len; i++) {
        Dwarf_Die *function = &g_array_index(unit->user_functions, Dwarf_Die, i);
        const Dwarf_Word line = number_attribute(function, DW_AT_decl_line);
        if (line > best_line && line <= place.line &&
            strcmp(file_attribute(source, unit, function, DW_AT_decl_file), place.file) == 0) {
            best = function;
            best_line = line;
        }
    }
    return best;
}

static const char *function_name(struct source *source, struct unit *unit, Dwarf_Die *function,
                                 ember_site_info place)
{
    const char *symbol = text_attribute(function, DW_AT_linkage_name);
    if (is_outlined(function) || (is_lambda(function) && symbol == NULL)) {
        function = function_above(source, unit, place);
        if (function == NULL)
            return "";
        symbol = text_attribute(function, DW_AT_linkage_name);
    }
    g_autofree char *demangled = symbol != NULL ? demangle(symbol) : NULL;
    const char *name = demangled != NULL ? demangled : text_attribute(function, DW_AT_name);
    return name != NULL ? g_string_chunk_insert_const(source->strings, name) : "";
}

static ember_site_info place_of_row(struct source *source, struct unit *unit, Dwarf_Line *row)
{
    int line = 0;
    dwarf_lineno(row, &line);
    return (ember_site_info){"", full_path(source, unit, dwarf_linesrc(row, NULL, NULL)),
                             (uint32_t)MAX(line, 0)};
}

/* Moves `scope` to its child that holds the address, if there is one. */
static bool enter_scope(const struct unit *unit, Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
        if (holds_address(unit, &child, address)) {
            *scope = child;
            return true;
        }
    }
    return false;
}

/* GCC can split a function and inline the part back. That looks like a call of itself on its first
 * line. */
static bool is_own_part(Dwarf_Die *inlined, Dwarf_Die *outer)
{
    return number_attribute(inlined, DW_AT_call_line) == number_attribute(outer, DW_AT_decl_line) &&
           text_attribute(inlined, DW_AT_name) == text_attribute(outer, DW_AT_name);
}

void source_of_instruction(struct source *source, uint64_t address, GArray *sites)
{
    struct unit *unit = find_unit(source, address);
    Dwarf_Line *row = unit != NULL ? dwarf_getsrc_die(&unit->lines, address) : NULL;
    if (row == NULL)
        return;
    ember_site_info place = place_of_row(source, unit, row);
    const struct address_range *outermost = find_range(unit->functions, address);
    if (outermost == NULL) {
        g_array_append_val(sites, place);
        return;
    }

    Dwarf_Die functions[MAX_SCOPE_DEPTH] = {outermost->die};
    unsigned count = 1;
    Dwarf_Die scope = outermost->die;
    for (unsigned depth = 1; depth < MAX_SCOPE_DEPTH && enter_scope(unit, &scope, address); depth++)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine &&
            !is_own_part(&scope, &functions[count - 1]))
            functions[count++] = scope;

    while (count > 0) {
        Dwarf_Die *function = &functions[--count];
        place.name = function_name(source, unit, function, place);
        g_array_append_val(sites, place);
        place.file = file_attribute(source, unit, function, DW_AT_call_file);
        place.line = (uint32_t)number_attribute(function, DW_AT_call_line);
    }
}

/* Several rows can share an address. libdw finds the last, which is already in the body. */
static Dwarf_Line *first_row_at(struct unit *unit, uint64_t address)
{
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    if (dwarf_getsrclines(&unit->lines, &rows, &count) != 0)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr at = 0;
        bool is_end = false;
        if (dwarf_lineaddr(row, &at) == 0 && at == address &&
            dwarf_lineendsequence(row, &is_end) == 0 && !is_end)
            return row;
    }
    return dwarf_getsrc_die(&unit->lines, address);
}

bool source_function_at(struct source *source, uint64_t address, Dwarf_Die *function)
{
    const struct unit *unit = find_unit(source, address);
    const struct address_range *range = unit != NULL ? find_range(unit->functions, address) : NULL;
    if (range != NULL)
        *function = range->die;
    return range != NULL;
}

bool source_of_entry(struct source *source, uint64_t address, ember_site_info *site)
{
    struct unit *unit = find_unit(source, address);
    Dwarf_Line *row = unit != NULL ? first_row_at(unit, address) : NULL;
    if (row == NULL)
        return false;
    *site = place_of_row(source, unit, row);
    struct address_range *function = find_range(unit->functions, address);
    if (function == NULL)
        return true;
    /* Clang declares an outlined function at its pragma, and without a prologue has no row there.
     */
    const Dwarf_Word declared = number_attribute(&function->die, DW_AT_decl_line);
    if (declared != 0 && is_outlined(&function->die)) {
        site->file = file_attribute(source, unit, &function->die, DW_AT_decl_file);
        site->line = (uint32_t)declared;
    }
    site->name = function_name(source, unit, &function->die, *site);
    return true;
}

#include "import/text/parse.h"

#include <inttypes.h>
#include <string.h>

#include "import/text/print.h"
#include "import/text/quoted.h"

/* The keys of a site and of a stack. They follow the event's own fields in `seen`. */
enum key {
    KEY_NAME = EMBER_MAX_FIELDS,
    KEY_FILE,
    KEY_LINE,
    KEY_UNWIND,
    KEY_FRAME, /* starts a frame, which the keys below describe */
    KEY_FRAME_FILE,
    KEY_FRAME_LINE,
    KEY_FRAME_MODULE,
    KEY_FRAME_INLINED,
    KEY_FRAME_SYSTEM,
    KEY_NONE,
};

static const char *const key_names[] = {"name", "file", "line",   "unwind",  "frame",
                                        "file", "line", "module", "inlined", "system"};

struct parse {
    char *at;
    const ember_event_spec *spec;
    ember_value values[EMBER_MAX_FIELDS];
    ember_site_info site;
    int32_t site_field, stack_field; /* or -1 */
    ember_frame_info *frames;        /* innermost first, with room for EMBER_MAX_STACK_DEPTH */
    uint32_t frame_count;
    enum ember_unwind unwind;
    uint64_t seen;
};

static const struct {
    const char *set, *text;
    uint64_t value;
} constants[] = {
#define EMBER_CONSTANT(set, value, name, text) {#set, text, value},
#include "events.def"
};

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* False at the end of the line, or at a comment. */
static bool skip_blanks(struct parse *parse)
{
    while (is_blank(*parse->at))
        parse->at++;
    return *parse->at != '\0' && *parse->at != '#';
}

static char *take_word(struct parse *parse)
{
    skip_blanks(parse);
    char *word = parse->at;
    parse->at += strcspn(word, " \t");
    if (*parse->at != '\0')
        *parse->at++ = '\0';
    return word;
}

static bool same_word(const char *typed, const char *lower_case)
{
    return (typed[0] | 0x20) == lower_case[0] &&
           (strcmp(typed, lower_case) == 0 || g_ascii_strcasecmp(typed, lower_case) == 0);
}

uint32_t text_event_type(const char *name)
{
    static const struct {
        const char *name;
        size_t length;
    } events[EMBER_EV_LIMIT] = {
#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    [number] = {text, sizeof(text) - 1},
#include "events.def"
    };
    const size_t length = strlen(name);
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++)
        if (length != 0 && events[type].length == length && same_word(name, events[type].name))
            return type;
    return 0;
}

static bool parse_number(const char *word, uint64_t max, const char *what, uint64_t *value,
                         GError **error)
{
    const bool hex = word[0] == '0' && (word[1] == 'x' || word[1] == 'X');
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(hex ? word + 2 : word, hex ? 16 : 10, 0, max, &number, NULL))
        return error_set(error, ERROR_FAILED,
                         "%s must be a whole number from 0 to %" PRIu64 ", not '%.40s'", what, max,
                         word);
    *value = number;
    return true;
}

static bool parse_constant(const char *word, const ember_field_spec *field, uint64_t *value,
                           GError **error)
{
    if (g_ascii_isdigit(word[0]))
        return parse_number(word, UINT64_MAX, field->name, value, error);
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++) {
        if (same_word(word, constants[i].text) && strcmp(constants[i].set, field->set) == 0) {
            *value = constants[i].value;
            return true;
        }
    }
    g_autoptr(GString) choices = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
        if (strcmp(constants[i].set, field->set) == 0)
            g_string_append_printf(choices, ", %s", constants[i].text);
    return error_set(error, ERROR_FAILED, "%s cannot be '%.40s'; it is one of %s", field->name,
                     word, choices->str + 2);
}

static bool parse_text(const char *word, size_t max_bytes, const char *what, const char **text,
                       GError **error)
{
    *text = word;
    return strlen(word) <= max_bytes ||
           error_set(error, ERROR_FAILED, "%s is over the limit of %zu bytes", what, max_bytes);
}

static bool parse_value(const char *word, const ember_field_spec *field, ember_value *value,
                        GError **error)
{
    gint64 number = 0;
    switch (field->kind) {
    case EMBER_KIND_TEXT:
        return parse_text(word, EMBER_MAX_TEXT_BYTES, field->name, &value->text, error);
    case EMBER_KIND_CONSTANT:
        return parse_constant(word, field, &value->u, error);
    case EMBER_KIND_ORDINAL:
        return parse_number(word, UINT64_MAX - 1, field->name, &value->u, error) && ++value->u;
    case EMBER_KIND_SIGNED:
        if (!g_ascii_string_to_signed(word, 10, INT64_MIN, INT64_MAX, &number, NULL))
            return error_set(error, ERROR_FAILED,
                             "%s must be a whole number of 64 bits, not '%.40s'", field->name,
                             word);
        value->i = number;
        return true;
    default:
        return parse_number(word, UINT64_MAX, field->name, &value->u, error);
    }
}

static uint32_t find_key_among(const char *key, enum key first, enum key last)
{
    for (uint32_t index = first; index <= last; index++)
        if (same_word(key, key_names[index - KEY_NAME]))
            return index;
    return KEY_NONE;
}

/* After a `frame`, `file` and `line` are that frame's, and no longer the site's. */
static uint32_t find_key(const struct parse *parse, const char *key)
{
    for (int32_t i = 0; i < (int32_t)parse->spec->field_count; i++)
        if (i != parse->site_field && i != parse->stack_field &&
            same_word(key, parse->spec->fields[i].name))
            return (uint32_t)i;
    const uint32_t index =
        parse->stack_field < 0
            ? KEY_NONE
            : find_key_among(key, KEY_UNWIND,
                             parse->frame_count > 0 ? KEY_FRAME_SYSTEM : KEY_FRAME);
    return index != KEY_NONE || parse->site_field < 0 ? index
                                                      : find_key_among(key, KEY_NAME, KEY_LINE);
}

static bool refuse_key(const struct parse *parse, const char *key, GError **error)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    for (int32_t i = 0; i < (int32_t)parse->spec->field_count; i++)
        g_string_append_printf(keys, ", %s",
                               i == parse->site_field ? "name, file, line"
                               : i == parse->stack_field
                                   ? "frame (then its file, line, module, inlined, system), unwind"
                                   : parse->spec->fields[i].name);
    return error_set(error, ERROR_FAILED, "%s has no field '%.40s'; it has %s", parse->spec->name,
                     key, keys->len > 0 ? keys->str + 2 : "none");
}

static bool parse_line_number(const char *word, uint32_t *line, GError **error)
{
    uint64_t number = 0;
    const bool ok = parse_number(word, UINT32_MAX, "line", &number, error);
    *line = (uint32_t)number;
    return ok;
}

static bool parse_flag(const char *word, const char *key, bool *flag, GError **error)
{
    uint64_t value = 0;
    const bool ok =
        parse_constant(word, &(ember_field_spec){.name = key, .set = "FLAG"}, &value, error);
    *flag = value != 0;
    return ok;
}

static bool parse_unwind(const char *word, enum ember_unwind *unwind, GError **error)
{
    for (*unwind = EMBER_UNWIND_WHOLE; *unwind <= EMBER_UNWIND_CUT; ++*unwind)
        if (same_word(word, text_unwind_name(*unwind)))
            return true;
    return error_set(error, ERROR_FAILED,
                     "unwind cannot be '%.40s'; it is one of whole, broken, cut", word);
}

static bool begin_frame(struct parse *parse, const char *name, GError **error)
{
    if (parse->frame_count == EMBER_MAX_STACK_DEPTH)
        return error_set(error, ERROR_FAILED, "the stack is over the limit of %d frames",
                         EMBER_MAX_STACK_DEPTH);
    parse->seen &= (UINT64_C(1) << KEY_FRAME) - 1;
    ember_frame_info *frame = &parse->frames[parse->frame_count++];
    *frame = (ember_frame_info){.file = "", .module = ""};
    return parse_text(name, EMBER_MAX_NAME_BYTES, "frame", &frame->name, error);
}

static bool parse_frame_key(ember_frame_info *frame, uint32_t index, const char *word,
                            GError **error)
{
    const char *const key = key_names[index - KEY_NAME];
    if (index == KEY_FRAME_LINE)
        return parse_line_number(word, &frame->line, error);
    if (index == KEY_FRAME_FILE || index == KEY_FRAME_MODULE)
        return parse_text(word, EMBER_MAX_NAME_BYTES, key,
                          index == KEY_FRAME_FILE ? &frame->file : &frame->module, error);
    return parse_flag(word, key, index == KEY_FRAME_INLINED ? &frame->inlined : &frame->system,
                      error);
}

static bool parse_key(struct parse *parse, uint32_t index, const char *word, GError **error)
{
    if (index < KEY_NAME)
        return parse_value(word, &parse->spec->fields[index], &parse->values[index], error);
    switch (index) {
    case KEY_NAME:
        return parse_text(word, EMBER_MAX_NAME_BYTES, "name", &parse->site.name, error);
    case KEY_FILE:
        return parse_text(word, EMBER_MAX_NAME_BYTES, "file", &parse->site.file, error);
    case KEY_LINE:
        return parse_line_number(word, &parse->site.line, error);
    case KEY_UNWIND:
        return parse_unwind(word, &parse->unwind, error);
    case KEY_FRAME:
        return begin_frame(parse, word, error);
    default:
        return parse_frame_key(&parse->frames[parse->frame_count - 1], index, word, error);
    }
}

static bool parse_field(struct parse *parse, GError **error)
{
    char *key = parse->at;
    char *key_end = parse->at += strcspn(key, "= \t");
    const bool has_sign = skip_blanks(parse) && *parse->at == '=';
    *key_end = '\0';
    if (!has_sign)
        return error_set(error, ERROR_FAILED, "expected field=value, not '%.40s'", key);
    const uint32_t index = find_key(parse, key);
    if (index == KEY_NONE)
        return refuse_key(parse, key, error);
    if ((parse->seen >> index & 1) != 0)
        return error_set(error, ERROR_FAILED, "%s is given twice", key);
    parse->seen |= UINT64_C(1) << index;

    parse->at++;
    if (!skip_blanks(parse))
        return error_set(error, ERROR_FAILED, "%s has no value", key);
    char *word = parse->at;
    if (*word == '"') {
        if (!quoted_decode(&parse->at, error))
            return false;
    } else if (strpbrk(take_word(parse), "=\"'") != NULL) {
        return error_set(error, ERROR_FAILED, "put the value of %s in double quotes", key);
    }
    return parse_key(parse, index, word, error);
}

static bool parse_fields(struct parse *parse, struct builder *builder, GError **error)
{
    const ember_event_spec *spec = parse->spec;
    for (uint32_t i = 0; i < spec->field_count; i++) {
        const enum ember_kind kind = spec->fields[i].kind;
        parse->values[i] = kind == EMBER_KIND_TEXT ? (ember_value){.text = ""} : (ember_value){0};
        parse->site_field = kind == EMBER_KIND_SITE ? (int32_t)i : parse->site_field;
        parse->stack_field = kind == EMBER_KIND_STACK ? (int32_t)i : parse->stack_field;
    }
    while (skip_blanks(parse))
        if (!parse_field(parse, error))
            return false;
    for (uint32_t i = 0; i < spec->field_count; i++) {
        const bool is_site = (int32_t)i == parse->site_field;
        if (!spec->fields[i].optional && (parse->seen >> (is_site ? KEY_NAME : i) & 1) == 0)
            return error_set(error, ERROR_FAILED, "%s needs the field %s", spec->name,
                             is_site ? "name" : spec->fields[i].name);
        if (is_site)
            parse->values[i].u =
                builder_site(builder, parse->site.name, parse->site.file, parse->site.line);
    }
    if (parse->frame_count > 0 || parse->unwind != EMBER_UNWIND_WHOLE)
        parse->values[parse->stack_field].u =
            builder_stack(builder, parse->frames, parse->frame_count, parse->unwind);
    return true;
}

static bool parse_thread(char *word, uint64_t *process, uint64_t *thread, GError **error)
{
    char *slash = strchr(word, '/');
    if (slash != NULL) {
        *slash = '\0';
        if (!parse_number(word, EMBER_PROCESS_ZERO - 1, "the process", process, error))
            return false;
        word = slash + 1;
    }
    return strcmp(word, "-") == 0 ||
           parse_number(word, EMBER_NO_THREAD - 1, "the thread", thread, error);
}

bool text_parse_line(char *line, struct builder *builder, GError **error)
{
    ember_frame_info frames[EMBER_MAX_STACK_DEPTH];
    struct parse parse = {
        .at = line, .site = {"", "", 0}, .site_field = -1, .stack_field = -1, .frames = frames};
    const char *time_word = take_word(&parse);
    char *thread_word = take_word(&parse);
    const char *name = take_word(&parse);
    if (name[0] == '\0')
        return error_set(error, ERROR_FAILED, "expected NANOSECONDS THREAD EVENT field=value...");
    uint64_t time_ns = 0, process = 1, thread = EMBER_NO_THREAD;
    if (!parse_number(time_word, INT64_MAX, "the time", &time_ns, error) ||
        !parse_thread(thread_word, &process, &thread, error))
        return false;

    const uint32_t type = text_event_type(name);
    parse.spec = ember_event_describe(type);
    if (parse.spec == NULL)
        return error_set(error, ERROR_FAILED, "there is no event '%.40s'", name);
    if (!parse_fields(&parse, builder, error))
        return false;
    builder_add(builder_thread(builder, (uint32_t)process, (uint32_t)thread),
                &(ember_event){(int64_t)time_ns, parse.values, type});
    return true;
}

#include <emberline/events.h>

#include <stddef.h>
#include <string.h>

enum { NEED_REQUIRED, NEED_OPTIONAL };

/* Each list ends with an empty row, as C has no empty arrays. */
#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    static const ember_field_spec fields_of_##name[] = {fields{0}};
#define EMBER_FIELD(name, text, kind, need, set)                                                   \
    {text, #set, EMBER_KIND_##kind, NEED_##need == NEED_OPTIONAL},
#include "events.def"

#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    _Static_assert((number) < EMBER_EV_LIMIT, text " must come before the rows above its number"); \
    _Static_assert((number) < EMBER_TYPE_LIMIT && (number) != 62 && (number) != 63 &&              \
                       (number) != 200,                                                            \
                   text " cannot have this number");
#include "events.def"

static const ember_event_spec events[EMBER_EV_LIMIT] = {
#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    [number] = {text, meaning, fields_of_##name, EMBER_FIELDS_##name, EMBER_CLASS_##class_},
#include "events.def"
};

static const struct {
    const char *set, *text;
    uint64_t value;
} constants[] = {
#define EMBER_CONSTANT(set, value, name, text) {#set, text, value},
#include "events.def"
};

const ember_event_spec *ember_event_describe(uint32_t type)
{
    return type < EMBER_EV_LIMIT && events[type].name != NULL ? &events[type] : NULL;
}

const char *ember_constant_name(const char *set, uint64_t value)
{
    for (size_t i = 0; i < sizeof constants / sizeof constants[0]; i++)
        if (constants[i].value == value && strcmp(constants[i].set, set) == 0)
            return constants[i].text;
    return NULL;
}

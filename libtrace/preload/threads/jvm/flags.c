#include "preload/threads/jvm/flags.h"

#include <dlfcn.h>
#include <string.h>

enum { OLDEST_VERSION = 17, NEWEST_VERSION = 25, ORIGIN_MASK = 15 };

/* VMStructEntry and JVMFlag, as those releases have them. */
struct entry {
    const char *type, *name, *declared_type;
    int32_t is_static;
    uint64_t offset;
    const void *address;
};

struct flag {
    void *value;
    const char *name;
    uint32_t bits, type;
};

static const struct entry *find_field(const struct entry *entry, const char *name)
{
    for (; entry->type != NULL; entry++)
        if (strcmp(entry->type, "JVMFlag") == 0 && strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

static bool has_field_at(const struct entry *table, const char *name, size_t offset)
{
    const struct entry *const entry = find_field(table, name);
    return entry != NULL && entry->offset == offset;
}

static bool is_known_release(jvmti_env *jvmti)
{
    int32_t number = 0;
    JVMTI_GET_VERSION_NUMBER(jvmti)(jvmti, &number);
    const uint32_t major = (uint32_t)number >> 16 & 0xfff;
    return major >= OLDEST_VERSION && major <= NEWEST_VERSION;
}

void jvm_flag_turn_on(jvmti_env *jvmti, const char *name)
{
    const struct entry *const *const table =
        is_known_release(jvmti) ? dlsym(RTLD_DEFAULT, "gHotSpotVMStructs") : NULL;
    if (table == NULL)
        return;
    const struct entry *const array = find_field(*table, "flags");
    const struct entry *const count = find_field(*table, "numFlags");
    if (array == NULL || count == NULL ||
        !has_field_at(*table, "_addr", offsetof(struct flag, value)) ||
        !has_field_at(*table, "_name", offsetof(struct flag, name)) ||
        !has_field_at(*table, "_flags", offsetof(struct flag, bits)))
        return;
    const struct flag *const flags = *(const struct flag *const *)array->address;
    for (size_t i = 0; i < *(const size_t *)count->address; i++)
        if (flags[i].name != NULL && strcmp(flags[i].name, name) == 0 &&
            (flags[i].bits & ORIGIN_MASK) == 0)
            *(bool *)flags[i].value = true;
}

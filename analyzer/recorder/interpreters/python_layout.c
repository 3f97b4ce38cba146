#include "recorder/interpreters/python_layout.h"

#include <glib.h>

#include "recorder/sampling/memory.h"

enum { OLDEST_MINOR = 11, FIRST_PUBLISHED_MINOR = 13, NEWEST_MINOR = 14 };

/* _Py_DebugOffsets starts with a cookie, the version and a flag. */
enum { WORD_VERSION = 1, WORD_FREE_THREADED = 2, PUBLISHED_WORDS = 96 };

/* For 3.11 and 3.12, the field's offset. For 3.13 and 3.14, the word of _Py_DebugOffsets that holds
 * the offset: that structure itself changes from one minor version to the next. */
static const uint8_t places[PY_FIELD_COUNT][NEWEST_MINOR - OLDEST_MINOR + 1] = {
    [PY_RUNTIME_INTERPRETERS] = {40, 40, 5, 5},  [PY_INTERPRETER_NEXT] = {0, 0, 8, 8},
    [PY_INTERPRETER_THREADS] = {16, 72, 9, 9},   [PY_THREAD_NEXT] = {8, 8, 21, 24},
    [PY_THREAD_NATIVE_ID] = {160, 144, 25, 28},  [PY_THREAD_FRAME] = {56, 56, 23, 26},
    [PY_FRAME_PREVIOUS] = {48, 8, 29, 32},       [PY_FRAME_CODE] = {32, 0, 30, 33},
    [PY_FRAME_INSTRUCTION] = {56, 56, 31, 34},   [PY_FRAME_OWNER] = {69, 70, 33, 36},
    [PY_CODE_FILE] = {112, 112, 35, 40},         [PY_CODE_NAME] = {128, 128, 37, 42},
    [PY_CODE_LINES] = {136, 136, 38, 43},        [PY_CODE_FIRST_LINE] = {72, 68, 39, 44},
    [PY_CODE_INSTRUCTIONS] = {184, 192, 43, 48}, [PY_OBJECT_TYPE] = {8, 8, 45, 51},
    [PY_OBJECT_SIZE] = {16, 16, 65, 75},         [PY_BYTES_DATA] = {32, 32, 66, 76},
    [PY_STRING_STATE] = {32, 32, 68, 78},        [PY_STRING_LENGTH] = {16, 16, 69, 79},
    [PY_STRING_ASCII_DATA] = {48, 40, 70, 80},
};

static bool look_up_published(struct python_layout *layout, uint64_t version, uint32_t tid,
                              uint64_t runtime)
{
    uint64_t words[PUBLISHED_WORDS];
    if (!memory_read(tid, runtime, words, sizeof words) ||
        memcmp(words, "xdebugpy", sizeof words[0]) != 0 || words[WORD_VERSION] != version)
        return false;
    layout->is_free_threaded = words[WORD_FREE_THREADED] != 0;
    for (enum python_field field = 0; field < PY_FIELD_COUNT; field++) {
        const uint64_t offset = words[layout->offset[field]];
        /* The runtime and the interpreter are large, and are read a word at a time. */
        if (offset >
            (field <= PY_INTERPRETER_THREADS ? UINT16_MAX : PYTHON_OBJECT_BYTES - sizeof(uint64_t)))
            return false;
        layout->offset[field] = (uint16_t)offset;
    }
    return true;
}

bool python_layout_find(struct python_layout *layout, uint64_t version, uint32_t tid,
                        uint64_t runtime)
{
    enum { RELEASE_CANDIDATE = 0xc }; /* until then, structures still change */
    const uint32_t minor = version >> 16 & 0xff;
    if (version >> 24 != 3 || minor < OLDEST_MINOR || minor > NEWEST_MINOR ||
        (version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return false;
    *layout = (struct python_layout){.minor = minor};
    for (enum python_field field = 0; field < PY_FIELD_COUNT; field++)
        layout->offset[field] = places[field][minor - OLDEST_MINOR];
    return minor < FIRST_PUBLISHED_MINOR || look_up_published(layout, version, tid, runtime);
}

bool python_read_object(const struct python_layout *layout, uint32_t tid, uint64_t address,
                        enum python_field first, enum python_field last,
                        uint8_t bytes[PYTHON_OBJECT_BYTES])
{
    size_t last_offset = 0;
    for (enum python_field field = first; field <= last; field++)
        last_offset = MAX(last_offset, layout->offset[field]);
    /* A small field can be an object's last, and the page after it need not be mapped. */
    const size_t size_bytes = last_offset / sizeof(uint64_t) * sizeof(uint64_t) + sizeof(uint64_t);
    memset(bytes + last_offset, 0, sizeof(uint64_t));
    return memory_read(tid, address, bytes, size_bytes);
}

/* Where one version of CPython keeps the fields that a stack is read from. From 3.13 the
 * interpreter publishes them at the start of _PyRuntime; for 3.11 and 3.12 they are listed here. */
#ifndef ANALYZER_RECORDER_INTERPRETERS_PYTHON_LAYOUT_H
#define ANALYZER_RECORDER_INTERPRETERS_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum python_field {
    PY_RUNTIME_INTERPRETERS,
    PY_INTERPRETER_NEXT,
    PY_INTERPRETER_THREADS,
    PY_THREAD_NEXT,
    PY_THREAD_NATIVE_ID,
    PY_THREAD_FRAME, /* before 3.13 it points at a _PyCFrame, which points at the frame */
    PY_FRAME_PREVIOUS,
    PY_FRAME_CODE,
    PY_FRAME_INSTRUCTION,
    PY_FRAME_OWNER,
    PY_CODE_FILE,
    PY_CODE_NAME,
    PY_CODE_LINES,
    PY_CODE_FIRST_LINE,
    PY_CODE_INSTRUCTIONS,
    PY_OBJECT_TYPE,
    PY_OBJECT_SIZE,
    PY_BYTES_DATA,
    PY_STRING_STATE,
    PY_STRING_LENGTH,
    PY_STRING_ASCII_DATA,
    PY_FIELD_COUNT,
};

/* A word at any field's offset lies within this many bytes. */
enum { PYTHON_OBJECT_BYTES = 512 };

struct python_layout {
    uint32_t minor; /* as in 3.11 */
    bool is_free_threaded;
    uint16_t offset[PY_FIELD_COUNT];
};

/* `version` is the value of Py_Version, and `runtime` the address of _PyRuntime in the process of
 * thread `tid`. Returns false for a version that is not known, or offsets that make no sense. */
bool python_layout_find(struct python_layout *layout, uint64_t version, uint32_t tid,
                        uint64_t runtime);

/* A field of an object that has been copied to `bytes`. */
static inline uint64_t python_field(const struct python_layout *layout, const uint8_t *bytes,
                                    enum python_field field)
{
    uint64_t word = 0;
    memcpy(&word, bytes + layout->offset[field], sizeof word);
    return word;
}

/* Copies an object up to the end of the last of its fields from `first` to `last`. */
bool python_read_object(const struct python_layout *layout, uint32_t tid, uint64_t address,
                        enum python_field first, enum python_field last,
                        uint8_t bytes[PYTHON_OBJECT_BYTES]);

#endif

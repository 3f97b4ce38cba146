/* Streams. The C library's own reads and writes pass no wrapper, so its bulk calls are probed when
 * the stream's buffer cannot serve them. */
#include <features.h>
#undef __USE_EXTERN_INLINES /* or the header defines getline() itself */
#include <stdio.h>

#include "preload/threads/probe.h"

#undef fread_unlocked
#undef fwrite_unlocked

/* What _FORTIFY_SOURCE calls instead. */
size_t __fread_chk(void *to, size_t room, size_t size, size_t count, FILE *stream);
size_t __fread_unlocked_chk(void *to, size_t room, size_t size, size_t count, FILE *stream);
char *__fgets_chk(char *to, size_t room, int size, FILE *stream);

/* These are the fields that getc_unlocked() and putc_unlocked() compile to. They are read without
 * the stream's lock: a stale answer costs a probe, or misses a wait. A call with nothing to
 * transfer returns before it touches the stream, which may then be NULL. */
static bool must_read(const FILE *stream, size_t bytes)
{
    return bytes != 0 && (uintptr_t)stream->_IO_read_end - (uintptr_t)stream->_IO_read_ptr < bytes;
}

static bool must_write(const FILE *stream, size_t bytes)
{
    return bytes != 0 &&
           (uintptr_t)stream->_IO_write_ptr + bytes > (uintptr_t)stream->_IO_write_end;
}

#define WRAP_READ(type, name, parameters, arguments, bytes)                                        \
    WRAP_PROBED(type, name, parameters, arguments, must_read(stream, bytes), stream->_fileno, true)
#define WRAP_FREAD(name)                                                                           \
    WRAP_READ(size_t, name, (void *to, size_t size, size_t count, FILE *stream),                   \
              (to, size, count, stream), size *count)                                              \
    WRAP_READ(size_t, __##name##_chk,                                                              \
              (void *to, size_t room, size_t size, size_t count, FILE *stream),                    \
              (to, room, size, count, stream), size *count)
#define WRAP_FWRITE(name)                                                                          \
    WRAP_PROBED(size_t, name, (const void *from, size_t size, size_t count, FILE *stream),         \
                (from, size, count, stream), must_write(stream, size *count), stream->_fileno,     \
                false)
#define WRAP_GETDELIM(name)                                                                        \
    WRAP_READ(ssize_t, name, (char **to, size_t *size, int end, FILE *stream),                     \
              (to, size, end, stream), to != NULL && size != NULL)
#define WRAP_FFLUSH(name)                                                                          \
    WRAP_PROBED(int, name, (FILE * stream), (stream), true, stream ? stream->_fileno : -1, false)

/* clang-format off */
WRAP_FREAD(fread)
WRAP_FREAD(fread_unlocked)
WRAP_FWRITE(fwrite)
WRAP_FWRITE(fwrite_unlocked)
WRAP_FFLUSH(fflush)
WRAP_FFLUSH(fflush_unlocked)
WRAP_GETDELIM(getdelim)
WRAP_GETDELIM(__getdelim)
WRAP_READ(ssize_t, getline, (char **to, size_t *size, FILE *stream), (to, size, stream),
          to != NULL && size != NULL)
WRAP_READ(char *, fgets, (char *to, int size, FILE *stream), (to, size, stream), size > 1)
WRAP_READ(char *, __fgets_chk, (char *to, size_t room, int size, FILE *stream),
          (to, room, size, stream), size > 1)

/* What getc_unlocked() and putc_unlocked() call at the end of the buffer. */
WRAP_PROBED(int, __uflow, (FILE *stream), (stream), true, stream->_fileno, true)
WRAP_PROBED(int, __overflow, (FILE *stream, int byte), (stream, byte), true, stream->_fileno, false)
/* clang-format on */

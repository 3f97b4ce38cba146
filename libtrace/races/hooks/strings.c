/* Library functions that read or write the caller's memory. Only calls from checked code count: a
 * library that was built without the flags may keep its accesses apart in ways that do not show. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "races/hooks/hook.h"

static bool is_checked(uintptr_t code)
{
    return thread_here->salt != 0 && thread_here->entered == 0 &&
           module_kind_at(code) == MODULE_CHECKED;
}

/* `accesses` is a list of READS() and WRITES(), which may use the call's `result`. */
#define WRAP(type, name, parameters, arguments, accesses)                                          \
    HOOK(type, name, parameters)                                                                   \
    {                                                                                              \
        type const result = REAL(name) arguments;                                                  \
        if (is_checked(CALLER))                                                                    \
            (void)(accesses);                                                                      \
        return result;                                                                             \
    }
#define READS(start, size) access_range(CALLER, (uintptr_t)(start), size, ACCESS_READ)
#define WRITES(start, size) access_range(CALLER, (uintptr_t)(start), size, ACCESS_WRITE)

/* With _FORTIFY_SOURCE, a call goes to a twin that also takes the room that there is. */
#define WRAP_BOTH(type, name, parameters, arguments, accesses)                                     \
    WRAP(type, name, parameters, arguments, accesses)                                              \
    WRAP(type, __##name##_chk, (SPREAD parameters, size_t room), (SPREAD arguments, room), accesses)

static size_t text_bytes(const char *text)
{
    return strlen(text) + 1;
}

static size_t text_bytes_within(const char *text, size_t most)
{
    const size_t length = strnlen(text, most);
    return length + (length < most);
}

/* How many bytes a comparison had to look at. */
static size_t compared_bytes(const void *first, const void *second, size_t most, bool is_text)
{
    const char *const a = first, *const b = second;
    size_t same = 0;
    while (same < most && a[same] == b[same] && !(is_text && a[same] == 0))
        same++;
    return same + (same < most);
}

/* clang-format off */
#define COPY(type, name)                                                                           \
    WRAP_BOTH(type, name, (void *to, const void *from, size_t size), (to, from, size),             \
              (READS(from, size), WRITES(to, size)))
#define COPY_TEXT(name)                                                                            \
    WRAP_BOTH(char *, name, (char *to, const char *from), (to, from),                              \
              (READS(from, text_bytes(from)), WRITES(to, text_bytes(to))))
#define COMPARE(name, type, parameters, arguments, most, is_text)                                  \
    WRAP(int, name, (const type *a, const type *b SPREAD parameters), (a, b SPREAD arguments),     \
         (READS(a, compared_bytes(a, b, most, is_text)),                                           \
          READS(b, compared_bytes(a, b, most, is_text))))

COPY(void *, memcpy)
COPY(void *, memmove)
COPY(void *, mempcpy)
COPY_TEXT(strcpy)
COPY_TEXT(stpcpy)
COPY_TEXT(strcat)
COMPARE(memcmp, void, (, size_t size), (, size), size, false)
COMPARE(bcmp, void, (, size_t size), (, size), size, false)
COMPARE(strncmp, char, (, size_t size), (, size), size, true)
COMPARE(strcmp, char, (), (), SIZE_MAX, true)

WRAP_BOTH(void *, memset, (void *to, int byte, size_t size), (to, byte, size), WRITES(to, size))
WRAP_BOTH(char *, strncpy, (char *to, const char *from, size_t size), (to, from, size),
          (READS(from, text_bytes_within(from, size)), WRITES(to, size)))
WRAP_BOTH(char *, strncat, (char *to, const char *from, size_t size), (to, from, size),
          (READS(from, text_bytes_within(from, size)), WRITES(to, text_bytes(to))))
WRAP(size_t, strlen, (const char *text), (text), READS(text, result + 1))
WRAP(char *, strdup, (const char *text), (text), READS(text, text_bytes(text)))
WRAP(void *, memchr, (const void *in, int byte, size_t size), (in, byte, size),
     READS(in, result != NULL ? (size_t)((char *)result - (const char *)in) + 1 : size))
WRAP(char *, strchr, (const char *in, int byte), (in, byte),
     READS(in, result != NULL ? (size_t)(result - in) + 1 : text_bytes(in)))
WRAP(size_t, fread, (void *to, size_t size, size_t count, FILE *file), (to, size, count, file),
     WRITES(to, size * result))
/* clang-format on */

HOOK(void, bzero, (void *to, size_t size))
{
    REAL(bzero)(to, size);
    if (is_checked(CALLER))
        WRITES(to, size);
}

#define WRAP_PRINT(name, parameters, arguments, most)                                              \
    HOOK(int, name, (SPREAD parameters, const char *format, ...))                                  \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, format);                                                                    \
        const int length = v##name(SPREAD arguments, format, list);                                \
        va_end(list);                                                                              \
        if (length >= 0 && is_checked(CALLER))                                                     \
            WRITES(to, (size_t)length < (most) ? (size_t)length + 1 : (most));                     \
        return length;                                                                             \
    }

WRAP_PRINT(sprintf, (char *to), (to), SIZE_MAX)
WRAP_PRINT(snprintf, (char *to, size_t size), (to, size), size)

/* Fortran's READ, WRITE and PRINT hand each scalar to libgfortran, with its kind or its length. */
#define WRAP_TRANSFER(type, size_type, parts)                                                      \
    WRAP_TRANSFER_AS(_gfortran_transfer_##type, size_type, WRITES(item, parts *(size_t)size))      \
    WRAP_TRANSFER_AS(_gfortran_transfer_##type##_write, size_type, READS(item, parts *(size_t)size))
#define WRAP_TRANSFER_AS(name, size_type, access)                                                  \
    HOOK(void, name, (void *statement, void *item, size_type size))                                \
    {                                                                                              \
        REAL_DEFINE(real, name, NULL);                                                             \
        void *const next = real_get(&real);                                                        \
        ((__typeof__(&name))(next != NULL ? next : real_beside(#name, NULL, REAL_CALLER)))(        \
            statement, item, size);                                                                \
        if (is_checked(CALLER))                                                                    \
            access;                                                                                \
    }

WRAP_TRANSFER(integer, int, 1)
WRAP_TRANSFER(logical, int, 1)
WRAP_TRANSFER(real, int, 1)
WRAP_TRANSFER(complex, int, 2)
WRAP_TRANSFER(character, size_t, 1)

/* Newer versions of Clang call these, and only from checked code. */
#define WRAP_FOR_CLANG(name, type, accesses)                                                       \
    HOOK(void *, __tsan_##name, (void *to, type from, size_t size))                                \
    {                                                                                              \
        (void)(accesses);                                                                          \
        return REAL(name)(to, from, size);                                                         \
    }

WRAP_FOR_CLANG(memcpy, const void *, (READS(from, size), WRITES(to, size)))
WRAP_FOR_CLANG(memmove, const void *, (READS(from, size), WRITES(to, size)))
WRAP_FOR_CLANG(memset, int, WRITES(to, size))

/* A program's ThreadSanitizer sees the inline path and the recorder's calls to libc, but not the
 * recorder's lock or atomics, and would report races. To tell it of those would hide races of the
 * program's own, so it is asked to look away. Without it, these do nothing. */
#ifndef EMBER_RECORD_SANITIZER_H
#define EMBER_RECORD_SANITIZER_H

#include <stdbool.h>
#include <stddef.h>

/* A recorder that is itself built with the sanitizer hides nothing from it. */
#if defined(__SANITIZE_THREAD__)
#define EMBER_IS_SANITIZED true
#elif defined(__has_feature)
#define EMBER_IS_SANITIZED __has_feature(thread_sanitizer)
#else
#define EMBER_IS_SANITIZED false
#endif

void AnnotateIgnoreWritesBegin(const char *file, int line) __attribute__((weak));
void AnnotateIgnoreWritesEnd(const char *file, int line) __attribute__((weak));
void AnnotateBenignRaceSized(const char *file, int line, const void *start, size_t size_bytes,
                             const char *reason) __attribute__((weak));

/* For what this thread does between a call with true and one with false. */
static inline void ember_hide_thread(bool hides)
{
    if (!EMBER_IS_SANITIZED && AnnotateIgnoreWritesBegin != NULL)
        (hides ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)(__FILE__, __LINE__);
}

/* For memory that goes from one of the program's threads to another. */
static inline void ember_hide_memory(const void *start, size_t size_bytes)
{
    if (!EMBER_IS_SANITIZED && AnnotateBenignRaceSized != NULL)
        AnnotateBenignRaceSized(__FILE__, __LINE__, start, size_bytes, "emberline");
}

#endif

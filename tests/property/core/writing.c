#include "writing.h"

#include <stdio.h>

#include "format/encoder.h"

enum { FIELDS = 8 };

struct pending {
    struct ember_thread_cursor cursor;
    uint32_t count;
    ember_event events[EMBER_CHUNK_EVENTS];
    ember_value values[EMBER_CHUNK_EVENTS][FIELDS];
};

struct writing {
    FILE *file;
    GRand *random;
    uint32_t most_chunk_events;
    struct ember_encoder *encoder;
    struct ember_stream stream;
    struct pending threads[WRITING_THREADS];
};

static ember_site_info describe_site(void *user, uint32_t number)
{
    (void)user;
    return (ember_site_info){text_of("site%u", number), "test.c", number};
}

static void put(struct writing *writing, struct ember_block block)
{
    assert_int_equal(fwrite(block.bytes, 1, block.size_bytes, writing->file), block.size_bytes);
}

struct writing *writing_begin(const char *path, GRand *random, uint32_t most_chunk_events)
{
    struct writing *writing = g_new0(struct writing, 1);
    writing->file = fopen(path, "w");
    writing->random = random;
    writing->most_chunk_events = most_chunk_events;
    writing->encoder = ember_encoder_create();
    writing->stream.site = describe_site;
    for (uint32_t i = 0; i < WRITING_THREADS; i++)
        ember_thread_cursor_init(&writing->threads[i].cursor, i + 1);
    put(writing, ember_encode_begin(writing->encoder, &writing->stream));
    return writing;
}

static void flush(struct writing *writing, struct pending *thread)
{
    for (uint32_t next = 0, taken = 0; next < thread->count; next += taken)
        put(writing, ember_encode_chunk(writing->encoder, &writing->stream, &thread->cursor,
                                        thread->events + next, thread->count - next, &taken));
    thread->count = 0;
}

void writing_add(struct writing *writing, uint32_t thread, int64_t time_ns, uint32_t type,
                 uint64_t first_field, uint64_t second_field)
{
    struct pending *pending = &writing->threads[thread];
    ember_value *values = pending->values[pending->count];
    values[0].u = first_field;
    values[1].u = second_field;
    pending->events[pending->count++] = (ember_event){time_ns, values, type};
    if (pending->count == writing->most_chunk_events ||
        below(writing->random, writing->most_chunk_events) == 0)
        flush(writing, pending);
}

void writing_end(struct writing *writing)
{
    for (uint32_t i = 0; i < WRITING_THREADS; i++)
        flush(writing, &writing->threads[i]);
    put(writing, ember_encode_end(writing->encoder, &writing->stream));
    assert_int_equal(fclose(writing->file), 0);
    ember_encoder_destroy(writing->encoder);
    g_free(writing);
}

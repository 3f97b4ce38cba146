/* simulate-ranks RANKS EVENTS: writes rank-N.ember for each rank of a job, with about so many
 * events in each. The ranks pass messages round a ring, and are recorded as the MPI preload would
 * record them, on hosts whose clocks differ. */
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/encoder.h"

enum { RANKS_PER_HOST = 8, STEP_NS = 100000, STEP_EVENTS = 6, SITE_CALL = 1, SITE_CALLER };

struct rank {
    struct ember_encoder *encoder;
    struct ember_stream stream;
    struct ember_thread_cursor cursor;
    FILE *file;
    int64_t clock_ns; /* what its clock shows when the job starts */
    uint32_t count;
    ember_event events[EMBER_CHUNK_EVENTS];
    ember_value fields[EMBER_CHUNK_EVENTS][EMBER_FIELDS_PROCESS_BEGIN];
};

static ember_site_info describe_site(void *user, uint32_t number)
{
    (void)user;
    return number == SITE_CALL ? (ember_site_info){"MPI_Sendrecv", "", 0}
                               : (ember_site_info){"main", "ring.c", 12};
}

static void put_block(const struct rank *rank, struct ember_block block)
{
    if (block.bytes == NULL || fwrite(block.bytes, block.size_bytes, 1, rank->file) != 1)
        g_error("cannot write a trace");
}

static void flush(struct rank *rank)
{
    for (uint32_t done = 0, taken = 0; done < rank->count; done += taken)
        put_block(rank, ember_encode_chunk(rank->encoder, &rank->stream, &rank->cursor,
                                           rank->events + done, rank->count - done, &taken));
    rank->count = 0;
}

static void add(struct rank *rank, int64_t time_ns, uint32_t type, const ember_value *fields)
{
    memcpy(rank->fields[rank->count], fields, sizeof *rank->fields);
    rank->events[rank->count] =
        (ember_event){rank->clock_ns + time_ns, rank->fields[rank->count], type};
    if (++rank->count == EMBER_CHUNK_EVENTS)
        flush(rank);
}

#define ADD(rank, time_ns, type, ...)                                                              \
    add(rank, time_ns, EMBER_EV_##type, (ember_value[EMBER_FIELDS_PROCESS_BEGIN]){__VA_ARGS__})

/* As good as random, like the preload's keys. */
static uint64_t key_of(uint64_t sender, uint64_t step)
{
    const uint64_t mixed = (sender << 32 | step) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static void simulate(struct rank *rank, uint32_t number, uint32_t ranks, uint32_t steps)
{
    const uint32_t host = number / RANKS_PER_HOST;
    g_autofree char *host_name = g_strdup_printf("node%u", host);
    g_autoptr(GRand) random = g_rand_new_with_seed(number);
    rank->clock_ns = INT64_C(1000000007) * (host + 1);
    rank->stream = (struct ember_stream){
        .facts.clock_id = host + 1, .host_clock = true, .site = describe_site};
    memcpy(rank->stream.id.bytes, &number, sizeof number);
    ember_thread_cursor_init(&rank->cursor, 1);
    put_block(rank, ember_encode_begin(rank->encoder, &rank->stream));

    ADD(rank, 0, PROCESS_BEGIN, {RANKS_PER_HOST}, {.text = "ring"}, {number + 100}, {1},
        {.text = host_name}, {number + 1}, {0}, {.text = ""}, {.text = ""});
    ADD(rank, 0, CLOCK_SYNC, {.i = -rank->clock_ns}, {500}, {ranks});
    for (uint32_t step = 0; step < steps; step++) {
        const int64_t end_ns = (int64_t)(step + 1) * STEP_NS - g_rand_int_range(random, 200, 2000);
        const int64_t call_ns = end_ns - g_rand_int_range(random, 5000, 20000);
        ADD(rank, call_ns, SPAN_BEGIN, {SITE_CALL});
        ADD(rank, call_ns + 20, POST, {key_of(number, step)}, {8}, {EMBER_REACH_JOB},
            {SITE_CALLER});
        ADD(rank, call_ns + 40, WAIT_BEGIN, {EMBER_REASON_MESSAGE}, {0}, {SITE_CALLER});
        ADD(rank, end_ns, WAIT_END, {0});
        ADD(rank, end_ns + 20, AWAIT, {key_of((number + 1) % ranks, step)}, {EMBER_REACH_JOB});
        ADD(rank, end_ns + 40, SPAN_END, {0});
    }
    ADD(rank, (int64_t)steps * STEP_NS, CLOCK_SYNC, {.i = -rank->clock_ns}, {500}, {ranks});
    ADD(rank, (int64_t)steps * STEP_NS, PROCESS_END, {0});
    flush(rank);
    put_block(rank, ember_encode_end(rank->encoder, &rank->stream));
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: simulate-ranks RANKS EVENTS\n", stderr);
        return 2;
    }
    static struct rank rank;
    const uint32_t ranks = (uint32_t)strtoul(argv[1], NULL, 10);
    const uint32_t steps = (uint32_t)strtoul(argv[2], NULL, 10) / STEP_EVENTS;
    rank.encoder = ember_encoder_create();
    for (uint32_t number = 0; number < ranks; number++) {
        g_autofree char *path = g_strdup_printf("rank-%u.ember", number);
        rank.file = fopen(path, "we");
        if (rank.file == NULL || rank.encoder == NULL)
            g_error("cannot write %s", path);
        simulate(&rank, number, ranks, steps);
        fclose(rank.file);
    }
    ember_encoder_destroy(rank.encoder);
    return 0;
}

#include "record/drain/output.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "record/common/system.h"

enum { LEAST_KEPT_CAPACITY = 1 << 20 };

void ember_output_init(struct ember_output *output, uint64_t run, uint64_t clock_id)
{
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    output->stream.facts.wall_offset_ns =
        wall.tv_sec * EMBER_SECOND + wall.tv_nsec - ember_monotonic_ns();
    output->stream.facts.clock_id = clock_id;
    output->stream.host_clock = true;
    const uint64_t id[2] = {run, ember_random()};
    memcpy(output->stream.id.bytes, id, sizeof id);
}

void ember_output_finish(struct ember_output *output)
{
    if (output->kept != NULL)
        munmap(output->kept, output->kept_capacity);
}

static struct ember_header header_of(const uint8_t *bytes)
{
    struct ember_header header = {0};
    ember_header_decode(bytes, EMBER_MAX_HEADER_BYTES, &header);
    return header;
}

static size_t size_of(const struct ember_header *header)
{
    return (size_t)header->header_bytes + header->payload_bytes;
}

/* A gap in the numbers would read as damage, so blocks are numbered as they are written. */
static void write_block(struct ember_output *output, struct ember_block block)
{
    if (output->error == 0 && block.bytes == NULL)
        output->error = ENOMEM;
    if (output->error != 0)
        return;
    struct ember_header header = header_of(block.bytes);
    header.sequence = output->written_blocks++;
    ember_header_encode(&header, block.bytes);
    output->error = output->write(output->user, block.bytes, block.size_bytes);
}

/* Writes the call stacks that are new. No chunk may be open. */
static void write_stacks(struct ember_output *output, bool is_ending)
{
    struct ember_block block;
    while (output->stacks.table != NULL && output->error == 0 &&
           output->stacks.next_block(output->stacks.table, output->encoder, &output->stream,
                                     is_ending, &block))
        write_block(output, block);
}

static void evict(struct ember_output *output, int64_t now_ns)
{
    while (output->kept_first < output->kept_end) {
        const struct ember_header oldest = header_of(output->kept + output->kept_first);
        const size_t rest = output->kept_end - output->kept_first - size_of(&oldest);
        if (rest < output->keep_bytes &&
            (output->keep_ns == 0 || oldest.max_ns >= now_ns - output->keep_ns))
            break;
        output->kept_first += size_of(&oldest);
    }
}

/* Moves the blocks down, or to a larger place if that would leave under a fifth free. */
static bool make_room(struct ember_output *output, size_t size_bytes)
{
    const size_t live = output->kept_end - output->kept_first;
    const size_t wanted = live + size_bytes + live / 4;
    if (wanted > output->kept_capacity) {
        const size_t capacity = wanted + live / 8 + LEAST_KEPT_CAPACITY;
        void *const kept = output->kept == NULL ? ember_map(capacity)
                                                : mremap(output->kept, output->kept_capacity,
                                                         capacity, MREMAP_MAYMOVE);
        if (kept == NULL || kept == MAP_FAILED)
            return false;
        output->kept = kept;
        output->kept_capacity = capacity;
    }
    if (output->kept_first != 0)
        memmove(output->kept, output->kept + output->kept_first, live);
    output->kept_first = 0;
    output->kept_end = live;
    return true;
}

static void keep_block(struct ember_output *output, struct ember_block block)
{
    if (block.bytes == NULL || (output->kept_end + block.size_bytes > output->kept_capacity &&
                                !make_room(output, block.size_bytes))) {
        output->error = ENOMEM;
        return;
    }
    memcpy(output->kept + output->kept_end, block.bytes, block.size_bytes);
    output->kept_end += block.size_bytes;
    evict(output, header_of(block.bytes).max_ns);
}

/* A program that begins spans or waits and never ends them would in time make its trace unreadable.
 * A gap closes all that is open, so one goes at the start of a chunk that could pass the limit. */
static void limit_nesting(struct ember_output *output, int64_t time_ns)
{
    if (ember_context_deepest(&output->track->cursor.context) <
        EMBER_MAX_OPEN_EVENTS - EMBER_CHUNK_EVENTS)
        return;
    const ember_value unseen[EMBER_FIELDS_UNSEEN] = {
        [EMBER_F_UNSEEN_WHAT].text =
            "A thread had over a million spans, regions, tasks or waits open "
            "at once, which is the limit, so they were closed.",
        [EMBER_F_UNSEEN_ADVICE].text = "Look for a begin that has no end.",
    };
    const ember_value none_dropped[EMBER_FIELDS_LOSS_END] = {{0}};
    ember_chunk_add(output->encoder, EMBER_EV_UNSEEN, time_ns, unseen);
    ember_chunk_add(output->encoder, EMBER_EV_LOSS_BEGIN, time_ns, none_dropped);
    ember_chunk_add(output->encoder, EMBER_EV_LOSS_END, time_ns, none_dropped);
}

void ember_output_add(struct ember_output *output, struct ember_track *track, uint32_t type,
                      int64_t time_ns, const ember_value *field)
{
    time_ns = time_ns > track->last_ns ? time_ns : track->last_ns;
    if (!ember_output_is_open(output, track)) {
        ember_output_end_chunk(output);
        ember_chunk_begin(output->encoder, &output->stream, &track->cursor, time_ns);
        output->track = track;
        limit_nesting(output, time_ns);
    }
    track->last_ns = time_ns;
    output->is_full = !ember_chunk_add(output->encoder, type, time_ns, field);
}

void ember_output_end_chunk(struct ember_output *output)
{
    if (output->track == NULL)
        return;
    if (output->track->last_ns > output->latest_ns)
        output->latest_ns = output->track->last_ns;
    output->track = NULL;
    output->is_full = false;
    const struct ember_block block = ember_chunk_end(output->encoder);
    if (output->mode == EMBER_OUTPUT_KEEP) {
        keep_block(output, block);
    } else if (output->mode == EMBER_OUTPUT_WRITE) {
        write_block(output, block);
        write_stacks(output, false);
    }
}

void ember_output_begin(struct ember_output *output)
{
    if (output->error == 0)
        write_block(output, ember_encode_begin(output->encoder, &output->stream));
}

void ember_output_names(struct ember_output *output, const struct ember_site_name *names,
                        uint32_t count)
{
    bool has_stacks = false;
    for (uint32_t i = 0; i < count; i++)
        has_stacks |= names[i].stack != 0;
    if (has_stacks)
        write_stacks(output, false);
    for (int copy = 0; copy < 2; copy++) {
        for (uint32_t done = 0, taken = 0; done < count && output->error == 0; done += taken)
            write_block(output, ember_encode_names(output->encoder, &output->stream, names + done,
                                                   count - done, &taken));
        if (has_stacks && output->error == 0)
            write_block(output,
                        ember_encode_site_stacks(output->encoder, &output->stream, names, count));
    }
}

void ember_output_end(struct ember_output *output)
{
    write_stacks(output, true);
    if (output->error == 0)
        write_block(output, ember_encode_end(output->encoder, &output->stream));
}

int64_t ember_output_kept_from_ns(const struct ember_output *output)
{
    int64_t from_ns = INT64_MAX;
    for (size_t at = output->kept_first; at < output->kept_end;) {
        const struct ember_header header = header_of(output->kept + at);
        from_ns = header.min_ns < from_ns ? header.min_ns : from_ns;
        at += size_of(&header);
    }
    return from_ns;
}

void ember_output_write_kept(struct ember_output *output)
{
    while (output->kept_first < output->kept_end) {
        uint8_t *const bytes = output->kept + output->kept_first;
        const struct ember_header header = header_of(bytes);
        write_block(output, (struct ember_block){bytes, size_of(&header)});
        output->kept_first += size_of(&header);
    }
    output->kept_first = output->kept_end = 0;
    write_stacks(output, false);
}

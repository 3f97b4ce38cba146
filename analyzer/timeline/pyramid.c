#include "timeline/pyramid.h"

#include "format/bytes.h"

/* A node is its count of cells, then each cell as varints: a mask, the channels that the mask has,
 * and the child and the tag if it has them. Most leaves take five or six bytes. */
enum {
    FAN_OUT = 6,
    HAS_CHILD = 1 << CHANNEL_COUNT,
    HAS_TAG = HAS_CHILD << 1,
    MAX_NODE_BYTES = 1 + FAN_OUT * (CHANNEL_COUNT + 3) * EMBER_MAX_VARINT_BYTES,
};

struct pyramid_level {
    struct cell cells[FAN_OUT];
    uint32_t count;
};

void nodes_init(struct nodes *nodes)
{
    *nodes = (struct nodes){.pages = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
}

void nodes_init_copy(struct nodes *nodes, const struct nodes *from)
{
    nodes_init(nodes);
    for (guint i = 0; i < from->pages->len; i++)
        g_ptr_array_add(nodes->pages, g_bytes_ref(from->pages->pdata[i]));
    nodes->size_bytes = from->size_bytes;
}

void nodes_finish(struct nodes *nodes)
{
    g_clear_pointer(&nodes->pages, g_ptr_array_unref);
}

static uint8_t *nodes_at(const struct nodes *nodes, uint64_t place)
{
    const uint8_t *page = g_bytes_get_data(nodes->pages->pdata[place / NODES_PAGE_BYTES], NULL);
    return (uint8_t *)page + place % NODES_PAGE_BYTES;
}

/* A place with room for any node. A page's first byte is skipped, so that no node is at 0. */
static uint64_t nodes_reserve(struct nodes *nodes)
{
    const uint64_t end = (uint64_t)nodes->pages->len * NODES_PAGE_BYTES;
    if (end - nodes->size_bytes < MAX_NODE_BYTES) {
        g_ptr_array_add(nodes->pages,
                        g_bytes_new_take(g_malloc0(NODES_PAGE_BYTES), NODES_PAGE_BYTES));
        nodes->size_bytes = end + 1;
    }
    return nodes->size_bytes;
}

/* Writes a level's cells as a node, empties it, and returns their parent. */
static struct cell write_node(struct pyramid_level *level, struct nodes *nodes)
{
    struct cell parent = {.child = nodes_reserve(nodes)};
    uint8_t *const start = nodes_at(nodes, parent.child);
    uint8_t *out = start;
    int64_t longest_ns = 0;

    *out++ = (uint8_t)level->count;
    for (const struct cell *cell = level->cells; cell < level->cells + level->count; cell++) {
        uint32_t mask = (cell->child != 0 ? HAS_CHILD : 0) | (cell->tag != 0 ? HAS_TAG : 0);
        int64_t present_ns = 0;
        for (uint32_t channel = 0; channel < CHANNEL_COUNT; channel++)
            mask |= (uint32_t)(cell->ns[channel] != 0) << channel;
        out = ember_put_varint(out, mask);
        for (uint32_t left = mask & (HAS_CHILD - 1); left != 0; left &= left - 1) {
            const int channel = __builtin_ctz(left);
            out = ember_put_varint(out, (uint64_t)cell->ns[channel]);
            parent.ns[channel] += cell->ns[channel];
            present_ns += channel != CHANNEL_ABSENT ? cell->ns[channel] : 0;
        }
        if (cell->child != 0)
            out = ember_put_varint(out, cell->child);
        if (cell->tag != 0)
            out = ember_put_varint(out, cell->tag);
        if (present_ns > longest_ns) {
            longest_ns = present_ns;
            parent.tag = cell->tag;
        }
    }
    nodes->size_bytes += (uint64_t)(out - start);
    level->count = 0;
    return parent;
}

static void push(struct pyramid_writer *writer, struct nodes *nodes, uint32_t height,
                 const struct cell *cell)
{
    if (height == writer->level_count) {
        writer->levels = g_renew(struct pyramid_level, writer->levels, ++writer->level_count);
        writer->levels[height].count = 0;
    } else if (writer->levels[height].count == FAN_OUT) {
        const struct cell parent = write_node(&writer->levels[height], nodes);
        push(writer, nodes, height + 1, &parent);
    }
    struct pyramid_level *level = &writer->levels[height];
    level->cells[level->count++] = *cell;
}

void pyramid_append(struct pyramid_writer *writer, struct nodes *nodes, int64_t from_ns,
                    int64_t to_ns, uint32_t channel, uint32_t tag, int64_t close_ns)
{
    g_assert(to_ns > from_ns && (writer->to_ns == writer->from_ns || writer->to_ns == from_ns));
    if (writer->to_ns > writer->from_ns)
        push(writer, nodes, 0, &writer->leaf);
    else
        writer->from_ns = from_ns;
    writer->leaf = (struct cell){.tag = tag};
    writer->leaf.ns[channel] = to_ns - from_ns;
    writer->to_ns = to_ns;
    writer->close_ns = close_ns;
}

struct pyramid pyramid_seal(const struct pyramid_writer *writer, struct nodes *nodes)
{
    if (writer->to_ns == writer->from_ns)
        return (struct pyramid){0};

    struct pyramid_writer copy = *writer;
    copy.levels = g_memdup2(writer->levels, writer->level_count * sizeof *writer->levels);
    struct cell top = writer->leaf;
    uint32_t height = 0;
    do {
        push(&copy, nodes, height, &top);
        top = write_node(&copy.levels[height], nodes);
    } while (++height < copy.level_count);
    pyramid_writer_finish(&copy);
    return (struct pyramid){writer->from_ns, writer->to_ns, top.child};
}

void pyramid_writer_finish(struct pyramid_writer *writer)
{
    g_free(writer->levels);
    *writer = (struct pyramid_writer){0};
}

struct reading {
    const struct nodes *nodes;
    struct columns *columns;
    pyramid_refiner *refine;
    void *user;
};

/* A cell as read: only the channels in the mask are set. */
struct read_cell {
    int64_t from_ns, to_ns;
    int64_t ns[CHANNEL_COUNT];
    uint32_t mask, tag;
};

/* Gives a cell to one column if it lies within it, or if moving one edge makes it so. */
static bool take_whole(struct columns *columns, const struct read_cell *cell)
{
    struct column *column = &columns->at[columns_seek(columns, cell->from_ns)];
    const struct column *last = &columns->at[columns->count - 1];
    const int64_t length_ns = cell->to_ns - cell->from_ns;

    if (cell->from_ns < column->from_ns || cell->to_ns > column->to_ns) {
        if (length_ns > columns->step_ns)
            return false;
        if (cell->from_ns < column->from_ns) {
            column->from_ns = cell->from_ns;
        } else if (column == last) {
            column->to_ns = cell->to_ns;
        } else if (cell->from_ns + length_ns / 2 < column->to_ns) {
            column->to_ns = column[1].from_ns = cell->to_ns;
        } else {
            column->to_ns = column[1].from_ns = cell->from_ns;
            column++;
        }
    }

    int64_t present_ns = 0;
    for (uint32_t left = cell->mask & ~(1U << CHANNEL_ABSENT); left != 0; left &= left - 1) {
        const int channel = __builtin_ctz(left);
        column->ns[channel] += cell->ns[channel];
        present_ns += cell->ns[channel];
    }
    if (present_ns > column->tag_ns) {
        column->tag_ns = present_ns;
        column->tag = cell->tag;
    }
    return true;
}

/* Shares a leaf's totals evenly among its columns, when its slices cannot be had. */
static void spread(struct columns *columns, const struct read_cell *cell)
{
    columns->rough = true;
    for (uint32_t i = columns_seek(columns, cell->from_ns);
         i < columns->count && columns->at[i].from_ns < cell->to_ns; i++) {
        struct column *column = &columns->at[i];
        const int64_t ns = MIN(cell->to_ns, column->to_ns) - MAX(cell->from_ns, column->from_ns);
        const double part = (double)ns / (double)(cell->to_ns - cell->from_ns);
        for (uint32_t left = cell->mask & ~(1U << CHANNEL_ABSENT); left != 0; left &= left - 1) {
            const int channel = __builtin_ctz(left);
            column->ns[channel] += (int64_t)((double)cell->ns[channel] * part + 0.5);
        }
    }
}

/* The nodes are this program's own work, or have passed the cache's checksum. */
static inline uint64_t get_varint(const uint8_t **in)
{
    uint64_t value = 0;
    for (uint32_t shift = 0;; shift += 7) {
        const uint8_t byte = *(*in)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

uint32_t pyramid_channels(const struct pyramid *pyramid, const struct nodes *nodes)
{
    uint32_t channels = 0;

    if (pyramid->root == 0)
        return 0;
    const uint8_t *in = nodes_at(nodes, pyramid->root);
    for (uint32_t count = *in++; count > 0; count--) {
        const uint32_t mask = (uint32_t)get_varint(&in);
        channels |= mask;
        for (uint32_t left = mask; left != 0; left &= left - 1) /* each bit stands for a varint */
            get_varint(&in);
    }
    return channels & ((UINT32_C(1) << CHANNEL_ABSENT) - 1);
}

static void read_node(const struct reading *reading, uint64_t place, int64_t from_ns)
{
    struct columns *columns = reading->columns;
    const uint8_t *in = nodes_at(reading->nodes, place);
    struct read_cell cell;

    cell.to_ns = from_ns;
    for (uint32_t count = *in++; count > 0 && cell.to_ns < columns_to_ns(columns); count--) {
        const uint32_t mask = (uint32_t)get_varint(&in);
        cell.mask = mask & (HAS_CHILD - 1);
        cell.from_ns = cell.to_ns;
        for (uint32_t left = cell.mask; left != 0; left &= left - 1)
            cell.to_ns += cell.ns[__builtin_ctz(left)] = (int64_t)get_varint(&in);
        const uint64_t child = (mask & HAS_CHILD) != 0 ? get_varint(&in) : 0;
        cell.tag = (mask & HAS_TAG) != 0 ? (uint32_t)get_varint(&in) : 0;

        if (cell.to_ns <= columns_from_ns(columns))
            continue;
        if ((cell.mask & (cell.mask - 1)) == 0 && (child == 0 || cell.tag == 0))
            columns_add(columns, cell.from_ns, cell.to_ns, (uint32_t)__builtin_ctz(mask), cell.tag);
        else if (take_whole(columns, &cell))
            continue;
        else if (child != 0)
            read_node(reading, child, cell.from_ns);
        else if (!reading->refine(reading->user, cell.from_ns, cell.to_ns, columns))
            spread(columns, &cell);
    }
}

void pyramid_read(const struct pyramid *pyramid, const struct nodes *nodes, struct columns *columns,
                  pyramid_refiner *refine, void *user)
{
    if (pyramid->root != 0)
        read_node(&(struct reading){nodes, columns, refine, user}, pyramid->root, pyramid->from_ns);
}

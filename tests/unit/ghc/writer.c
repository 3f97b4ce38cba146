#include "writer.h"

#include <string.h>
#include <unistd.h>

#include "support.h"

static const struct {
    uint16_t type, size;
} TYPES[] = {
    {0, 4},   {1, 4},         {2, 10},  {4, 6},         {8, 6},          {9, 0},   {10, 0},
    {11, 0},  {12, 0},        {15, 4},  {18, 14},       {19, VARIABLE},  {20, 0},  {21, 0},
    {22, 0},  {29, VARIABLE}, {32, 8},  {34, 56},       {35, 0},         {36, 0},  {37, 0},
    {38, 0},  {39, 2},        {40, 0},  {41, 0},        {44, VARIABLE},  {45, 2},  {49, 12},
    {50, 12}, {51, 12},       {52, 38}, {53, 58},       {55, 18},        {57, 8},  {59, 0},
    {200, 0}, {201, 4},       {202, 0}, {58, VARIABLE}, {181, VARIABLE}, {203, 0}, {204, 0},
    {205, 0},
};

static int32_t sizes[1024];
static GByteArray *bytes;
static size_t block;
static uint64_t latest_ns;

static void put(size_t size, uint64_t value)
{
    g_byte_array_set_size(bytes, bytes->len + (guint)size);
    log_patch(bytes->len - size, size, value);
}

static void put_text(const char *text, size_t size)
{
    g_byte_array_append(bytes, (const uint8_t *)text, (guint)size);
}

void log_patch(size_t offset, size_t size, uint64_t value)
{
    for (; size > 0; value >>= 8)
        bytes->data[offset + --size] = (uint8_t)value;
}

void log_begin(void)
{
    g_clear_pointer(&bytes, g_byte_array_unref);
    bytes = g_byte_array_new();
    block = 0;
    for (size_t type = 0; type < G_N_ELEMENTS(sizes); type++)
        sizes[type] = UNDECLARED;
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++)
        sizes[TYPES[i].type] = TYPES[i].size;
}

void log_declare(uint32_t type, int32_t size)
{
    sizes[type] = size;
}

static void put_header(void)
{
    put_text("hdrbhetb", 8);
    for (size_t type = 0; type < G_N_ELEMENTS(sizes); type++) {
        if (sizes[type] == UNDECLARED)
            continue;
        put_text("etb", 4);
        put(2, type);
        put(2, (uint64_t)sizes[type]);
        put(4, 4);
        put_text("text", 4);
        put(4, 2);
        put_text("++ete", 6);
    }
    put_text("hetehdredatb", 12);
}

static void end_block(void)
{
    if (bytes->len == 0)
        put_header();
    if (block != 0) {
        log_patch(block + 10, 4, bytes->len - block);
        log_patch(block + 14, 8, latest_ns + 1);
    }
    latest_ns = 0;
}

size_t log_block(uint32_t capability)
{
    end_block();
    return block = log_event(18, 0, "482", 0, 0, (int)capability);
}

size_t log_event(uint32_t type, uint64_t time_ns, const char *layout, ...)
{
    if (bytes->len == 0)
        put_header();
    const size_t offset = bytes->len;
    latest_ns = MAX(latest_ns, time_ns);
    put(2, type);
    put(8, time_ns);
    if (sizes[type] == VARIABLE)
        put(2, 0);
    const size_t payload = bytes->len;

    va_list fields;
    va_start(fields, layout);
    for (; *layout != '\0'; layout++) {
        if (*layout == 's') {
            const char *text = va_arg(fields, const char *);
            put_text(text, strlen(text));
        } else {
            put((size_t)(*layout - '0'), (uint64_t)va_arg(fields, int));
        }
    }
    va_end(fields);

    if (sizes[type] == VARIABLE) {
        log_patch(payload - 2, 2, bytes->len - payload);
    } else {
        while (bytes->len < payload + (size_t)sizes[type])
            put(1, 0xa5);
        g_byte_array_set_size(bytes, (guint)(payload + (size_t)sizes[type]));
    }
    return offset;
}

void log_end(void)
{
    end_block();
    put(2, 0xffff);
}

void log_save(size_t cut)
{
    unlink("log");
    assert_true(g_file_set_contents_full("log", (const char *)bytes->data,
                                         (gssize)(bytes->len - cut), G_FILE_SET_CONTENTS_NONE, 0666,
                                         NULL));
}

#include "record/common/settings.h"

#include <emberline/events.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "record/common/system.h"

#define BLANKS " \t\r\n"

/* What a period of time may take, so that memory is fixed however fast the events come. */
enum { KEEP_BYTES_FOR_A_TIME = 256 << 20 };

struct word {
    const char *text;
    uint64_t value;
};

static const struct word classes[] = {
    {"tasks", EMBER_CLASS_TASKS},
    {"waits", EMBER_CLASS_WAITS},
    {"idle", EMBER_CLASS_IDLE},
    {"gc", EMBER_CLASS_GC},
    {"spans", EMBER_CLASS_SPANS},
    {"counters", EMBER_CLASS_COUNTERS},
    {"marks", EMBER_CLASS_MARKS},
    {"sched", EMBER_CLASS_SCHED},
    {"samples", EMBER_CLASS_SAMPLES},
    {"all", EMBER_ALL_CLASSES},
    {0},
};
static const struct word sizes[] = {
    {"", 1},          {"b", 1},        {"k", 1 << 10},   {"kb", 1 << 10},
    {"kib", 1 << 10}, {"m", 1 << 20},  {"mb", 1 << 20},  {"mib", 1 << 20},
    {"g", 1 << 30},   {"gb", 1 << 30}, {"gib", 1 << 30}, {0},
};
static const struct word times[] = {
    {"us", 1000},
    {"ms", EMBER_MS},
    {"s", EMBER_SECOND},
    {"min", 60 * EMBER_SECOND},
    {"h", 3600 * EMBER_SECOND},
    {0},
};

/* Letter case and blanks around the text do not matter. strcasecmp would follow the locale. */
static bool look_up(const struct word *words, const char *text, size_t length, uint64_t *value)
{
    for (; length > 0 && strchr(BLANKS, text[0]) != NULL; length--)
        text++;
    while (length > 0 && strchr(BLANKS, text[length - 1]) != NULL)
        length--;
    for (; words->text != NULL; words++) {
        size_t same = 0;
        while (same < length && words->text[same] == (text[same] | 0x20))
            same++;
        if (same == length && words->text[same] == 0) {
            *value = words->value;
            return true;
        }
    }
    return false;
}

static bool parse_choice(const struct word *words, const char *text, uint32_t *choice)
{
    uint64_t value;
    if (!look_up(words, text, strlen(text), &value))
        return false;
    *choice = (uint32_t)value;
    return true;
}

/* A decimal number and a unit, or 0. */
static uint64_t parse_quantity(const struct word *units, const char *text)
{
    double number = (double)ember_scan_number(&text);
    if (number >= 0 && *text == '.') {
        double place = 1;
        for (text++; *text >= '0' && *text <= '9'; text++) {
            place /= 10;
            number += (*text - '0') * place;
        }
    }
    uint64_t unit;
    if (number < 0 || !look_up(units, text, strlen(text), &unit) || number * (double)unit > 1e18)
        return 0;
    return (uint64_t)(number * (double)unit);
}

static bool parse_events(struct ember_settings *settings, const char *text)
{
    uint64_t chosen = 0;
    while (*(text += strspn(text, "," BLANKS)) != 0) {
        const size_t length = strcspn(text, "," BLANKS);
        uint64_t bits;
        if (!look_up(classes, text, length, &bits))
            return false;
        chosen |= bits;
        text += length;
    }
    if (chosen != 0)
        settings->classes = (uint32_t)chosen;
    return chosen != 0;
}

static bool parse_buffer(struct ember_settings *settings, const char *text)
{
    const uint64_t bytes = parse_quantity(sizes, text);
    if (bytes == 0 || bytes > EMBER_MAX_BUFFER_BYTES)
        return false;
    settings->buffer_bytes = bytes;
    return true;
}

static bool parse_keep(struct ember_settings *settings, const char *text)
{
    settings->keep_ns = (int64_t)parse_quantity(times, text);
    /* "10" is more likely seconds than bytes, and "5m" could be either: neither is guessed. */
    if (settings->keep_ns != 0)
        settings->keep_bytes = KEEP_BYTES_FOR_A_TIME;
    else if (strpbrk(text, "kKMgGbB") != NULL)
        settings->keep_bytes = parse_quantity(sizes, text);
    return settings->keep_bytes != 0;
}

static bool parse_when_full(struct ember_settings *settings, const char *text)
{
    static const struct word words[] = {{"wait", 0}, {"drop", 1}, {0}};
    return parse_choice(words, text, &settings->drop);
}

static bool parse_clock(struct ember_settings *settings, const char *text)
{
    static const struct word words[] = {{"auto", 0}, {"monotonic", 1}, {0}};
    return parse_choice(words, text, &settings->monotonic_clock);
}

static bool parse_scheduler(struct ember_settings *settings, const char *text)
{
    static const struct word words[] = {
        {"switches", EMBER_SCHEDULER_SWITCHES}, {"totals", EMBER_SCHEDULER_TOTALS}, {0}};
    return parse_choice(words, text, &settings->scheduler);
}

static const struct {
    const char *name;
    bool (*parse)(struct ember_settings *settings, const char *text);
    const char *expected;
} variables[] = {
    {"EMBERLINE_EVENTS", parse_events,
     "a list of tasks, waits, idle, gc, spans, counters, marks, sched and samples"},
    {"EMBERLINE_BUFFER", parse_buffer, "a size of up to 1G, such as 4M"},
    {"EMBERLINE_WHEN_FULL", parse_when_full, "wait or drop"},
    {"EMBERLINE_KEEP", parse_keep, "a time such as 10s or 5min, or a size such as 64M"},
    {"EMBERLINE_CLOCK", parse_clock, "auto or monotonic"},
    {"EMBERLINE_SCHEDULER", parse_scheduler, "switches or totals"},
};

void ember_settings_read(struct ember_settings *settings, void (*warn)(const char *format, ...))
{
    *settings = (struct ember_settings){.buffer_bytes = 4 << 20, .classes = EMBER_ALL_CLASSES};
    for (size_t i = 0; i < sizeof variables / sizeof variables[0]; i++) {
        const char *const text = secure_getenv(variables[i].name);
        if (text != NULL && text[0] != 0 && !variables[i].parse(settings, text)) {
            warn("ignoring %s=%.80s: expected %s", variables[i].name, text, variables[i].expected);
            unsetenv(variables[i].name);
        }
    }
}

int64_t ember_launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        const char *text = getenv(names[i]);
        const int64_t rank = text != NULL ? ember_scan_number(&text) : -1;
        if (rank >= 0 && rank < INT32_MAX)
            return rank;
    }
    return -1;
}

bool ember_expand_path(const char *pattern, uint32_t pid, char *path, size_t size)
{
    size_t length = 0;
    for (const char *at = pattern; *at != 0 && length < size; at++) {
        char *const end = path + length;
        const size_t room = size - length;
        const int letter = at[0] == '%' && at[1] != 0 && strchr("phr%", at[1]) ? *++at : 0;
        if (letter == 'p') {
            length += (size_t)snprintf(end, room, "%u", pid);
        } else if (letter == 'r') {
            const int64_t rank = ember_launcher_rank();
            length += (size_t)snprintf(end, room, "%d", rank < 0 ? 0 : (int)rank);
        } else if (letter == 'h') {
            struct utsname system;
            length += (size_t)snprintf(end, room, "%s", uname(&system) == 0 ? system.nodename : "");
        } else {
            path[length++] = *at;
        }
    }
    if (length >= size)
        return false;
    path[length] = 0;
    return true;
}

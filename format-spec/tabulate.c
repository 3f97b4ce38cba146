/* Prints events.md from the event table. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static void print_lower(const char *name)
{
    for (; *name != '\0'; name++)
        putchar(*name == '_' ? ' ' : *name | 0x20);
}

static void print_field(const char *name, const char *kind, const char *need, const char *set)
{
    printf(strcmp(need, "OPTIONAL") == 0 ? "[`%s`] " : "`%s` ", name);
    if (strcmp(set, "NONE") == 0)
        print_lower(kind);
    else
        printf("%s", set);
    printf("<br>");
}

static void print_constant(const char *set, int32_t value, const char *text)
{
    static const char *last_set;
    if (last_set == NULL || strcmp(set, last_set) != 0)
        printf("%s| %s | ", last_set == NULL ? "" : " |\n", set);
    else
        printf(", ");
    printf("%d `%s`", value, text);
    last_set = set;
}

int main(void)
{
    puts("# Events\n\n"
         "Made from [events.def](events.def). Each field is given with its kind, or in capitals\n"
         "with its set of constants. A field in brackets is optional: it is absent when it is 0\n"
         "or empty. In the text form, a site is the three fields `name`, `file` and `line`,\n"
         "and a stack is its [frames](../docs/text-form.md#stacks).\n"
         "`EMBERLINE_EVENTS` chooses among the classes.\n\n"
         "| type | event | class | fields | meaning |\n| --- | --- | --- | --- | --- |");
#define EMBER_FIELD(name, text, kind, need, set) print_field(text, #kind, #need, #set);
#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    printf("| %d | `%s` | ", number, text);                                                        \
    print_lower(#class_);                                                                          \
    printf(" | ");                                                                                 \
    fields printf(" | %s |\n", meaning);
#include "events.def"

    puts("\n## Constants\n\n| set | values |\n| --- | --- |");
#define EMBER_CONSTANT(set, value, name, text) print_constant(#set, value, text);
#include "events.def"
    puts(" |\n\nThe bits of `omitted` are, from the lowest: tasks, waits, idle, gc, spans, "
         "counters,\n"
         "marks, sched and samples.");
    return 0;
}

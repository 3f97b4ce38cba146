#include "export/ember/redactor.h"

#include <string.h>

#define REDACTED "[redacted]"
#define BLANKS " \t\r\n"
#define WORD_BREAKS BLANKS "\"'`=,;:@&?|()[]{}<>"

/* Shorter words, such as -j or 8, tell nothing and turn up everywhere by chance. */
enum { LEAST_SECRET_BYTES = 4 };

struct redactor {
    GHashTable *programs; /* the names of the programs, which are kept */
    GHashTable *secrets;  /* the words of the arguments */
    GHashTable *hosts;    /* from a host's name, long or short, to what stands for it */
    uint32_t host_count;
    GStringChunk *texts;
};

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static void add_secret(struct redactor *redactor, const char *word)
{
    if (strlen(word) >= LEAST_SECRET_BYTES)
        g_hash_table_add(redactor->secrets, g_strdup(word));
}

static void note_command(struct redactor *redactor, const char *command)
{
    const char *arguments = NULL;
    g_hash_table_add(redactor->programs, command_program(command, &arguments));
    g_auto(GStrv) words = g_strsplit_set(arguments, WORD_BREAKS, -1);
    for (char **word = words; *word != NULL; word++) {
        add_secret(redactor, *word);
        add_secret(redactor, last_part(*word));
        if ((*word)[0] == '-' && g_ascii_isalpha((*word)[1])) /* as in -pSECRET */
            add_secret(redactor, *word + 2);
    }
}

/* Different hosts stay different, as each has CPUs of its own. */
static const char *host_alias(struct redactor *redactor, const char *host)
{
    if (host[0] == '\0')
        return host;
    if (!g_hash_table_contains(redactor->hosts, host)) {
        char *const alias = g_strdup_printf("host%u", ++redactor->host_count);
        g_hash_table_insert(redactor->hosts, g_strdup(host), alias);
        g_autofree char *short_name = g_strndup(host, strcspn(host, "."));
        add_secret(redactor, short_name);
    }
    return g_hash_table_lookup(redactor->hosts, host);
}

struct redactor *redactor_create(const struct trace_metadata *metadata)
{
    struct redactor *redactor = g_new0(struct redactor, 1);
    redactor->programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    redactor->secrets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    redactor->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    redactor->texts = g_string_chunk_new(4096);
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        note_command(redactor, metadata->processes[i].command);
        host_alias(redactor, metadata->processes[i].host);
    }
    return redactor;
}

void redactor_destroy(struct redactor *redactor)
{
    if (redactor == NULL)
        return;
    g_hash_table_unref(redactor->programs);
    g_hash_table_unref(redactor->secrets);
    g_hash_table_unref(redactor->hosts);
    g_string_chunk_free(redactor->texts);
    g_free(redactor);
}

void redactor_forget_texts(struct redactor *redactor)
{
    g_string_chunk_clear(redactor->texts);
}

/* A path has a root or names a file. That leaves out "I/O" and "operator/". */
static bool is_path(const char *word)
{
    const char *const name = last_part(word);
    const bool has_root = strchr("/.~", word[0]) != NULL && word[strspn(word, "/")] != '\0';
    return name != word && (has_root || strchr(name, '.') != NULL);
}

/* With `paths_only`, for a name that comes from a program's symbols and so quotes no argument. */
static const char *redacted_word(const struct redactor *redactor, const char *word, bool paths_only)
{
    const bool has_folder = is_path(word);
    const char *const name = has_folder ? last_part(word) : word;
    if (g_hash_table_contains(redactor->programs, name))
        return name;
    if (has_folder && strchr(name, '.') == NULL) /* it may itself be a folder */
        return REDACTED;
    if (paths_only)
        return name;
    const char *const alias = g_hash_table_lookup(redactor->hosts, name);
    return alias != NULL ? alias : g_hash_table_contains(redactor->secrets, name) ? REDACTED : name;
}

static const char *redacted_text(struct redactor *redactor, const char *text, bool paths_only)
{
    g_autoptr(GString) out = g_string_new(NULL);
    while (*text != '\0') {
        size_t length = strcspn(text, WORD_BREAKS);
        g_autofree char *word = g_strndup(text, length);
        /* A full stop may end a sentence, and be no part of the word. */
        if (!g_hash_table_contains(redactor->secrets, word))
            while (length > 0 && strchr(".!", word[length - 1]) != NULL)
                word[--length] = '\0';
        g_string_append(out, redacted_word(redactor, word, paths_only));
        const size_t stop_bytes = strspn(text + length, ".!");
        const size_t gap_bytes = stop_bytes + strspn(text + length + stop_bytes, WORD_BREAKS);
        g_string_append_len(out, text + length, (gssize)gap_bytes);
        text += length + gap_bytes;
    }
    return g_string_chunk_insert(redactor->texts, out->str);
}

/* These facts are words and numbers of emberline's own, which reports depend on. */
static bool is_plain_fact(const char *key)
{
    static const char *const keys[] = {
        "capabilities", "collector",   "cpu_list", "cpus",      "ranks",
        "runtime",      "sample_rate", "sampler",  "scheduler", "sparks",
        "stdin_pipe",   "stdout_pipe", NULL};
    return g_strv_contains(keys, key);
}

static void redact_process(struct redactor *redactor, ember_value *fields)
{
    const char *arguments = NULL;
    ember_value *const command = &fields[EMBER_F_PROCESS_BEGIN_COMMAND];
    g_autofree char *program = command_program(command->text, &arguments);
    command->text = g_string_chunk_insert(redactor->texts, program);
    fields[EMBER_F_PROCESS_BEGIN_HOST].text =
        host_alias(redactor, fields[EMBER_F_PROCESS_BEGIN_HOST].text);
}

void redact_fields(struct redactor *redactor, uint32_t type, ember_value *fields)
{
    if (type == EMBER_EV_PROCESS_BEGIN) {
        redact_process(redactor, fields);
    } else if (type == EMBER_EV_INFO) {
        ember_value *const value = &fields[EMBER_F_INFO_VALUE];
        value->text =
            redacted_text(redactor, value->text, is_plain_fact(fields[EMBER_F_INFO_KEY].text));
    } else if (type == EMBER_EV_SAMPLE) { /* whose other text is the name of a system call */
        ember_value *const variable = &fields[EMBER_F_SAMPLE_VARIABLE];
        if (variable->text[0] != '\0')
            variable->text = redacted_text(redactor, variable->text, true);
    } else {
        const ember_event_spec *spec = ember_event_describe(type);
        for (uint32_t i = 0; i < spec->field_count; i++)
            if (spec->fields[i].kind == EMBER_KIND_TEXT)
                fields[i].text = redacted_text(redactor, fields[i].text, false);
    }
}

void redact_site(struct redactor *redactor, ember_site_info *site)
{
    site->name = redacted_text(redactor, site->name, false);
    site->file = last_part(site->file);
}

void redact_frame(struct redactor *redactor, ember_frame_info *frame)
{
    frame->name = redacted_text(redactor, frame->name, true);
    frame->file = last_part(frame->file);
    frame->module = last_part(frame->module);
}

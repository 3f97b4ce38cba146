#include "model/commands.h"

#include <string.h>

#include "base/heap.h"

/* A program that is no known launcher, and runs fewer others than this in turn, is their driver. */
enum { LEAST_LAUNCHED = 8 };

/* The programs that one process ran, apart from its own forks. */
struct children {
    uint32_t count;
    int64_t last_end_ns;
    bool overlap;
};

static int by_beginning(const void *left, const void *right, void *user)
{
    const struct process_metadata *processes = user;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const int order = EMBER_ORDER(processes[a].info->begin_ns, processes[b].info->begin_ns);
    return order != 0 ? order : EMBER_ORDER(a, b);
}

static char *pid_key(const struct process_metadata *process, uint64_t pid)
{
    return g_strdup_printf("%" G_GUINT64_FORMAT " %s", pid, process->host);
}

/* The latest process so far that had this id, or NO_PROCESS. */
static uint32_t latest_with_pid(GHashTable *latest, const struct process_metadata *beside,
                                uint64_t pid)
{
    g_autofree char *key = pid_key(beside, pid);
    return pid != 0 ? GPOINTER_TO_UINT(g_hash_table_lookup(latest, key)) - 1 : NO_PROCESS;
}

static void find_lineages(struct commands *commands, const uint32_t *order)
{
    const struct process_metadata *processes = commands->metadata->processes;
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < commands->metadata->process_count; i++) {
        const struct process_metadata *process = &processes[order[i]];
        const uint32_t before = latest_with_pid(latest, process, process->pid);
        const bool is_exec = before != NO_PROCESS && processes[before].replaced;
        const uint32_t parent = is_exec ? commands->lineages[before].parent
                                        : latest_with_pid(latest, process, process->parent);
        commands->lineages[order[i]] = (struct lineage){
            .parent = parent,
            .predecessor = is_exec ? before : NO_PROCESS,
            .is_copy =
                parent != NO_PROCESS && (strcmp(process->command, processes[parent].command) == 0 ||
                                         strstr(process->command, "from multiprocessing.") != NULL),
        };
        g_hash_table_insert(latest, pid_key(process, process->pid), GUINT_TO_POINTER(order[i] + 1));
    }
}

/* Counts each program among the children of the process that its parent is a copy of. */
static struct children *count_children(const struct commands *commands, const uint32_t *order)
{
    const uint32_t count = commands->metadata->process_count;
    struct children *all = g_new0(struct children, count);
    g_autofree uint32_t *originals = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t index = order[i], parent = commands->lineages[index].parent;
        originals[index] = commands->lineages[index].is_copy ? originals[parent] : index;
        if (parent == NO_PROCESS || originals[index] != index)
            continue;
        const ember_process_info *info = commands->metadata->processes[index].info;
        struct children *children = &all[originals[parent]];
        children->overlap |= children->count++ > 0 && info->begin_ns < children->last_end_ns;
        children->last_end_ns = MAX(children->last_end_ns, info->end_ns);
    }
    return all;
}

static bool launches(const struct traced_command *command, const struct children *children)
{
    if (command->line.sort != PROGRAM_OTHER)
        return command->line.sort != PROGRAM_DRIVER;
    return command->launcher == NO_COMMAND || children->overlap ||
           children->count >= LEAST_LAUNCHED;
}

/* A program that only execs another, as `env` does, gives up its command to that one. */
static void add_command(struct commands *commands, uint32_t index, uint32_t launcher,
                        const struct children *children)
{
    const struct process_metadata *process = &commands->metadata->processes[index];
    const uint32_t before = commands->lineages[index].predecessor;
    const bool takes_over = before != NO_PROCESS && children[before].count == 0 &&
                            commands->items[commands->of_process[before]].process == before;
    commands->of_process[index] = takes_over ? commands->of_process[before] : commands->count++;
    struct traced_command *command = &commands->items[commands->of_process[index]];
    g_free(command->line.words);
    *command = (struct traced_command){
        .process = index,
        .launcher = launcher,
        .life = {takes_over ? command->life.from_ns : process->info->begin_ns,
                 process->info->end_ns},
        .line = vocabulary_add_line(commands->vocabulary, process->command),
        .upstream = NO_COMMAND,
        .downstream = NO_COMMAND,
    };
}

static void group_processes(struct commands *commands, const uint32_t *order)
{
    g_autofree struct children *children = count_children(commands, order);
    for (uint32_t i = 0; i < commands->metadata->process_count; i++) {
        const uint32_t index = order[i], parent = commands->lineages[index].parent;
        const struct process_metadata *process = &commands->metadata->processes[index];
        const uint32_t above = parent != NO_PROCESS ? commands->of_process[parent] : NO_COMMAND;
        struct traced_command *owner = above != NO_COMMAND ? &commands->items[above] : NULL;
        g_autofree char *program = command_program(process->command, NULL);
        if (above != NO_COMMAND && (commands->lineages[index].is_copy ||
                                    (!launches(owner, &children[owner->process]) &&
                                     !program_only_launches(program_sort_of(program))))) {
            commands->of_process[index] = above;
            owner->life.to_ns = MAX(owner->life.to_ns, process->info->end_ns);
            continue;
        }
        add_command(commands, index, above, children);
    }
}

static int64_t life_ns(const struct traced_command *command)
{
    return command->life.to_ns - command->life.from_ns;
}

static const char *pipe_of(const struct commands *commands, uint32_t command, const char *end)
{
    return metadata_fact(&commands->metadata->processes[commands->items[command].process], end);
}

/* For each pipe, one past the index of the longest command that has it as its "stdin_pipe" or its
 * "stdout_pipe". The commands that this one launches have it too. */
static GHashTable *find_holders(const struct commands *commands, const char *end)
{
    GHashTable *holders = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < commands->count; i++) {
        const char *pipe = pipe_of(commands, i, end);
        const guint known = pipe != NULL ? GPOINTER_TO_UINT(g_hash_table_lookup(holders, pipe)) : 0;
        if (pipe != NULL &&
            (known == 0 || life_ns(&commands->items[i]) > life_ns(&commands->items[known - 1])))
            g_hash_table_insert(holders, (char *)pipe, GUINT_TO_POINTER(i + 1));
    }
    return holders;
}

static uint32_t holder_of(GHashTable *holders, const char *pipe)
{
    return pipe != NULL ? GPOINTER_TO_UINT(g_hash_table_lookup(holders, pipe)) - 1 : NO_COMMAND;
}

/* The input of a command that no other command's output feeds comes from its launcher, unless that
 * had the pipe already. But make gives its jobs a pipe that nobody writes to. */
static uint32_t feeding_launcher(const struct commands *commands, uint32_t index)
{
    const uint32_t launcher = commands->items[index].launcher;
    if (launcher == NO_COMMAND || commands->items[launcher].line.sort == PROGRAM_MAKE ||
        g_strcmp0(pipe_of(commands, launcher, "stdin_pipe"),
                  pipe_of(commands, index, "stdin_pipe")) == 0)
        return NO_COMMAND;
    return launcher;
}

/* One of many short commands that write to a pipe in turn, as in a shell's loop, is no stage. */
static void find_pipelines(struct commands *commands)
{
    g_autoptr(GHashTable) readers = find_holders(commands, "stdin_pipe");
    g_autoptr(GHashTable) writers = find_holders(commands, "stdout_pipe");
    g_autoptr(GHashTable) writer_counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < commands->count; i++) {
        char *pipe = (char *)pipe_of(commands, i, "stdout_pipe");
        if (pipe != NULL)
            g_hash_table_insert(
                writer_counts, pipe,
                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(writer_counts, pipe)) + 1));
    }
    for (uint32_t i = 0; i < commands->count; i++) {
        struct traced_command *command = &commands->items[i];
        const char *input = pipe_of(commands, i, "stdin_pipe");
        const char *output = pipe_of(commands, i, "stdout_pipe");
        if (holder_of(readers, input) == i) {
            const uint32_t writer = holder_of(writers, input);
            command->upstream = writer != NO_COMMAND ? writer : feeding_launcher(commands, i);
        }
        const uint32_t reader = holder_of(readers, output);
        if (holder_of(writers, output) == i && reader != NO_COMMAND &&
            (GPOINTER_TO_UINT(g_hash_table_lookup(writer_counts, output)) == 1 ||
             2 * life_ns(command) >= life_ns(&commands->items[reader])))
            command->downstream = reader;
    }
}

/* A command's last instants may overlap its successor's first, by the error of their times. */
static void count_slots(struct commands *commands)
{
    g_autofree struct heap *running = g_new0(struct heap, commands->count);
    for (uint32_t i = 0; i < commands->count; i++) {
        const struct traced_command *command = &commands->items[i];
        if (command->launcher == NO_COMMAND)
            continue;
        struct traced_command *launcher = &commands->items[command->launcher];
        launcher->launched++;
        launcher->slots = MAX(launcher->slots, 1);
        if (command->upstream != NO_COMMAND && command->upstream != command->launcher)
            continue;
        struct heap *ends = &running[command->launcher];
        while (ends->count > 0 && ends->items[0].key <= command->life.from_ns)
            heap_pop(ends);
        heap_push(ends, command->life.to_ns - life_ns(command) / 20, NULL);
        launcher->slots = MAX(launcher->slots, (uint32_t)ends->count);
    }
    for (uint32_t i = 0; i < commands->count; i++)
        free(running[i].items);
}

struct commands *commands_create(const struct trace_metadata *metadata)
{
    const uint32_t count = metadata->process_count;
    struct commands *commands = g_new(struct commands, 1);
    *commands = (struct commands){
        .metadata = metadata,
        .items = g_new0(struct traced_command, count),
        .of_process = g_new0(uint32_t, count),
        .lineages = g_new0(struct lineage, count),
        .vocabulary = vocabulary_create(),
    };
    g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count + 1);
    for (uint32_t i = 0; i < count; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, by_beginning, metadata->processes);
    find_lineages(commands, &g_array_index(order, uint32_t, 0));
    group_processes(commands, &g_array_index(order, uint32_t, 0));
    find_pipelines(commands);
    count_slots(commands);
    return commands;
}

void commands_destroy(struct commands *commands)
{
    if (commands == NULL)
        return;
    for (uint32_t i = 0; i < commands->count; i++)
        g_free(commands->items[i].line.words);
    vocabulary_destroy(commands->vocabulary);
    g_free(commands->lineages);
    g_free(commands->of_process);
    g_free(commands->items);
    g_free(commands);
}

char *commands_name(const struct commands *commands, uint32_t command)
{
    return vocabulary_shorten(commands->vocabulary, &commands->items[command].line);
}

#include "analysis/explain/culprits.h"

#include "analysis/graph/jobs.h"

#include <string.h>

#include "model/model.h"

/* A command has parallel work of its own if this much of it is not on its busiest threads. */
#define THREADED_SHARE 0.1

/* A command that is this share of the run is simply the program, and the rest is its wrapping.
 * But a compiler is nobody's own program. */
#define WHOLE_RUN_SHARE 0.9

/* Among commands that run in turn, one that takes this share of the time is blamed by itself. So is
 * a job that owes this share of its build's idle time. Otherwise their launcher is. */
#define DOMINANT_SHARE 0.6
#define DOMINANT_JOB_SHARE 0.3

/* A job is late if an earlier start would save this share of the time for which it ends alone. */
#define LATE_SHARE 0.25

/* A pipeline that is less of the run than this is one more of its launcher's commands. */
#define LEAST_PIPELINE_SHARE 0.25

/* Stages that do less than this share of the first one's work only pass its output on. */
#define PASSING_SHARE 0.05

/* A longer pipeline is not followed to its ends. This also guards against a ring of pipes. */
enum { MOST_STAGES = 64 };

enum {
    /* Starting and ending a process takes most of the time of one that runs for less than this. */
    TINY_COMMAND_NS = 2500000,
    LEAST_TINY_COMMANDS = 100,
};

struct command_work {
    int64_t running_ns;  /* with all that it launched */
    int64_t own_ns;      /* of its own processes */
    int64_t shared_ns;   /* the part of that which went on in further threads and forks */
    int64_t parallel_ns; /* the lives of those of its commands that have parallel work */
    int64_t setup_ns;    /* the recorder's part of running_ns, at most */
    bool has_workers;
};

static int64_t life_ns(const struct traced_command *command)
{
    return command->life.to_ns - command->life.from_ns;
}

static bool is_threaded(const struct command_work *work)
{
    return work->has_workers || (double)work->shared_ns > THREADED_SHARE * (double)work->own_ns;
}

static void add_process(struct culprits *culprits, const struct model *model, uint32_t index)
{
    const struct process_metadata *process = &model->metadata->processes[index];
    const uint32_t number = culprits->commands->of_process[index];
    const struct traced_command *command = &culprits->commands->items[number];
    struct command_work *work = &culprits->work[number];
    int64_t all_ns = 0, busiest_ns = 0;
    for (uint32_t i = 0; i < process->info->thread_count; i++) {
        const struct model_thread *thread = &model->threads[process->info->first_thread + i];
        all_ns += thread->state_ns[STATE_RUNNING];
        busiest_ns = MAX(busiest_ns, thread->state_ns[STATE_RUNNING]);
        work->has_workers |= thread->was_worker || process->rank >= 0;
    }
    const bool is_worker = index != command->process && command->line.sort == PROGRAM_OTHER &&
                           culprits->commands->lineages[index].is_copy && !process->replaced;
    work->setup_ns += (int64_t)(process->cost_ps[EMBER_COST_START] / 1000);
    work->own_ns += all_ns;
    work->running_ns += all_ns;
    work->shared_ns += is_worker ? all_ns : all_ns - busiest_ns;
}

static bool measure_work(struct culprits *culprits, const struct progress *progress, GError **error)
{
    const struct commands *commands = culprits->commands;
    const struct trace_metadata *metadata = commands->metadata;
    const struct model_options options = {
        .range = range_whole(metadata->trace), .states_only = true, .progress = progress};
    struct model *model = model_create(metadata, &options, error);
    if (model == NULL)
        return false;
    for (uint32_t i = 0; i < metadata->process_count; i++)
        add_process(culprits, model, i);
    model_destroy(model);
    for (uint32_t i = commands->count; i-- > 0;) {
        if (commands->items[i].launcher == NO_COMMAND)
            continue;
        struct command_work *above = &culprits->work[commands->items[i].launcher];
        above->setup_ns += culprits->work[i].setup_ns;
        above->running_ns += culprits->work[i].running_ns;
        if (culprits->jobs->holds_build[i] || is_threaded(&culprits->work[i]))
            above->parallel_ns += life_ns(&commands->items[i]);
    }
    return true;
}

/* The work of a stage that feeds a command of its own does not include that command's. */
static int64_t stage_ns(const struct culprits *culprits, uint32_t stage, uint32_t beside)
{
    const struct command_work *work = &culprits->work[stage];
    return culprits->commands->items[beside].launcher == stage ? work->own_ns : work->running_ns;
}

/* The busiest of the other stages of a command's pipeline. */
static uint32_t next_busiest_stage(const struct culprits *culprits, uint32_t stage)
{
    const struct traced_command *all = culprits->commands->items;
    uint32_t busiest = NO_COMMAND;
    for (int goes_up = 0; goes_up <= 1; goes_up++) {
        uint32_t at = stage;
        for (uint32_t i = 0; i < MOST_STAGES; i++) {
            at = goes_up ? all[at].upstream : all[at].downstream;
            if (at == NO_COMMAND || at == stage)
                break;
            if (busiest == NO_COMMAND ||
                stage_ns(culprits, at, stage) > stage_ns(culprits, busiest, stage))
                busiest = at;
        }
    }
    return busiest;
}

/* Whether another command was there to wait for a stage, for most of its life. */
static bool is_beside(const struct commands *commands, uint32_t other, uint32_t stage)
{
    if (other == NO_COMMAND)
        return false;
    const struct interval a = commands->items[other].life, b = commands->items[stage].life;
    return 2 * (MIN(a.to_ns, b.to_ns) - MAX(a.from_ns, b.from_ns)) >= b.to_ns - b.from_ns;
}

static bool can_be_slow_stage(const struct culprits *culprits, uint32_t index, int64_t run_ns)
{
    const struct traced_command *command = &culprits->commands->items[index];
    const uint32_t other = next_busiest_stage(culprits, index);
    if (other == NO_COMMAND || command->launched > 1 ||
        (double)life_ns(command) < LEAST_PIPELINE_SHARE * (double)run_ns)
        return false;
    if (!is_beside(culprits->commands, command->upstream, index) &&
        !is_beside(culprits->commands, command->downstream, index))
        return false;
    return command->upstream != NO_COMMAND ||
           (double)stage_ns(culprits, other, index) >=
               PASSING_SHARE * (double)culprits->work[index].running_ns;
}

static struct culprit blame_job(const struct jobs *jobs, uint32_t index)
{
    const struct job *job = jobs_at(jobs, index);
    const struct parallel_build *build = jobs_build(jobs, job->build);
    if (job->idle_ns <= DOMINANT_JOB_SHARE * build->idle_ns)
        return (struct culprit){job->has_company ? LOSS_UNEVEN_COMMANDS : LOSS_COMMAND_CHAIN,
                                build->command};
    if (!job->has_company)
        return (struct culprit){jobs->commands->items[job->principal].launched > 1
                                    ? LOSS_COMMANDS_IN_TURN
                                    : LOSS_LONE_COMMAND,
                                job->principal};
    const bool is_late =
        (double)jobs_gain_if_first_ns(jobs, index) >= LATE_SHARE * (double)job->last_ns;
    return (struct culprit){is_late ? LOSS_LATE_COMMAND : LOSS_LONG_COMMAND, job->principal};
}

/* For a command whose launcher runs one at a time. */
static struct culprit blame_in_turn(const struct culprits *culprits, uint32_t index, int64_t run_ns)
{
    const struct traced_command *command = &culprits->commands->items[index];
    const struct traced_command *launcher = &culprits->commands->items[command->launcher];
    const struct culprit above = culprits->by_command[command->launcher];
    if (above.kind == LOSS_COMMANDS_IN_TURN && above.subject != command->launcher)
        return above;
    const int64_t serial_ns = life_ns(launcher) - culprits->work[command->launcher].parallel_ns;
    if (launcher->launched > 1 && (double)life_ns(command) < DOMINANT_SHARE * (double)serial_ns)
        return (struct culprit){LOSS_COMMANDS_IN_TURN, command->launcher};
    if ((double)life_ns(command) >= WHOLE_RUN_SHARE * (double)run_ns &&
        command->line.sort != PROGRAM_DRIVER)
        return (struct culprit){LOSS_NONE, index};
    return (struct culprit){LOSS_LONE_COMMAND, index};
}

/* Whether a launcher's time, with that of its commands, goes mostly into starting them. */
static bool launches_tiny_commands(const struct culprits *culprits, uint32_t index)
{
    const struct traced_command *launcher = &culprits->commands->items[index];
    const struct command_work *work = &culprits->work[index];
    return launcher->launched >= LEAST_TINY_COMMANDS &&
           work->running_ns - work->setup_ns < (int64_t)launcher->launched * TINY_COMMAND_NS;
}

/* Launchers come before their commands, so each can take over from the one above it. */
static struct culprit find_culprit(const struct culprits *culprits, uint32_t index, int64_t run_ns)
{
    const struct traced_command *command = &culprits->commands->items[index];
    const struct jobs *jobs = culprits->jobs;
    const uint32_t job = jobs->of_command[index];
    if (command->launcher != NO_COMMAND &&
        culprits->by_command[command->launcher].kind == LOSS_TINY_COMMANDS)
        return culprits->by_command[command->launcher];
    if (launches_tiny_commands(culprits, index))
        return (struct culprit){LOSS_TINY_COMMANDS, index};
    if (jobs->holds_build[index])
        return (struct culprit){LOSS_NONE, index};
    if (can_be_slow_stage(culprits, index, run_ns))
        return (struct culprit){LOSS_SLOW_STAGE, index};
    if (command->launcher == NO_COMMAND)
        return (struct culprit){LOSS_NONE, index};
    const struct culprit above = culprits->by_command[command->launcher];
    if (job != NO_JOB && jobs_at(jobs, job)->command == index)
        return blame_job(jobs, job);
    if (job != NO_JOB || above.kind == LOSS_SLOW_STAGE)
        return above;
    return blame_in_turn(culprits, index, run_ns);
}

static void find_culprits(struct culprits *culprits)
{
    const struct commands *commands = culprits->commands;
    const ember_trace_info *info = ember_trace_describe(commands->metadata->trace);
    for (uint32_t i = 0; i < commands->count; i++)
        culprits->by_command[i] = find_culprit(culprits, i, info->end_ns - info->begin_ns);

    /* A launcher's time between its commands is part of running them in turn. */
    for (uint32_t i = 0; i < commands->count; i++) {
        const struct culprit own = culprits->by_command[i];
        if (own.kind == LOSS_COMMANDS_IN_TURN &&
            program_only_launches(commands->items[own.subject].line.sort))
            culprits->by_command[own.subject] = own;
    }
}

struct culprits *culprits_create(const struct trace_metadata *metadata,
                                 const struct progress *progress, GError **error)
{
    struct culprits *culprits = g_new0(struct culprits, 1);
    const struct commands *commands = culprits->commands = commands_create(metadata);
    bool has_launcher = false;
    for (uint32_t i = 0; i < commands->count; i++)
        has_launcher |= commands->items[i].launched > 0;
    if (!has_launcher)
        return culprits;
    culprits->jobs = jobs_create(commands);
    culprits->work = g_new0(struct command_work, commands->count);
    culprits->by_command = g_new0(struct culprit, commands->count);
    if (!measure_work(culprits, progress, error)) {
        culprits_destroy(culprits);
        return NULL;
    }
    find_culprits(culprits);
    return culprits;
}

void culprits_destroy(struct culprits *culprits)
{
    if (culprits == NULL)
        return;
    jobs_destroy(culprits->jobs);
    commands_destroy(culprits->commands);
    g_free(culprits->by_command);
    g_free(culprits->work);
    g_free(culprits);
}

bool culprits_only_starts(const struct culprits *culprits, uint32_t thread)
{
    const uint32_t command = commands_of_thread(culprits->commands, thread);
    if (culprits->by_command == NULL || culprits->by_command[command].kind != LOSS_TINY_COMMANDS)
        return false;
    const struct command_work *work = &culprits->work[command];
    return program_only_launches(culprits->commands->items[command].line.sort) ||
           work->running_ns - work->setup_ns < TINY_COMMAND_NS;
}

struct culprit culprits_blame(const struct culprits *culprits, uint32_t thread, enum loss_kind kind)
{
    const uint32_t command = commands_of_thread(culprits->commands, thread);
    const struct culprit none = {LOSS_NONE, command};
    const bool waits_for_work =
        cause_of(kind) == CAUSE_SERIAL || kind == LOSS_UNEVEN_THREADS || kind == LOSS_SLOW_FEEDER;
    if (culprits->by_command == NULL || (!waits_for_work && kind != LOSS_TINY_COMMANDS))
        return none;
    const struct culprit culprit = culprits->by_command[command];
    if (culprit.kind == LOSS_TINY_COMMANDS)
        return culprits_only_starts(culprits, thread) ? culprit : none;
    return is_threaded(&culprits->work[command]) ? none : culprit;
}

/* A program's own forks are its workers, whatever else it runs. */
bool culprits_stands_by(const struct culprits *culprits, uint32_t thread)
{
    const struct commands *commands = culprits->commands;
    const uint32_t process = ember_trace_thread(commands->metadata->trace, thread)->process;
    const struct traced_command *command = &commands->items[commands->of_process[process]];
    return command->line.sort != PROGRAM_OTHER ||
           (!commands->lineages[process].is_copy &&
            (command->launched > 0 || command_is_stage(command)));
}

static void find_longest_launched(const struct commands *commands, uint32_t launcher,
                                  struct command_evidence *evidence)
{
    for (uint32_t i = launcher + 1; i < commands->count; i++) {
        if (commands->items[i].launcher == launcher &&
            life_ns(&commands->items[i]) >= evidence->other_ns) {
            evidence->other = i;
            evidence->other_ns = life_ns(&commands->items[i]);
        }
    }
}

static void describe_job(const struct jobs *jobs, struct culprit culprit,
                         struct command_evidence *evidence)
{
    const uint32_t index = jobs->of_command[culprit.subject];
    const struct job *job = jobs_at(jobs, index);
    const struct parallel_build *build = jobs_build(jobs, job->build);
    evidence->launcher = build->command;
    evidence->count = build->job_count;
    evidence->slots = build->slots;
    evidence->alone_ns = job->last_ns;
    evidence->is_last =
        index + 1 == build->first_job + build->job_count || job[1].life.from_ns >= job->life.to_ns;
    evidence->late_ns = job->life.from_ns - job->ready_ns;
    if (culprit.kind == LOSS_LATE_COMMAND)
        evidence->most_gain_ns = jobs_gain_if_first_ns(jobs, index);
}

/* Nothing in a trace shows whether commands that ran in turn could have run side by side. */
struct command_evidence culprits_evidence(const struct culprits *culprits, struct culprit culprit)
{
    const struct traced_command *subject = &culprits->commands->items[culprit.subject];
    struct command_evidence evidence = {
        .life_ns = life_ns(subject),
        .running_ns = culprits->work[culprit.subject].running_ns,
        .most_gain_ns = life_ns(subject),
        .launcher = subject->launcher,
        .other = NO_COMMAND,
    };
    switch (culprit.kind) {
    case LOSS_SLOW_STAGE:
        evidence.other = next_busiest_stage(culprits, culprit.subject);
        evidence.other_ns = stage_ns(culprits, evidence.other, culprit.subject);
        evidence.most_gain_ns = MAX(evidence.running_ns - evidence.other_ns, 0);
        break;
    case LOSS_COMMANDS_IN_TURN:
    case LOSS_TINY_COMMANDS:
    case LOSS_COMMAND_CHAIN:
    case LOSS_UNEVEN_COMMANDS:
        evidence.launcher = culprit.subject;
        evidence.count = subject->launched;
        evidence.slots = subject->slots;
        evidence.running_ns =
            MAX(evidence.running_ns - culprits->work[culprit.subject].setup_ns, 0);
        evidence.most_gain_ns = culprit.kind == LOSS_UNEVEN_COMMANDS ? evidence.life_ns : -1;
        find_longest_launched(culprits->commands, culprit.subject, &evidence);
        break;
    default:
        if (culprits->jobs->of_command[culprit.subject] != NO_JOB)
            describe_job(culprits->jobs, culprit, &evidence);
    }
    return evidence;
}

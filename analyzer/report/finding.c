/* Puts a finding into words: its reason, its evidence, and what to try. */
#include <math.h>

#include "base/units.h"
#include "report/commands.h"
#include "report/directive.h"
#include "report/explain.h"
#include "report/hidden.h"
#include "report/place.h"
#include "runtimes/runtime.h"

/* With so much time preempted, threads are slow at everything for that reason. */
#define CROWDED_SHARE 0.2

/* Locks that are waited for so often, and so briefly each time, cost more to pass than to hold. */
enum { MANY_WAITS = 1000, BRIEF_WAIT_NS = 20000 };

struct words {
    const char *reason;    /* " at FILE:LINE" follows it */
    const char *placeless; /* the reason where there is no line, or NULL if it is the same */
    const char *advice;    /* unless the process's runtime has its own */
};

#define SERIAL_PLACELESS "one thread works alone"
#define SERIAL_ADVICE                                                                              \
    "Split that work among the threads, make it shorter, or overlap it with the parallel work."

static const struct words words[LOSS_KIND_COUNT] = {
    [LOSS_SERIAL_BEFORE] = {"one thread works alone before the parallel work", SERIAL_PLACELESS,
                            SERIAL_ADVICE},
    [LOSS_SERIAL_AFTER] = {"one thread works alone after the parallel work", SERIAL_PLACELESS,
                           SERIAL_ADVICE},
    [LOSS_SERIAL_INSIDE] = {"one thread works alone in the code that starts", SERIAL_PLACELESS,
                            SERIAL_ADVICE},
    [LOSS_SERIAL_UNTIL] = {"one thread works alone while the others wait", SERIAL_PLACELESS,
                           SERIAL_ADVICE},
    [LOSS_ONE_THREAD] = {"one thread does all the work", "one thread does all the work",
                         "Split that work among threads or processes."},
    [LOSS_IN_TURN] = {"threads run one after another", NULL,
                      "Hand out all the work before waiting for any of it: start every thread or "
                      "job in one loop, and join them in a second."},
    [LOSS_IMPORTING] = {"one thread imports modules", NULL,
                        "This is a fixed cost, which shows because the run is short. Import less, "
                        "or give the program a larger input."},
    [LOSS_UNEVEN_TASKS] = {"the work is split unevenly among the tasks spawned",
                           "the work is split unevenly among the tasks",
                           "Split the work into more and smaller tasks, ten or more for each core, "
                           "so that a thread that finishes early finds another."},
    [LOSS_UNEVEN_CHUNKS] = {"the work is split unevenly among the chunks of the loop",
                            "the work is split unevenly among a loop's chunks",
                            "Use a smaller chunk size. If a chunk is one iteration or one section "
                            "already, split the longest, or use collapse."},
    [LOSS_UNEVEN_LOOP] = {"the threads get uneven shares of the parallel work",
                          "the threads get uneven shares of a parallel region",
                          "Hand the work out in small pieces as threads become free."},
    [LOSS_UNEVEN_THREADS] =
        {"the threads get uneven shares of the parallel work",
         "the threads get uneven shares of the work",
         "Even out the shares, or let each thread take small pieces from a common queue or "
         "counter. If they do that already, start the longest pieces first."},
    [LOSS_LONG_TASK] = {"the work is split unevenly, and a long task ends alone", NULL,
                        "Split the longest tasks."},
    [LOSS_FINE_TASKS] = {"the work is cut too fine", NULL, "Put more work in each task."},
    [LOSS_COLLECTOR] = {"the garbage collector reclaims what is allocated",
                        "the garbage collector runs", "Allocate less."},
    [LOSS_PREDECESSOR] =
        {"tasks wait for their predecessors, above all for those spawned",
         "tasks wait for their predecessors",
         "Shorten the chain: split those tasks into parts that can run side by side, drop "
         "dependences that are not needed, or give the other cores independent work."},
    [LOSS_CONDITION] =
        {"threads wait for another thread's signal", NULL,
         "The thread that signals sets the pace. Make its work shorter or share it among more "
         "threads. If the two only take turns, put a longer queue between them."},
    [LOSS_SLOW_FEEDER] = {"the workers wait for one thread, which is busy",
                          "the workers wait for one thread",
                          "That thread sets the pace. Make its work shorter, or move it into the "
                          "jobs that the workers run."},
    [LOSS_LATE_SENDER] = {"messages are sent late", NULL,
                          "Move work from the sender to those that wait, send sooner, or let the "
                          "receivers do other work meanwhile."},
    [LOSS_LATE_TAIL] = {"long work starts last, and ends alone, among the work made",
                        "long work starts last, and ends alone",
                        "Start the longest pieces first, or split them."},
    [LOSS_LOCK] = {"threads wait for the lock", "threads wait for a lock",
                   "Do less while holding the lock: compute outside it and only store the result "
                   "inside. Or give each thread, or each part of the data, its own."},
    [LOSS_INTERPRETER_LOCK] =
        {"threads take turns under the global interpreter lock (GIL) to run the code",
         "threads take turns under the global interpreter lock (GIL)",
         "Use processes for this work."},
    [LOSS_PASSING_JOBS] = {"passing jobs and results takes much of the time of the work made",
                           "passing jobs and results takes much of the time",
                           "Put more work in each message, and less data."},
    [LOSS_COMPILING] = {"the just-in-time compiler is at work", NULL,
                        "This is a cost of warming up, which shows because the run is short. Give "
                        "the program a larger input, or keep it running between jobs."},
    [LOSS_SCHEDULING] = {"the runtime takes long to hand out the work made",
                         "the runtime takes long to hand out work",
                         "Hand out fewer and larger pieces. If they are large already, look at how "
                         "soon the runtime "
                         "wakes idle threads, and whether they may take these tasks."},
    [LOSS_NO_THREAD] = {"there are too few threads for the tasks spawned",
                        "there are too few threads for the tasks",
                        "Run as many workers as there are cores."},
    [LOSS_START_AND_EXIT] = {"the runtime starts or exits", "the runtime starts and exits",
                             "This is a fixed cost, which shows because the run is short. Give the "
                             "program a larger input."},
    [LOSS_WAKING] = {"threads take time to wake for the parallel work", "threads take time to wake",
                     "Give the threads more work each time they are woken, or let them spin a "
                     "little before they sleep."},
    [LOSS_HANDOVER] = {"it takes time to hand work to a thread", NULL,
                       "Hand over many items at a time, and keep threads for the next job."},
    [LOSS_FINE_REGIONS] = {"the work is cut too fine, into tiny parallel regions", NULL,
                           "Make an outer loop parallel in place of this one, so that each region "
                           "has 100us of work or more for each thread."},
    [LOSS_FINE_STEPS] = {"the work is cut too fine, with little to do between barriers", NULL,
                         "Do 100us of work or more between barriers: join steps together, drop the "
                         "barriers that are not needed, or share out an outer loop."},
    [LOSS_FINE_CHUNKS] = {"the work is cut too fine, into tiny chunks of the loop",
                          "the work is cut too fine, into tiny chunks of a loop",
                          "Give the schedule a larger chunk size, or use a static or guided one."},
    [LOSS_FINE_THREADS] = {"the work is cut too fine, with a thread started for each piece", NULL,
                           "Start one thread for each core, once, and give each many pieces."},
    [LOSS_FINE_MESSAGES] = {"the work is cut too fine, with a thread woken for each item", NULL,
                            "Pass the items in batches of 100us of work or more."},
    [LOSS_GC] = {"threads stop for the collections set off", "threads stop for garbage collections",
                 "Collect less often: allocate less, start with a larger heap, and remove explicit "
                 "collections."},
    [LOSS_SLEEP] = {"threads sleep", NULL,
                    "Remove the sleep, or wait for the event itself. If the wait is needed, run "
                    "more threads than cores so that others work meanwhile."},
    [LOSS_IO] = {"threads wait for input or output", NULL,
                 "Overlap it with the work: use larger buffers, a thread of its own for it, or "
                 "more threads than cores."},
    [LOSS_TRANSFER] = {"every rank waits for messages in transit", NULL,
                       "Send fewer or smaller messages, or overlap them with work."},
    [LOSS_ASLEEP] = {"threads sleep or wait for the outside world in the code that starts",
                     "threads sleep or wait for the outside world",
                     "Find the call that blocks, such as a read, a timer or a page fault on a "
                     "mapped file, and overlap it with the work."},
    [LOSS_PREEMPTED] =
        {"the system gives no CPU to the threads started", "the system gives the threads no CPU",
         "Check that no other program or CPU quota takes their time, that they are not bound to "
         "the same CPU, and that threads or ranks that spin do not outnumber the CPUs."},
    [LOSS_OVERSUBSCRIBED] = {"more threads want to run than there are CPUs", NULL,
                             "Run fewer threads: no more in all than CPUs. A thread that spins "
                             "keeps the one that it waits for from running."},
    [LOSS_STOPPED] = {"the run was stopped, as by Ctrl+Z", NULL,
                      "This is no fault of the program. Leave that time out with --from and --to, "
                      "or record again."},
    [LOSS_INFLATION] =
        {"the same work takes longer than in the baseline,",
         "the same work takes longer than in the baseline",
         "Threads that run side by side share caches and the paths to memory, and two on one core "
         "share that too. Work in smaller blocks, move less data, or try fewer threads."},
    [LOSS_STALL] = {"threads wait for the recorder", NULL,
                    "This is the cost of recording, not of the program. Raise EMBERLINE_BUFFER, "
                    "record fewer classes with EMBERLINE_EVENTS, or write to a faster disk."},
    [LOSS_EVENTS] = {"recording so many events takes time", NULL,
                     "This is the cost of recording, not of the program. It shrinks with larger "
                     "tasks, or with fewer classes in EMBERLINE_EVENTS."},
    [LOSS_MISSING] = {"the trace does not say what happened", NULL,
                      "Record again with every class of event, and with EMBERLINE_WHEN_FULL=wait. "
                      "`emberline check` lists what is missing."},
};

/* In place of the reasons above, where the line is the busy thread's hottest. */
static const char *const busy_reasons[LOSS_KIND_COUNT] = {
    [LOSS_SERIAL_BEFORE] = SERIAL_PLACELESS ", mostly",
    [LOSS_SERIAL_AFTER] = SERIAL_PLACELESS ", mostly",
    [LOSS_SERIAL_INSIDE] = SERIAL_PLACELESS ", mostly",
    [LOSS_SERIAL_UNTIL] = SERIAL_PLACELESS ", mostly",
    [LOSS_ONE_THREAD] = "one thread does all the work, mostly",
    [LOSS_UNEVEN_THREADS] = "the threads get uneven shares, and the last to finish is busy",
    [LOSS_CONDITION] = "threads wait for a signal from one that is busy",
};

static const char *process_noun(const struct process_metadata *process)
{
    for (const struct runtime *const *runtime = runtimes; *runtime != NULL; runtime++)
        if ((*runtime)->process_noun != NULL && (*runtime)->detect(process))
            return (*runtime)->process_noun;
    return "process";
}

static const char *runtimes_reason(const struct explanation *explanation,
                                   const struct finding *finding)
{
    const struct process_metadata *process = &explanation->metadata->processes[finding->process];
    const char *reason = NULL;
    for (size_t i = 0; runtimes[i] != NULL && reason == NULL; i++)
        if (runtimes[i]->reason != NULL && runtimes[i]->detect(process))
            reason = runtimes[i]->reason(explanation, finding);
    return reason;
}

static char *reason_with_place(const struct explanation *explanation, const struct finding *finding)
{
    const char *special = runtimes_reason(explanation, finding);
    if (special != NULL)
        return g_strdup(special);
    const struct words *own = &words[finding->kind];
    const struct process_metadata *process = &explanation->metadata->processes[finding->process];
    const bool has_place = ((process->capabilities & CAN_LINES) != 0 || finding->stack != 0) &&
                           (finding->cause != CAUSE_PREEMPTED || finding->confined_cpus > 0);
    g_autofree char *place = has_place ? place_info_text(&finding->place) : NULL;
    g_autofree char *late =
        g_strdup_printf("the others wait for %s %" G_GINT64_FORMAT ", which is late",
                        process_noun(process), finding->rank);

    g_autofree char *hidden = loss_is_hidden(finding->kind) ? hidden_reason(finding) : NULL;
    const char *reason = own->reason;
    if (hidden != NULL)
        reason = hidden;
    else if (finding->rank >= 0)
        reason = late;
    else if (place == NULL)
        reason = own->placeless != NULL ? own->placeless : own->reason;
    else if (finding->too_fine && finding->kind == LOSS_SCHEDULING)
        reason = "the work is cut too fine";
    else if (finding->kind == LOSS_FINE_STEPS && finding->code_count > 0 &&
             explanation_has_too_many_threads(explanation))
        reason = "the work is cut too fine, among more threads than CPUs, started";
    else if (finding->is_at_hot_line && busy_reasons[finding->kind] != NULL)
        reason = busy_reasons[finding->kind];
    else if (finding->delayed)
        reason = "one thread is held up, and ends late, in the parallel work";
    const char *at = finding->place.line != 0 ? "at" : "in";
    return place != NULL ? g_strdup_printf("%s %s %s", reason, at, place) : g_strdup(reason);
}

char *finding_reason(const struct explanation *explanation, const struct finding *finding)
{
    if (loss_blames_command(finding->kind))
        return command_reason(explanation, finding);
    g_autofree char *reason = reason_with_place(explanation, finding);
    g_autofree char *command = finding_command_label(explanation, finding);
    return command != NULL ? g_strdup_printf("%s, in %s", reason, command)
                           : g_steal_pointer(&reason);
}

static void tell_waits(GString *text, const struct finding *finding, const char *one,
                       const char *many)
{
    g_string_printf(text, "%s %s cost %s of the cores' time", units_count(finding->count).text,
                    finding->count == 1 ? one : many, units_time(finding->lost_ns).text);
    if (finding->count != 1)
        g_string_append_printf(
            text, "; the costliest lasted %s",
            units_time((double)(finding->worst.to_ns - finding->worst.from_ns)).text);
    g_string_append_c(text, '.');
}

static void tell_steps(GString *text, const struct finding *finding, uint32_t cores)
{
    g_string_printf(text, "Cores stood empty for %s at the end of %s %s.",
                    units_time(finding->lost_ns).text, units_count(finding->count).text,
                    finding->count == 1 ? "step" : "steps");
    if (finding->delayed)
        g_string_append_printf(text, " Uneven shares explain only %s of that.",
                               units_time(finding->lost_ns - finding->delayed_ns).text);
    else
        g_string_append_printf(text,
                               " %s piece took %s, where an even share of the step's work was %s.",
                               finding->count > 1 ? "At worst, the last" : "The last",
                               units_time(finding->own_ns).text,
                               units_time((finding->own_ns + finding->beside_ns) / cores).text);
}

static void tell_chain(GString *text, const struct finding *finding,
                       const struct explanation *explanation)
{
    const double work_ns = (double)explanation->graph_work_ns;
    const double span_ns = (double)explanation->graph_span_ns;
    g_string_printf(
        text,
        "While these ran, other tasks existed but none was ready, and cores stood empty for %s.",
        units_time(finding->lost_ns).text);
    if (span_ns > 0)
        g_string_append_printf(
            text, " The longest chain is %s of %s of work: a parallelism of %.2f.",
            units_time(span_ns).text, units_time(work_ns).text, work_ns / span_ns);
}

static void tell_lock(GString *text, const struct finding *finding, const ember_trace *trace)
{
    tell_waits(text, finding, "wait", "waits");
    g_autofree char *holder = place_text(trace, finding->holder_site);
    if (holder != NULL)
        g_string_append_printf(text, " Its holder was at %s.", holder);
}

static void tell_collections(GString *text, const struct finding *finding,
                             const struct summary *summary)
{
    if (finding->count > 0)
        tell_waits(text, finding, "collection", "collections");
    else
        g_string_printf(text, "Samples find %s of the cores' time in the collector.",
                        units_time(finding->lost_ns).text);
    if (summary->stopping.count > 0)
        g_string_append_printf(
            text, " In elapsed time, collecting took %s, and stopping the threads for it %s.",
            units_time((double)summary->phase_ns[PHASE_GC]).text,
            units_time(summary->stopping.total).text);
    if (!isnan(summary->work_balance))
        g_string_append_printf(text, " The balance of parallel collections was %s.",
                               units_share(summary->work_balance).text);
}

static void tell_scheduling(GString *text, const struct finding *finding)
{
    if (finding->task_count == 0)
        g_string_printf(text, "Threads spent %s in the runtime, or beside work that was ready.",
                        units_time(finding->lost_ns).text);
    else
        g_string_printf(
            text, "%s %s did %s of work each on average, and each cost %s to make and hand out.",
            units_count(finding->task_count).text,
            finding->task_count == 1 ? "task or chunk" : "tasks or chunks",
            units_time(finding->task_mean_ns).text,
            units_time(finding->lost_ns / (double)finding->task_count).text);
}

static void tell_pieces(GString *text, const struct finding *finding, const char *pieces)
{
    g_string_printf(
        text, "%s %s had %s of work each on average, and each cost %s of the cores' time.",
        units_count(finding->task_count).text, pieces, units_time(finding->task_mean_ns).text,
        units_time(finding->lost_ns / (double)finding->task_count).text);
}

static void tell_preemption(GString *text, const struct finding *finding, uint32_t cores)
{
    g_string_printf(text, "Threads were ready to run, and had no CPU, for %s.",
                    units_time(finding->lost_ns).text);
    if (finding->confined_cpus > 0)
        g_string_append_printf(text, " They only ever ran on %u of the %u CPUs.",
                               finding->confined_cpus, cores);
}

char *finding_evidence(const struct explanation *explanation, const struct finding *finding)
{
    if (loss_blames_command(finding->kind))
        return command_evidence(explanation, finding);
    if (loss_is_hidden(finding->kind))
        return hidden_evidence(finding);
    GString *text = g_string_new(NULL);
    const struct quantity lost = units_time(finding->lost_ns);
    const struct quantity own = units_time(finding->own_ns);
    const struct quantity beside = units_time(finding->beside_ns);
    switch (finding->kind) {
    case LOSS_SERIAL_BEFORE:
    case LOSS_SERIAL_AFTER:
    case LOSS_SERIAL_INSIDE:
    case LOSS_SERIAL_UNTIL:
    case LOSS_ONE_THREAD:
    case LOSS_SLOW_FEEDER:
        tell_waits(text, finding, "period of work on one thread", "periods of work on one thread");
        break;
    case LOSS_IN_TURN:
        tell_waits(text, finding, "turn", "turns");
        g_string_append(text, " Each thread's work ended before the next one's began.");
        break;
    case LOSS_HANDOVER:
        g_string_printf(text, "Samples show %s in those calls.", lost.text);
        break;
    case LOSS_FINE_REGIONS:
        tell_pieces(text, finding, "parallel regions");
        break;
    case LOSS_FINE_STEPS:
        tell_pieces(text, finding, "waits at a barrier");
        if (explanation_has_too_many_threads(explanation))
            g_string_append_printf(text, " %u threads shared %u CPUs, so they had to take turns.",
                                   explanation->summary->model->most_threads,
                                   explanation->summary->model->cpus);
        break;
    case LOSS_FINE_CHUNKS:
        tell_pieces(text, finding, "chunks");
        break;
    case LOSS_FINE_THREADS:
        tell_pieces(text, finding, "threads");
        break;
    case LOSS_FINE_MESSAGES:
        tell_pieces(text, finding, "wake-ups");
        break;
    case LOSS_OVERSUBSCRIBED:
        g_string_printf(text,
                        "%u threads shared %u CPUs, and on average %.1f were runnable. Those with "
                        "work to do had no CPU for %s.",
                        explanation->summary->model->most_threads,
                        explanation->summary->model->cpus, finding->runnable, lost.text);
        hidden_tell_busy_waiting(text, finding);
        break;
    case LOSS_UNEVEN_TASKS:
    case LOSS_UNEVEN_CHUNKS:
    case LOSS_UNEVEN_LOOP:
    case LOSS_UNEVEN_THREADS:
        tell_steps(text, finding, explanation->cores);
        break;
    case LOSS_PREDECESSOR:
        tell_chain(text, finding, explanation);
        break;
    case LOSS_LATE_SENDER:
        tell_waits(text, finding, "period of work before a message",
                   "periods of work before a message");
        break;
    case LOSS_LATE_TAIL:
        g_string_printf(text,
                        "A piece of %s started only after others had done most of their %s of "
                        "work. With the longest first, cores would have stood empty for %s less.",
                        own.text, beside.text, lost.text);
        break;
    case LOSS_LOCK:
        tell_lock(text, finding, explanation->metadata->trace);
        break;
    case LOSS_SCHEDULING:
        tell_scheduling(text, finding);
        break;
    case LOSS_LONG_TASK:
        g_string_printf(text, "Cores stood empty for %s while tasks ran this code.", lost.text);
        break;
    case LOSS_FINE_TASKS:
    case LOSS_COLLECTOR:
        g_string_printf(
            text, "The %s cost %s of the cores' time, beside %s of work.",
            finding->kind == LOSS_COLLECTOR ? "collector" : "scheduler", lost.text,
            units_time(explanation->useful * explanation_capacity_ns(explanation)).text);
        break;
    case LOSS_NO_THREAD:
        g_string_printf(text,
                        "Cores stood empty for %s while tasks were ready and no thread was free.",
                        lost.text);
        break;
    case LOSS_WAKING:
        tell_waits(text, finding, "waking", "wakings");
        break;
    case LOSS_PASSING_JOBS:
    case LOSS_COMPILING:
        g_string_printf(
            text, "Samples find %s of the cores' time there, beside %s of work.", lost.text,
            units_time(explanation->useful * explanation_capacity_ns(explanation)).text);
        break;
    case LOSS_STOPPED:
    case LOSS_IMPORTING:
    case LOSS_START_AND_EXIT:
        g_string_printf(text, "That cost %s of the cores' time.", lost.text);
        break;
    case LOSS_GC:
        tell_collections(text, finding, explanation->summary);
        break;
    case LOSS_PREEMPTED:
        tell_preemption(text, finding, explanation->cores);
        break;
    case LOSS_INFLATION:
        g_string_printf(text, "This work took %s, against %s in the baseline.", own.text,
                        beside.text);
        g_string_append(text, explanation->samples->running_count == 0
                                  ? " Only samples could show whether threads share a cache line."
                                  : "");
        break;
    case LOSS_EVENTS:
        g_string_printf(text, "Recording %s events cost about %s of the cores' time.",
                        units_count(explanation->summary->model->events).text, lost.text);
        break;
    case LOSS_MISSING:
        g_string_printf(text, "Events are missing for %s of the cores' time.", lost.text);
        break;
    case LOSS_ASLEEP:
        g_string_printf(text, "%s of the cores' time went in waits that left no event.", lost.text);
        break;
    default:
        tell_waits(text, finding, "wait", "waits");
    }
    if (finding->places > 1)
        g_string_append_printf(text,
                               " That is the sum for %s places, of which this is the costliest.",
                               units_count(finding->places).text);
    return g_string_free(text, FALSE);
}

static const char *general_advice(const struct explanation *explanation,
                                  const struct finding *finding)
{
    if (finding->busy_waiting.is_one_thread)
        return "Let the thread that spins sleep instead: join the others, or wait on a condition "
               "variable.";
    if (finding->kind == LOSS_FINE_STEPS && explanation_has_too_many_threads(explanation))
        return "Run fewer threads, one for each CPU, and give each a larger part. Every thread "
               "beyond that adds a sleep and a wake-up to each barrier.";
    if (finding->kind == LOSS_LOCK && finding->count >= MANY_WAITS &&
        finding->lost_ns < BRIEF_WAIT_NS * (double)finding->count)
        return "The lock is held briefly but taken very often, so take it less often: put many "
               "items in each job or update, or let each thread keep its own data and merge it "
               "at the end.";
    if (finding->too_fine && finding->kind == LOSS_SCHEDULING)
        return "Make each piece larger, 100us or more: put many items in one task, or make plain "
               "calls below some depth.";
    if (finding->kind == LOSS_ONE_THREAD &&
        finding->worst_thread != metadata_main_thread(explanation->metadata, finding->process))
        return "Only one worker ever had work, so the program's input may be a single "
               "piece of work. Cut it into several, with a smaller block or chunk size, and check "
               "the number of threads that it is asked for.";
    if (finding->kind == LOSS_UNEVEN_CHUNKS && finding->task_count <= finding->count)
        return "One chunk holds the whole loop. Give its schedule a smaller chunk size.";
    if (finding->delayed && explanation->losses[CAUSE_PREEMPTED] > CROWDED_SHARE)
        return "The shares are even, but the system kept a thread from a CPU. Mend the preempted "
               "time first, or record on a quieter machine.";
    if (finding->delayed)
        return "The shares are even, so look on the timeline for what holds the last thread up: a "
               "late start, a lock, or input and output.";
    if (finding->confined_cpus > 0)
        return "Remove the affinity that binds the threads together. If there is none, the system "
               "packed them so: give each a CPU of its own, as OMP_PROC_BIND=true does.";
    if (finding->kind == LOSS_MISSING && explanation->metadata->unseen.any_missing)
        return "Something that ran was not recorded. The notes say what, and how to see it.";
    return words[finding->kind].advice;
}

char *finding_advice(const struct explanation *explanation, const struct finding *finding)
{
    char *advice = loss_blames_command(finding->kind) ? command_advice(explanation, finding)
                                                      : directive_advice(explanation, finding);
    for (size_t i = 0; runtimes[i] != NULL && advice == NULL; i++)
        advice = runtime_advise(runtimes[i], explanation, finding);
    if (advice == NULL && loss_is_hidden(finding->kind))
        advice = hidden_advice(finding);
    return advice != NULL ? advice : g_strdup(general_advice(explanation, finding));
}

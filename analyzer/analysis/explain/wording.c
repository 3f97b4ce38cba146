#include "analysis/explain/wording.h"

#include <math.h>

#include "analysis/explain/place.h"
#include "base/units.h"

/* Below this, the runtime's cost for a task is a large part of it. */
enum { SMALL_TASK_NS = 20000 };

/* With so much time preempted, threads are slow at everything for that reason. */
#define CROWDED_SHARE 0.2

struct words {
    const char *reason; /* " at FILE:LINE" follows it, or else `placeless` stands alone */
    const char *placeless;
    const char *advice;
    const char *openmp; /* in place of the advice, or NULL */
};

#define SERIAL_ADVICE                                                                              \
    "Split that work among the threads, make it shorter, or overlap it with the parallel work."
#define SERIAL_OPENMP                                                                              \
    "Put that work in a parallel loop or in tasks, make it shorter, or overlap it with the "       \
    "parallel work."
#define SERIAL_PLACELESS "one thread works alone"

static const struct words words[LOSS_COUNT] = {
    [LOSS_SERIAL_BEFORE] = {"one thread works alone before the parallel work", SERIAL_PLACELESS,
                            SERIAL_ADVICE, SERIAL_OPENMP},
    [LOSS_SERIAL_AFTER] = {"one thread works alone after the parallel work", SERIAL_PLACELESS,
                           SERIAL_ADVICE, SERIAL_OPENMP},
    [LOSS_SERIAL_INSIDE] = {"one thread works alone in the code that starts", SERIAL_PLACELESS,
                            SERIAL_ADVICE, SERIAL_OPENMP},
    [LOSS_SERIAL_UNTIL] = {"one thread works alone while the others wait", SERIAL_PLACELESS,
                           SERIAL_ADVICE, SERIAL_OPENMP},
    [LOSS_UNEVEN_TASKS] = {"the work is split unevenly among the tasks spawned",
                           "the work is split unevenly among the tasks",
                           "Split the work into more and smaller tasks, ten or more for each core, "
                           "so that a thread that finishes early finds another.",
                           NULL},
    [LOSS_UNEVEN_CHUNKS] = {"the work is split unevenly among the chunks of the loop",
                            "the work is split unevenly among a loop's chunks",
                            "Use a smaller chunk size. If a chunk is one iteration or one section "
                            "already, split the longest, or use collapse.",
                            NULL},
    [LOSS_UNEVEN_LOOP] = {"the threads get uneven shares of the parallel work",
                          "the threads get uneven shares of a parallel region",
                          "Hand the work out in small pieces as threads become free.",
                          "Hand the iterations out as threads become free, with schedule(dynamic) "
                          "or schedule(guided)."},
    [LOSS_UNEVEN_THREADS] =
        {"the threads get uneven shares of the parallel work",
         "the threads get uneven shares of the work",
         "Even out the shares, or let each thread take small pieces from a common queue or "
         "counter. If they do that already, start the longest pieces first.",
         NULL},
    [LOSS_PREDECESSOR] =
        {"tasks wait for their predecessors, above all for those spawned",
         "tasks wait for their predecessors",
         "Shorten the chain: split those tasks into parts that can run side by side, drop "
         "dependences that are not needed, or give the other cores independent work.",
         NULL},
    [LOSS_CONDITION] =
        {"threads wait for another thread's signal", "threads wait for another thread's signal",
         "The thread that signals sets the pace. Make its work shorter or share it among more "
         "threads. If the two only take turns, put a longer queue between them.",
         NULL},
    [LOSS_LATE_SENDER] = {"messages are sent late", "messages are sent late",
                          "Move work from the sender to the ranks that wait, send sooner, or let "
                          "the receivers do other work meanwhile (MPI_Irecv).",
                          NULL},
    [LOSS_LATE_TAIL] = {"long work starts last, and ends alone, among the work made",
                        "long work starts last, and ends alone",
                        "Start the longest pieces first, or split them.",
                        "Start the longest pieces first (sort them, or give tasks a priority "
                        "clause), or split them."},
    [LOSS_LOCK] = {"threads wait for the lock", "threads wait for a lock",
                   "Do less while holding the lock: compute outside it and only store the result "
                   "inside. Or give each thread, or each part of the data, its own.",
                   "Do less while holding the lock: compute outside it and only store the result "
                   "inside, or use a reduction or an atomic."},
    [LOSS_SCHEDULING] =
        {"the runtime takes long to hand out the work made",
         "the runtime takes long to hand out work",
         "The work is coarse enough, so look at the runtime: how soon it wakes idle threads, and "
         "whether they may take these tasks.",
         "The work is coarse enough, so threads are slow to take it. Try OMP_WAIT_POLICY=active, "
         "and avoid a taskwait that keeps a thread from other tasks."},
    [LOSS_NO_THREAD] =
        {"there are too few threads for the tasks spawned",
         "there are too few threads for the tasks", "Run as many workers as there are cores.",
         "Spawn the tasks inside a parallel region with as many threads as there are cores."},
    [LOSS_START_AND_EXIT] = {"the runtime starts or exits", "the runtime starts and exits",
                             "This is a fixed cost, which shows because the run is short. Give the "
                             "program a larger input.",
                             NULL},
    [LOSS_WAKING] = {"threads take time to wake for the parallel work", "threads take time to wake",
                     "Give the threads more work each time they are woken, or let them spin a "
                     "little before they sleep.",
                     "Use fewer and longer parallel regions (move `parallel` out of the enclosing "
                     "loop), or set OMP_WAIT_POLICY=active."},
    [LOSS_GC] = {"threads stop for the collections set off", "threads stop for garbage collections",
                 "Collect less often: allocate less, start with a larger heap, and remove explicit "
                 "collections.",
                 NULL},
    [LOSS_SLEEP] = {"threads sleep", "threads sleep",
                    "Remove the sleep, or wait for the event itself. If the wait is needed, run "
                    "more threads than cores so that others work meanwhile.",
                    NULL},
    [LOSS_IO] = {"threads wait for input or output", "threads wait for input or output",
                 "Overlap it with the work: use larger buffers, a thread of its own for it, or "
                 "more threads than cores.",
                 NULL},
    [LOSS_TRANSFER] =
        {"every rank waits for messages in transit", "every rank waits for messages in transit",
         "Send fewer or smaller messages, or overlap them with work (MPI_Isend, MPI_Irecv).", NULL},
    [LOSS_ASLEEP] = {"threads sleep or wait for the outside world in the code that starts",
                     "threads sleep or wait for the outside world",
                     "Find the call that blocks, such as a read, a timer or a page fault on a "
                     "mapped file, and overlap it with the work.",
                     NULL},
    [LOSS_PREEMPTED] =
        {"the system gives no CPU to the threads started", "the system gives the threads no CPU",
         "Check that no other program or CPU quota takes their time, that they are not bound to "
         "the same CPU, and that threads or ranks that spin do not outnumber the CPUs.",
         NULL},
    [LOSS_INFLATION] =
        {"the same work takes longer than in the baseline,",
         "the same work takes longer than in the baseline",
         "Look for data that threads write close together (false sharing), and pad it to 128 bytes "
         "or keep it local. Otherwise they compete for memory or cache: work in smaller blocks.",
         NULL},
    [LOSS_STALL] = {"threads wait for the recorder", "threads wait for the recorder",
                    "This is the cost of recording, not of the program. Raise EMBERLINE_BUFFER, "
                    "record fewer classes with EMBERLINE_EVENTS, or write to a faster disk.",
                    NULL},
    [LOSS_EVENTS] = {"recording so many events takes time", "recording so many events takes time",
                     "This is the cost of recording, not of the program. It shrinks with larger "
                     "tasks, or with fewer classes in EMBERLINE_EVENTS.",
                     NULL},
    [LOSS_MISSING] = {"the trace does not say what happened",
                      "the trace does not say what happened",
                      "Record again with every class of event, and with EMBERLINE_WHEN_FULL=wait. "
                      "`emberline check` lists what is missing.",
                      NULL},
};

enum dialect dialect_of(const struct trace_metadata *metadata)
{
    const uint64_t types = ember_trace_describe(metadata->trace)->types;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const char *runtime = metadata_fact(&metadata->processes[i], "runtime");
        if (runtime != NULL && g_ascii_strncasecmp(runtime, "ghc", 3) == 0)
            return DIALECT_HASKELL;
    }
    return types & EMBER_BIT(REGION_BEGIN) ? DIALECT_OPENMP : DIALECT_PLAIN;
}

/* The mean work of the tasks or chunks made at the account's site, or -1 if there are none. */
static double mean_piece_ns(const struct setting *setting, const struct account *account)
{
    const uint64_t count = *ledger_pieces(setting->ledger, account->worst.site);
    return count > 0 ? *ledger_work(setting->ledger, account->worst.site) / (double)count : -1;
}

static bool is_too_fine(const struct setting *setting, const struct account *account)
{
    const double mean_ns = mean_piece_ns(setting, account);
    return account->worst.loss == LOSS_SCHEDULING && mean_ns >= 0 && mean_ns < SMALL_TASK_NS;
}

/* The shares were even, but one of them was held up. */
static bool is_delay(const struct account *account)
{
    return account->delayed_ns > account->lost_ns / 2;
}

static bool is_crowded(const struct setting *setting)
{
    return setting->losses[CAUSE_PREEMPTED] > CROWDED_SHARE;
}

/* How many CPUs the preempted threads were kept to, if that is fewer than the cores; else 0. Unless
 * they filled those CPUs, it was other programs that kept them there. */
static uint32_t confined_to(const struct setting *setting, const struct account *account)
{
    const uint32_t count = (uint32_t)__builtin_popcountll(account->cpus);
    const bool filled =
        (double)setting->summary->cpu_ns >= 0.8 * count * (double)setting->elapsed_ns;
    return account->worst.loss == LOSS_PREEMPTED && filled && count < MIN(setting->cores, 64)
               ? count
               : 0;
}

char *wording_reason(const struct setting *setting, const struct account *account, int64_t rank)
{
    const struct words *own = &words[account->worst.loss];
    const ember_trace *trace = setting->ledger->trace;
    const bool placeless =
        setting->dialect == DIALECT_HASKELL ||
        (account->worst.loss == LOSS_PREEMPTED && confined_to(setting, account) == 0);
    g_autofree char *place = placeless ? NULL : place_text(trace, account->worst.site);
    const char *at = ember_trace_site(trace, account->worst.site)->line != 0 ? "at" : "in";
    g_autofree char *late =
        g_strdup_printf("the others wait for rank %" G_GINT64_FORMAT ", which is late", rank);
    const char *reason = rank >= 0                       ? late
                         : place == NULL                 ? own->placeless
                         : is_too_fine(setting, account) ? "the work is cut too fine"
                         : is_delay(account)
                             ? "one thread is held up, and ends late, in the parallel work"
                             : own->reason;
    return place != NULL ? g_strdup_printf("%s %s %s", reason, at, place) : g_strdup(reason);
}

static char *times_text(uint64_t times, const char *one, const char *many)
{
    return g_strdup_printf("%s %s", units_count(times).text, times == 1 ? one : many);
}

static struct quantity length_of(struct interval when)
{
    return units_time((double)(when.to_ns - when.from_ns));
}

static char *evidence_of_waits(const struct account *account, const char *one, const char *many)
{
    g_autofree char *times = times_text(account->times, one, many);
    if (account->times == 1)
        return g_strdup_printf("%s cost %s of the cores' time.", times,
                               units_time(account->lost_ns).text);
    return g_strdup_printf("%s cost %s of the cores' time; the costliest lasted %s.", times,
                           units_time(account->lost_ns).text, length_of(account->worst.when).text);
}

static char *evidence_of_step(const struct setting *setting, const struct account *account)
{
    const struct booking *worst = &account->worst;
    g_autofree char *times = times_text(account->times, "step", "steps");
    if (is_delay(account))
        return g_strdup_printf(
            "Cores stood empty for %s at the end of %s. Uneven shares explain only %s of that.",
            units_time(account->lost_ns).text, times,
            units_time(account->lost_ns - account->delayed_ns).text);
    const double mean_ns = (worst->own_ns + worst->beside_ns) / setting->cores;
    return g_strdup_printf("Cores stood empty for %s at the end of %s. %s piece took %s, where an "
                           "even share of the step's work was %s.",
                           units_time(account->lost_ns).text, times,
                           account->times > 1 ? "At worst, the last" : "The last",
                           units_time(worst->own_ns).text, units_time(mean_ns).text);
}

static char *evidence_of_chain(const struct setting *setting, const struct account *account)
{
    const struct graph *graph = setting->graph;
    GString *text = g_string_new(NULL);
    g_string_printf(
        text,
        "While these ran, other tasks existed but none was ready, and cores stood empty for %s.",
        units_time(account->lost_ns).text);
    if (graph != NULL && graph->exists && graph->span_ns > 0)
        g_string_append_printf(
            text, " The longest chain is %s of %s of work: a parallelism of %.2f.",
            units_time((double)graph->span_ns).text, units_time((double)graph->work_ns).text,
            (double)graph->work_ns / (double)graph->span_ns);
    return g_string_free(text, FALSE);
}

static char *evidence_of_lock(const struct setting *setting, const struct account *account)
{
    g_autofree char *waits = evidence_of_waits(account, "wait", "waits");
    g_autofree char *holder = place_text(setting->ledger->trace, account->worst.other_site);
    return holder != NULL ? g_strdup_printf("%s Its holder was at %s.", waits, holder)
                          : g_steal_pointer(&waits);
}

static char *evidence_of_collections(const struct setting *setting, const struct account *account)
{
    const struct summary *summary = setting->summary;
    g_autofree char *waits = evidence_of_waits(account, "collection", "collections");
    GString *text = g_string_new(waits);
    if (summary->stopping.count > 0)
        g_string_append_printf(
            text, " In elapsed time, collecting took %s, and stopping the threads for it %s.",
            units_time((double)summary->phase_ns[PHASE_GC]).text,
            units_time(summary->stopping.total).text);
    if (!isnan(summary->work_balance))
        g_string_append_printf(text, " The balance of parallel collections was %s.",
                               units_share(summary->work_balance).text);
    return g_string_free(text, FALSE);
}

static char *evidence_of_scheduling(const struct setting *setting, const struct account *account)
{
    const uint64_t count = *ledger_pieces(setting->ledger, account->worst.site);
    if (count == 0)
        return g_strdup_printf("Threads spent %s in the runtime, or beside work that was ready.",
                               units_time(account->lost_ns).text);
    g_autofree char *pieces = times_text(count, "task or chunk", "tasks or chunks");
    return g_strdup_printf(
        "%s did %s of work each on average, and each cost %s to make and hand out.", pieces,
        units_time(mean_piece_ns(setting, account)).text,
        units_time(account->lost_ns / (double)count).text);
}

static char *evidence_of_preemption(const struct setting *setting, const struct account *account)
{
    const uint32_t cpus = confined_to(setting, account);
    g_autofree char *where = cpus > 0 ? g_strdup_printf(" They only ever ran on %u of the %u CPUs.",
                                                        cpus, setting->cores)
                                      : g_strdup("");
    return g_strdup_printf("Threads were ready to run, and had no CPU, for %s.%s",
                           units_time(account->lost_ns).text, where);
}

char *wording_evidence(const struct setting *setting, const struct account *account)
{
    const struct booking *worst = &account->worst;
    const struct quantity lost = units_time(account->lost_ns);
    switch (worst->loss) {
    case LOSS_SERIAL_BEFORE:
    case LOSS_SERIAL_AFTER:
    case LOSS_SERIAL_INSIDE:
    case LOSS_SERIAL_UNTIL:
        return evidence_of_waits(account, "stretch of work on one thread",
                                 "stretches of work on one thread");
    case LOSS_UNEVEN_TASKS:
    case LOSS_UNEVEN_CHUNKS:
    case LOSS_UNEVEN_LOOP:
    case LOSS_UNEVEN_THREADS:
        return evidence_of_step(setting, account);
    case LOSS_PREDECESSOR:
        return evidence_of_chain(setting, account);
    case LOSS_LATE_SENDER:
        return evidence_of_waits(account, "stretch of work before a message",
                                 "stretches of work before a message");
    case LOSS_LATE_TAIL:
        return g_strdup_printf(
            "A piece of %s started only after others had done most of their %s of work. With the "
            "longest first, cores would have stood empty for %s less.",
            units_time(worst->own_ns).text, units_time(worst->beside_ns).text, lost.text);
    case LOSS_LOCK:
        return evidence_of_lock(setting, account);
    case LOSS_SCHEDULING:
        return evidence_of_scheduling(setting, account);
    case LOSS_NO_THREAD:
        return g_strdup_printf(
            "Cores stood empty for %s while tasks were ready and no thread was free.", lost.text);
    case LOSS_WAKING:
        return evidence_of_waits(account, "waking", "wakings");
    case LOSS_START_AND_EXIT:
        return g_strdup_printf("Cores stood empty for %s meanwhile.", lost.text);
    case LOSS_GC:
        return evidence_of_collections(setting, account);
    case LOSS_PREEMPTED:
        return evidence_of_preemption(setting, account);
    case LOSS_INFLATION:
        return g_strdup_printf("This work took %s, against %s in the baseline.",
                               units_time(worst->own_ns).text, units_time(worst->beside_ns).text);
    case LOSS_EVENTS:
        return g_strdup_printf("Recording %s events cost about %s of the cores' time.",
                               units_count(setting->summary->model->events).text, lost.text);
    case LOSS_MISSING:
        return g_strdup_printf("Events are missing for %s of the cores' time.", lost.text);
    case LOSS_ASLEEP:
        return g_strdup_printf("%s of the cores' time went in waits that left no event.",
                               lost.text);
    default:
        return evidence_of_waits(account, "wait", "waits");
    }
}

char *wording_advice(const struct setting *setting, const struct account *account, int64_t rank)
{
    const struct words *own = &words[account->worst.loss];
    const bool openmp = setting->dialect == DIALECT_OPENMP;
    char *special =
        setting->dialect == DIALECT_HASKELL ? haskell_advice(setting, account->worst.loss) : NULL;
    if (special != NULL)
        return special;
    if (rank >= 0)
        return g_strdup_printf("Move work from rank %" G_GINT64_FORMAT
                               " to the ranks that wait for it, or let them do other work "
                               "meanwhile (MPI_Irecv, MPI_Iallreduce).",
                               rank);
    if (is_too_fine(setting, account))
        return g_strdup_printf(
            "Make each piece larger, 100us or more: %s.",
            openmp ? "put many items in one task (taskloop with a grainsize), or make plain calls "
                     "below some depth"
                   : "put many items in one task, or make plain calls below some depth");
    if (is_delay(account))
        return g_strdup(
            is_crowded(setting)
                ? "The shares are even, but the system kept a thread from a CPU. Mend the "
                  "preempted time first, or record on a quieter machine."
                : "The shares are even, so look on the timeline for what holds the last thread "
                  "up: a late start, a lock, or input and output.");
    if (confined_to(setting, account) > 0)
        return g_strdup(
            "Remove the affinity that binds the threads together. If there is none, the system "
            "packed them so: give each a CPU of its own, as OMP_PROC_BIND=true does.");
    return g_strdup(openmp && own->openmp != NULL ? own->openmp : own->advice);
}

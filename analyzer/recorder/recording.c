#include "recorder/recording.h"

#include <errno.h>
#include <unistd.h>

#include "base/units.h"
#include "recorder/child.h"
#include "recorder/collector.h"
#include "recorder/preload.h"
#include "recorder/shared_file.h"

/* A helper often ends just after the program, when it sees its pipe close. */
#define SURVIVOR_PATIENCE_NS (100 * EMBER_MS)

/* With no destination, the program runs unrecorded. With no images, the recorder inside the
 * program writes the file itself. */
struct recording {
    struct recording_request request;
    struct ember_settings settings;
    uint64_t run;
    struct destination *destination;
    struct images *images;
    struct collector *collector;
    struct eventlogs *eventlogs;
    struct cpu_audit *audit;
    struct tree *tree;
    struct signals signals;
    int64_t open_ns, close_ns; /* 0 leaves an end of the window open */
    GArray *unseen;
};

static bool has_window(const struct recording_request *request)
{
    return request->delay_ns != 0 || request->duration_ns != 0;
}

static void stop_recording(struct recording *recording, const GError *error)
{
    recording->request.warn("not recording: %s", error->message);
    g_clear_pointer(&recording->collector, collector_destroy);
    g_clear_pointer(&recording->images, images_destroy);
    g_clear_pointer(&recording->destination, destination_destroy);
}

static bool create_images(struct recording *recording, GError **error)
{
    const struct images_options options = {recording->destination, recording->run,
                                           recording->settings, recording->request.sample_rate,
                                           recording->request.warn};
    recording->images = images_create(&options, error);
    if (recording->images != NULL)
        recording->collector =
            collector_create(recording->images, recording->eventlogs, options.warn, error);
    return recording->collector != NULL;
}

/* An eventlog cannot be cut to a window, and is merged into a file. A Haskell program that the user
 * names has its log all the same. Returns the arguments for such a program, or else NULL. */
static char **prepare_eventlogs(struct recording *recording)
{
    struct recording_request *const request = &recording->request;
    char **const argv = eventlogs_prepare(recording->eventlogs, request->program);
    struct ember_settings *const settings = &recording->settings;
    const bool is_partial =
        has_window(request) || settings->keep_bytes != 0 || settings->classes != EMBER_ALL_CLASSES;
    if (is_partial && argv == NULL) {
        eventlogs_refuse(recording->eventlogs, "Record without --delay, --duration, EMBERLINE_KEEP "
                                               "and EMBERLINE_EVENTS.");
    } else if (is_partial) {
        request->warn("a Haskell program is recorded whole: --delay, --duration, EMBERLINE_KEEP "
                      "and EMBERLINE_EVENTS do not apply");
        request->delay_ns = request->duration_ns = 0;
        g_unsetenv("EMBERLINE_KEEP");
        g_unsetenv("EMBERLINE_EVENTS");
        ember_settings_read(settings, request->warn);
    }
    if (!destination_is_file(recording->destination) &&
        (argv == NULL || !destination_spool(recording->destination)))
        eventlogs_refuse(recording->eventlogs, "Record to a file.");
    return argv;
}

/* Lets the recorder inside the program write the file, as with EMBERLINE_TRACE alone. */
static char **hand_over(const struct recording *recording, char **envp)
{
    g_autofree char *absolute =
        g_canonicalize_filename(destination_path(recording->destination), NULL);
    g_autoptr(GString) pattern = g_string_new(absolute);
    g_string_replace(pattern, "%", "%%", 0);
    g_autofree char *found = g_find_program_in_path(recording->request.program[0]);
    if (found != NULL)
        destination_hand_over(recording->destination);
    return g_environ_setenv(preload_add(envp), EMBER_TRACE_VARIABLE, pattern->str, TRUE);
}

/* Chooses how to record, and returns the program's environment. */
static char **prepare_launch(struct recording *recording)
{
    char **envp = g_environ_unsetenv(g_get_environ(), EMBER_TRACE_VARIABLE);
    envp = g_environ_unsetenv(envp, EMBER_RUN_VARIABLE);
    if (recording->destination == NULL)
        return envp;
    g_autoptr(GError) error = NULL;
    const bool may_share_memory = shared_file_most_bytes() >= EMBER_LEAST_FILE_BYTES;
    if (!may_share_memory && !has_window(&recording->request))
        return hand_over(recording, envp);
    if (may_share_memory && create_images(recording, &error))
        return g_environ_setenv(preload_add(envp), EMBER_RECORDER_VARIABLE,
                                collector_address(recording->collector), TRUE);
    if (!may_share_memory)
        error_set(&error, ERROR_FAILED, "--delay and --duration need `ulimit -f` to allow 256 MiB");
    stop_recording(recording, error);
    return envp;
}

static void on_child(void *user)
{
    struct recording *const recording = user;
    tree_reap(recording->tree);
    if (tree_has_root_ended(recording->tree, &(int){0}))
        recording->signals.program = 0;
}

static bool start_images(struct recording *recording, GError **error)
{
    const struct recording_request *const request = &recording->request;
    const int64_t open_ns = ember_monotonic_ns() + request->delay_ns;
    if (!images_start(recording->images, request->delay_ns != 0 ? open_ns : 0, error))
        return false;
    recording->open_ns = request->delay_ns != 0 ? open_ns : 0;
    recording->close_ns = request->duration_ns != 0 ? open_ns + request->duration_ns : 0;
    collector_start(recording->collector, recording->tree);
    return true;
}

/* Returns 0, or why the program could not be run. */
static int launch_program(struct recording *recording)
{
    const bool can_merge =
        recording->destination != NULL && shared_file_most_bytes() >= EMBER_LEAST_FILE_BYTES;
    g_auto(GStrv) with_log = can_merge ? prepare_eventlogs(recording) : NULL;
    char *const *const argv = with_log != NULL ? with_log : recording->request.program;
    g_auto(GStrv) envp = prepare_launch(recording);
    recording->tree = tree_create();
    const pid_t pid = child_launch(argv, envp, &recording->signals.given);
    if (pid < 0)
        return errno;
    signals_pass_to(&recording->signals, pid);
    eventlogs_note_launch(recording->eventlogs, (uint32_t)pid);
    g_autoptr(GError) error = NULL;
    if (recording->images != NULL && !start_images(recording, &error))
        stop_recording(recording, error);
    tree_follow_child(recording->tree,
                      &(struct tree_options){recording->images,
                                             recording->images != NULL ? recording->audit : NULL,
                                             recording->open_ns},
                      (uint32_t)pid, recording->request.program);
    return 0;
}

static bool check_running_process(uint32_t id, GError **error)
{
    uint32_t pid = 0, parent = 0;
    struct process_stat stat;
    if (kill((pid_t)id, 0) != 0 && errno == EPERM)
        return error_set(error, ERROR_FAILED,
                         "process %u belongs to another user. Record it as that user, or as root",
                         id);
    if (!procfs_read_family(id, &pid, &parent) || !procfs_read_stat(pid, &stat) || stat.is_zombie)
        return error_set(error, ERROR_FAILED, "there is no process %u", id);
    return pid == id || error_set(error, ERROR_FAILED,
                                  "%u is a thread. Give the id of its process, %u", id, pid);
}

static bool attach(struct recording *recording, GError **error)
{
    recording->tree = tree_create();
    if (!create_images(recording, error) || !start_images(recording, error))
        return false;
    tree_follow_running(
        recording->tree,
        &(struct tree_options){recording->images, recording->audit, recording->open_ns},
        recording->request.pid);
    return true;
}

/* Failing to write is no reason not to run the program, but a refused path is. */
static bool open_destination(struct recording *recording, GError **error)
{
    GError *failure = NULL;
    recording->destination = destination_create(recording->request.output, recording->run,
                                                recording->request.warn, &failure);
    if (failure != NULL && (recording->request.program == NULL ||
                            g_error_matches(failure, ANALYZER_ERROR, ERROR_REFUSED))) {
        g_propagate_error(error, failure);
        return false;
    }
    if (failure != NULL)
        stop_recording(recording, failure);
    g_clear_error(&failure);
    return true;
}

struct recording *recording_start(const struct recording_request *request, int *launch_error,
                                  GError **error)
{
    struct recording *const recording = g_new(struct recording, 1);
    *recording = (struct recording){
        .request = *request,
        .run = ember_random(),
        .eventlogs = eventlogs_create(request->warn),
        .audit = cpu_audit_create(),
        .signals = {.on_child = on_child, .user = recording},
        .unseen = g_array_new(TRUE, TRUE, sizeof(struct ember_unseen)),
    };
    ember_settings_read(&recording->settings, request->warn);
    *launch_error = 0;
    const bool launches = request->program != NULL;
    if ((launches || check_running_process(request->pid, error)) &&
        open_destination(recording, error) &&
        (signals_init(&recording->signals) ||
         error_set(error, ERROR_FAILED, "cannot watch for signals: %s", g_strerror(errno))) &&
        (launches ? (*launch_error = launch_program(recording)) == 0 : attach(recording, error)))
        return recording;
    recording_destroy(recording);
    return NULL;
}

bool recording_has_program_ended(const struct recording *recording, int *wait_status)
{
    return tree_has_root_ended(recording->tree, wait_status);
}

static bool is_program_running(const struct recording *recording)
{
    return !recording_has_program_ended(recording, &(int){0});
}

static bool has_descendants(const struct recording *recording)
{
    return tree_has_processes(recording->tree);
}

static gboolean note_time_is_up(void *flag)
{
    *(bool *)flag = true;
    return G_SOURCE_REMOVE;
}

/* Runs the main loop while something holds, but not past `until_ns` unless that is 0. */
static void run_while(const struct recording *recording, bool (*holds)(const struct recording *),
                      int64_t until_ns)
{
    bool is_time_up = false;
    const int64_t left_ms = (until_ns - ember_monotonic_ns()) / EMBER_MS + 1;
    const guint timer = until_ns != 0 ? g_timeout_add((guint)CLAMP(left_ms, 0, G_MAXINT),
                                                      note_time_is_up, &is_time_up)
                                      : 0;
    while (!is_time_up && !recording->signals.was_told_to_end && holds(recording))
        g_main_context_iteration(NULL, TRUE);
    if (timer != 0 && !is_time_up)
        g_source_remove(timer);
}

static struct ember_unseen describe_missing_time(int64_t missing_ns)
{
    g_autofree char *what = g_strdup_printf(
        "%s of CPU time went to threads or processes that were not seen, and counts as unknown.",
        units_time((double)missing_ns).text);
    const char *const advice =
        "A program with no recorder inside is seen only if it lives for some milliseconds. "
        "Link it dynamically, and start it with its environment and as the same user.";
    return (struct ember_unseen){g_intern_string(what), advice, true};
}

/* Writes what no process's own stream can say. Without images, survivors have no streams. */
static void write_audit(struct recording *recording, const struct ember_unseen *survivors)
{
    tree_close_audit(recording->tree);
    if (recording->images != NULL && recording->settings.keep_ns != 0)
        cpu_audit_forget_before(recording->audit,
                                ember_monotonic_ns() - recording->settings.keep_ns);
    const int64_t missing_ns = cpu_audit_missing_ns(recording->audit);
    if (missing_ns > 0) {
        const struct ember_unseen missing = describe_missing_time(missing_ns);
        g_array_append_val(recording->unseen, missing);
    }
    if (survivors != NULL && recording->images == NULL)
        g_array_append_vals(recording->unseen, survivors, 1);
    if (destination_size_bytes(recording->destination) > 0)
        cpu_audit_write(recording->audit, recording->destination, recording->run,
                        recording->images != NULL ? images_totals(recording->images).count + 1 : 2,
                        recording->unseen);
}

/* Returns whether the trace could be written. */
static bool complete_trace(struct recording *recording, const struct ember_unseen *survivors)
{
    if (recording->images != NULL) {
        while (!images_are_written(recording->images))
            g_main_context_iteration(NULL, TRUE);
        if (images_totals(recording->images).has_failed)
            return false;
    }
    write_audit(recording, survivors);
    if (recording->images != NULL)
        images_list_unseen(recording->images, recording->unseen);
    eventlogs_merge(recording->eventlogs, recording->destination, recording->unseen);
    const int error = destination_unspool(recording->destination);
    if (error != 0)
        recording->request.warn("cannot write %s: %s", destination_path(recording->destination),
                                g_strerror(error));
    return error == 0;
}

struct recording_outcome recording_follow(struct recording *recording)
{
    run_while(recording, is_program_running, recording->close_ns);
    if (!is_program_running(recording))
        run_while(recording, has_descendants,
                  recording->request.waits_for_descendants
                      ? recording->close_ns
                      : ember_monotonic_ns() + SURVIVOR_PATIENCE_NS);
    g_clear_pointer(&recording->collector, collector_destroy);

    /* With --wait, the end of the recording was the user's own choice. */
    const struct ember_unseen *const survivors =
        tree_stop(recording->tree,
                  !is_program_running(recording) && !recording->request.waits_for_descendants);
    if (recording->destination == NULL || !complete_trace(recording, survivors))
        return (struct recording_outcome){0};
    return (struct recording_outcome){
        .path = destination_path(recording->destination),
        .size_bytes = destination_size_bytes(recording->destination),
        .unseen = (const struct ember_unseen *)recording->unseen->data,
    };
}

void recording_await_program(struct recording *recording)
{
    if (recording->request.program != NULL)
        run_while(recording, is_program_running, 0);
}

void recording_destroy(struct recording *recording)
{
    int wait_status = -1;
    const bool has_ended =
        recording->tree != NULL && recording_has_program_ended(recording, &wait_status);
    collector_destroy(recording->collector);
    eventlogs_destroy(recording->eventlogs);
    tree_destroy(recording->tree);
    images_destroy(recording->images);
    destination_destroy(recording->destination);
    cpu_audit_destroy(recording->audit);
    g_array_unref(recording->unseen);
    signals_finish(&recording->signals);
    if (has_ended && recording->request.program != NULL)
        signals_die_as_program(&recording->signals, wait_status);
    g_free(recording);
}

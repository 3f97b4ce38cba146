/* emberline-viewer: the program that `emberline view` and `emberline render` execute. It parses
 * their options, opens the traces, and shows a window or saves a picture. */
#include <math.h>

#include "cli/view/view.h"
#include "commands/flame.h"
#include "draw/draw.h"
#include "draw/picture.h"
#include "state/spool.h"
#include "window/window.h"

enum { FIRST_BYTES_WAIT_MS = 5000, FIRST_BYTES_STEP_MS = 50 };

/* The traces named on the command line, until a view takes them over. --from and --to are looked up
 * in the first. */
struct sessions {
    struct session all[MAX_DOCUMENTS];
    struct spool spools[MAX_DOCUMENTS]; /* with --follow, the copies of pipes */
    uint32_t count;
};

static bool open_sessions(const struct options *options, struct sessions *sessions, GError **error)
{
    const struct command_line *line = &options->line;

    for (; sessions->count < line->operand_count; sessions->count++) {
        const bool first = sessions->count == 0;
        const char *copy = sessions->spools[sessions->count].path;
        if (!session_open(
                &sessions->all[sessions->count],
                (const char *[]){copy[0] != '\0' ? copy : line->operands[sessions->count], NULL},
                first ? line->from : NULL, first ? line->to : NULL, error))
            return false;
    }
    return true;
}

static void close_sessions(struct sessions *sessions)
{
    for (uint32_t i = 0; i < sessions->count; i++)
        session_close(&sessions->all[i]);
}

static void fill_view(struct view *view, const struct options *options, struct sessions *sessions)
{
    view->theme = options->theme;
    view->layers = options->layers;
    view->follows = options->follows;
    view->highlights_critical = options->highlights_critical;
    for (uint32_t i = 0; i < sessions->count; i++) {
        struct session *session = &sessions->all[i];
        document_add(view, session->paths[0],
                     loaded_trace_create(session->paths[0], g_steal_pointer(&session->trace),
                                         g_steal_pointer(&session->metadata)));
        document_name(view->documents[i], options->line.operands[i]);
    }
    if (sessions->count == 0)
        return;

    const struct range range = sessions->all[0].range;
    const int64_t begin_ns = view->documents[0]->loaded->begin_ns;
    const double from_ns = (double)(range.from_ns - begin_ns);
    const double to_ns =
        options->line.to != NULL ? (double)(range.to_ns - begin_ns) : view_extent_ns(view);
    view_show(view, from_ns, to_ns - from_ns);
}

/* Opens the traces for --follow. The recorder may not have written anything yet, so this tries
 * again for some seconds, and for as long as an empty pipe stays open. */
static bool open_growing(const struct options *options, struct sessions *sessions, GError **error)
{
    for (uint32_t i = 0; i < options->line.operand_count; i++) {
        if (!spool_start(&sessions->spools[i], options->line.operands[i], error))
            return false;
    }
    for (uint32_t waited_ms = 0;; waited_ms += FIRST_BYTES_STEP_MS) {
        bool hopeful = waited_ms < FIRST_BYTES_WAIT_MS;

        for (uint32_t i = 0; i < options->line.operand_count; i++)
            hopeful |= spool_is_empty_and_open(&sessions->spools[i]);
        if (open_sessions(options, sessions, hopeful ? NULL : error))
            return true;
        if (!hopeful)
            return false;
        g_usleep((gulong)FIRST_BYTES_STEP_MS * 1000);
    }
}

static void show_window(const struct options *options, struct sessions *sessions, GError **error)
{
    struct window *window = window_create(options->width, options->height, options->scale, error);
    struct view view;

    if (window == NULL)
        return;
    view_init(&view, window_wake, window);
    fill_view(&view, options, sessions);
    if (sessions->count == 0)
        prompt_open(&view, PROMPT_OPEN);
    window_run(window, &view);
    view_finish(&view);
    window_destroy(window);
}

static int run_view(const struct command *command, int argc, char **argv, GError **error)
{
    struct options options = {0};
    struct sessions sessions = {0};

    if (options_parse_view(command, argc, argv, &options, error) &&
        (options.follows ? open_growing(&options, &sessions, error)
                         : open_sessions(&options, &sessions, error)))
        show_window(&options, &sessions, error);
    close_sessions(&sessions);
    options_finish(&options);
    return STATUS_DONE;
}

/* Makes the picture tall enough for every track at its least height, and a tenth more. */
static void heighten(struct view *view)
{
    const double needed = view->height - view->layout.tracks.h + view->layout.content_height * 1.1;

    view->height = floor(MIN(needed, PICTURE_MOST_PIXELS / MAX(view->scale, 1)));
    view_lay_out(view);
}

static void save_timeline(const struct options *options, struct sessions *sessions, GError **error)
{
    struct view view;

    view_init(&view, NULL, NULL);
    view.is_picture = true;
    view.jobs.progress = command_progress();
    view.scale = options->scale > 0 ? options->scale : 1;
    if (options->width > 0) {
        view.width = options->width;
        view.height = options->height;
    }
    fill_view(&view, options, sessions);
    view_update(&view);
    if (options->width == 0 && view.layout.content_height > view.layout.tracks.h)
        heighten(&view);
    for (uint32_t i = 0; i < view.document_count && *error == NULL; i++) {
        const struct document *document = view.documents[i];
        struct session borrowed = sessions->all[i];
        borrowed.trace = document->loaded->trace;
        borrowed.metadata = document->loaded->metadata;
        if (document->loaded->index == NULL)
            error_set(error, ERROR_FAILED, "%s: %s", borrowed.name, document->notices.warning);
        else
            session_warn(&borrowed);
    }
    if (*error == NULL && options->highlights_critical && !view.highlights_critical)
        command_warn("warning: %s", view.message);
    if (*error == NULL)
        view_save_picture(&view, options->output, error);
    view_finish(&view);
}

static int run_render(const struct command *command, int argc, char **argv, GError **error)
{
    struct options options = {0};
    struct sessions sessions = {0};

    if (options_parse_render(command, argc, argv, &options, error)) {
        if (options.flame)
            render_flame(&options, error);
        else if (open_sessions(&options, &sessions, error))
            save_timeline(&options, &sessions, error);
    }
    close_sessions(&sessions);
    options_finish(&options);
    return STATUS_DONE;
}

int main(int argc, char **argv)
{
    static const struct command view = VIEW_COMMAND(run_view), render = RENDER_COMMAND(run_render);

    if (argc > 1 && (strcmp(argv[1], view.name) == 0 || strcmp(argv[1], render.name) == 0))
        return command_main(strcmp(argv[1], view.name) == 0 ? &view : &render, argc - 1, argv + 1);
    command_warn("this program is run by 'emberline view' and 'emberline render'");
    return STATUS_USAGE;
}

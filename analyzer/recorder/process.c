#include "recorder/process.h"

#include <sys/wait.h>

#include "record/common/facts.h"
#include "recorder/death.h"

/* How long an image seen from outside may still turn out to have a recorder inside. Even a static
 * program may, if it links libemberline.a; and a large one can take long to load. */
#define SHORT_PROBATION_NS (250 * EMBER_MS)
#define LONG_PROBATION_NS (3 * EMBER_SECOND)

/* A child that does less than this between its fork and its exec is not worth an image. */
#define IDLE_IMAGE_CPU_NS EMBER_MS

static struct ember_usage first_thread_usage(const struct process *process)
{
    struct ember_thread_reading reading = {0};
    ember_read_thread_times(process->pid, process->pid, &reading);
    ember_read_thread_status(process->pid, process->pid, &reading);
    return reading.usage;
}

static void end_images(struct process *process, struct ember_ending ending)
{
    if (process->image != NULL)
        image_end(g_steal_pointer(&process->image), ending);
    for (; process->others != NULL;
         process->others = g_slist_delete_link(process->others, process->others))
        image_end(process->others->data, ending);
}

/* Gives up the image, as the process now runs another program, or the same one with a recorder. */
static void end_image_by_exec(struct process *process, bool is_same_program)
{
    struct image *const image = process->image;
    if (image == NULL)
        return;
    const int64_t now_ns = ember_monotonic_ns();
    if (image_is_sandboxed(image))
        process_refuse(process,
                       "entered a seccomp sandbox that forbids the recorder's system calls",
                       "To see its locks and other waits, run it with its sandbox off.");
    if (process->others == NULL && image_was_forked_to_exec(image) && image_withdraw(image)) {
        process->image = NULL;
        return;
    }
    struct image_start announced = {0};
    if (image_is_leaving_by_exec(image, &announced) && announced.base.cpu_ns != 0) {
        process->next = announced;
    } else {
        const struct ember_usage usage = first_thread_usage(process);
        const bool is_idle = usage.cpu_ns - process->next.base.cpu_ns < IDLE_IMAGE_CPU_NS;
        if (!process->is_connected && (is_same_program || is_idle) && image_withdraw(image)) {
            process->image = NULL;
            return;
        }
        process->next = (struct image_start){.base = usage, .exec_ns = now_ns};
    }
    end_images(process, (struct ember_ending){.time_ns = now_ns, .status = -1, .exec = true});
    process->argv = NULL;
    process->is_under_way = false;
}

bool process_connect(struct process *process, int connection)
{
    struct process_stat stat = {0};
    procfs_read_stat(process->pid, &stat);
    const bool is_same_program = process->image != NULL &&
                                 !procfs_shows_exec(&process->stat, &stat) &&
                                 !image_is_leaving_by_exec(process->image, NULL);
    if (is_same_program && process->is_connected) {
        const struct image_start now = {.base.cpu_ns = INT64_MAX};
        struct image *const other = image_connect(process->images, process->pid, &now, connection);
        if (other != NULL)
            process->others = g_slist_prepend(process->others, other);
        return other != NULL;
    }
    end_image_by_exec(process, is_same_program);
    process->image = image_connect(process->images, process->pid, &process->next, connection);
    process->is_connected = process->image != NULL;
    process->refusal = NULL;
    process->stat = stat;
    return process->is_connected;
}

void process_refuse(struct process *process, const char *reason, const char *advice)
{
    process->refusal = reason;
    process->remedy = advice;
}

bool process_needs_look(const struct process *process)
{
    return process->images != NULL &&
           (process->image == NULL || image_is_leaving_by_exec(process->image, NULL));
}

static struct obstacle find_obstacle(const struct process *process, const char *name)
{
    if (process->is_under_way)
        return obstacle_known(
            name, "was running before the recording began",
            "To see its locks and other waits, start it under `emberline record`.");
    if (process->refusal != NULL)
        return obstacle_known(name, process->refusal, process->remedy);
    return obstacle_find(process->pid, name, process->argv != NULL ? process->argv[0] : NULL);
}

/* The kernel shows no command line in the middle of an exec, nor once a process has begun to exit.
 * The first passes, so only a dead process is taken without one. */
static void watch_from_outside(struct process *process, const struct process_stat *stat)
{
    /* If there was no exec, the image before has counted these threads until now. */
    const bool threads_live_on =
        process->is_connected && stat->thread_count > 1 && !procfs_shows_exec(&process->stat, stat);
    struct outside_image outside = {.facts.parent = stat->parent,
                                    .is_under_way = process->is_under_way || threads_live_on};
    g_strlcpy(outside.facts.comm, stat->comm, sizeof outside.facts.comm);
    ember_facts_gather(&outside.facts, process->pid);
    if (outside.facts.command[0] == 0) {
        if (!stat->is_exiting)
            return;
        for (char *const *word = process->argv; word != NULL && *word != NULL; word++)
            ember_facts_add_word(&outside.facts, *word);
        if (process->argv == NULL)
            ember_facts_add_word(&outside.facts, stat->comm);
    }
    const struct obstacle obstacle = find_obstacle(process, stat->comm);
    outside.obstacle = obstacle.unseen;
    outside.probation_ns = obstacle.is_certain ? SHORT_PROBATION_NS : LONG_PROBATION_NS;
    process->image = image_watch(process->images, &outside, &process->next);
    process->is_connected = false;
    process->may_connect = !obstacle.is_certain;
    process->stat = *stat;
}

/* An exec that fails, as most do in a search of PATH, leaves the program as it was. */
static bool shows_new_program(const struct process *process, const struct process_stat *stat)
{
    const bool can_tell = process->stat.stack_address != 0 && stat->stack_address != 0;
    const bool may_have_left =
        !process->is_connected || can_tell || image_is_leaving_by_exec(process->image, NULL);
    return may_have_left && procfs_shows_exec(&process->stat, stat) &&
           (process->is_connected || !stat->is_exiting);
}

void process_look(struct process *process, const struct process_stat *stat)
{
    if (process->images == NULL)
        return;
    if (process->image != NULL &&
        (image_is_sandboxed(process->image) || shows_new_program(process, stat)))
        end_image_by_exec(process, false);
    if (process->image == NULL)
        watch_from_outside(process, stat);
}

void process_end(struct process *process, int wait_status)
{
    static const struct ember_unseen lost_exec = {
        "A program that was started by exec is not in the trace: it had no recorder inside, and "
        "ended before it was seen.",
        "It may be static, or have been started with a cleared environment. Record it directly to "
        "learn which.",
        true};
    struct ember_ending ending = {
        .time_ns = ember_monotonic_ns(),
        .status = wait_status >= 0 ? death_shell_status(wait_status) : -1,
        .signal =
            wait_status >= 0 && WIFSIGNALED(wait_status) ? (uint32_t)WTERMSIG(wait_status) : 0,
        .cpu_ns = ember_process_cpu_ns(process->pid),
    };
    ending.is_cpu_final = ending.cpu_ns != 0;

    /* Until its parent has waited for it, a dead process still has its name and its totals. */
    struct process_stat stat;
    if (process_needs_look(process) && procfs_read_stat(process->pid, &stat) && stat.is_zombie) {
        end_image_by_exec(process, false);
        watch_from_outside(process, &stat);
    } else if (process->image != NULL && process_needs_look(process)) {
        ending.unseen = image_is_sandboxed(process->image) ? NULL : &lost_exec;
    }
    end_images(process, ending);
}

void process_leave(struct process *process, const struct ember_unseen *unseen)
{
    const int64_t now_ns = ember_monotonic_ns();
    end_images(process,
               (struct ember_ending){now_ns, .status = -1, .continues = true, .unseen = unseen});
    process->images = NULL;
}

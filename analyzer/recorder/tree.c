#include "recorder/tree.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/death.h"
#include "recorder/new_ids.h"

/* How long a new process or thread has to announce itself before it is looked at. */
#define GRACE_NS (3 * EMBER_MS)
/* On a busy machine the loader can take this long. Until some process has proved to have no
 * recorder, that is allowed for, as to start watching from outside costs more than all the rest. */
#define LOADING_NS (20 * EMBER_MS)
/* Once it is watched, this is how long it may take before it counts as having no recorder. */
#define SLOWEST_LOADING_NS (100 * EMBER_MS)
/* The time between looks for new ids. It is GRACE_NS for a while after a process or thread was
 * found that has no recorder, as more such are likely, and a short one is seen only while it lives.
 */
#define CALM_LOOK_NS (20 * EMBER_MS)
#define ALERT_NS (2 * EMBER_SECOND)
/* A process is checked for an exec ever more seldom as it ages, and for its death if it has no
 * pidfd. */
#define LONGEST_CHECK_NS EMBER_SECOND
#define CONNECTED_CHECK_NS                                                                         \
    (200 * EMBER_MS) /* the least, where the recorder tells of most execs                          \
                      */
#define DEATH_CHECK_NS (50 * EMBER_MS)
#define LEAST_READING_GAP_NS (100 * EMBER_MS)

/* What a trace lacks even when every thread is in it: the kernel's work after a thread's last
 * totals, and the error of the estimates for those that end without a word. */
#define DOUBT_PER_RUN_NS (10 * EMBER_MS)
#define DOUBT_PER_IMAGE_NS (EMBER_MS / 2)
#define DOUBT_PER_THREAD_NS (EMBER_MS / 10)
enum { DOUBT_PERCENT = 3 };

enum { MOST_KNOWN_NAMES = 1024 };

struct member {
    struct process process;
    GList link;
    int pidfd;          /* or -1 */
    bool is_child;      /* of `record` from the start, so that SIGCHLD tells of its death */
    bool is_id_taken;   /* from `new_ids` */
    int64_t changed_ns; /* when it began, or last began an exec */
    int64_t next_check_ns;
    bool needed_look;
};

struct tree {
    struct images *images;
    struct cpu_audit *audit;
    GHashTable *members; /* by pid */
    GQueue by_age;       /* so that parents come before their children */

    /* Sets of pids: children that `record` had before the program, and members that died before
     * their ids were taken, whose zombies must not pass for new processes. */
    GHashTable *strangers, *dead;

    GHashTable *known_names; /* a set, of programs that have had the recorder inside */

    struct new_ids new_ids;
    struct death_watch deaths;
    guint timer;
    int64_t timer_ns, alert_until_ns, rest_until_ns;
    bool must_reap_again, is_stopped;

    uint32_t root;
    bool has_root_ended;
    int root_status;

    int64_t began_ns, next_reading_ns;
    bool has_reading;
    int64_t reaped_cpu_ns; /* of `record`'s dead children and all that they waited for */
    struct cpu_reading last_reading;
    struct ember_unseen survivors;
};

static struct member *find(const struct tree *tree, uint32_t pid)
{
    return g_hash_table_lookup(tree->members, GUINT_TO_POINTER(pid));
}

static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, (int)(WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD)) == 0;
}

static gboolean on_timer(void *user);

static void wake_by(struct tree *tree, int64_t time_ns)
{
    if (tree->timer != 0 && tree->timer_ns <= time_ns)
        return;
    g_clear_handle_id(&tree->timer, g_source_remove);
    time_ns = MAX(time_ns, tree->rest_until_ns);
    const int64_t left_ns = MAX(time_ns - ember_monotonic_ns(), 0);
    tree->timer = g_timeout_add((guint)((left_ns + EMBER_MS - 1) / EMBER_MS), on_timer, tree);
    tree->timer_ns = time_ns;
}

static struct member *add(struct tree *tree, uint32_t pid, bool is_child)
{
    struct member *const member = g_new(struct member, 1);
    const int64_t now_ns = ember_monotonic_ns();
    *member = (struct member){
        .process = {.images = tree->images, .pid = pid},
        .link.data = member,
        .pidfd = is_child ? -1 : death_watch_add(&tree->deaths, pid),
        .is_child = is_child,
        .changed_ns = now_ns,
        .next_check_ns = now_ns + GRACE_NS,
    };
    g_hash_table_insert(tree->members, GUINT_TO_POINTER(pid), member);
    g_queue_push_tail_link(&tree->by_age, &member->link);
    return member;
}

static void drop(struct tree *tree, struct member *member)
{
    g_hash_table_remove(tree->members, GUINT_TO_POINTER(member->process.pid));
    g_queue_unlink(&tree->by_age, &member->link);
    if (member->pidfd >= 0)
        close(member->pidfd);
    g_free(member);
}

static void bury(struct tree *tree, struct member *member, int wait_status)
{
    const uint32_t pid = member->process.pid;
    if (pid == tree->root && !tree->has_root_ended) {
        tree->has_root_ended = true;
        tree->root_status = wait_status;
    }
    if (process_needs_look(&member->process) || !member->process.is_connected)
        tree->alert_until_ns = ember_monotonic_ns() + ALERT_NS;
    if (!member->is_id_taken)
        g_hash_table_add(tree->dead, GUINT_TO_POINTER(pid));
    process_end(&member->process, wait_status);
    drop(tree, member);
}

static void on_death(void *user, uint32_t pid)
{
    struct member *const member = find(user, pid);
    if (member != NULL)
        bury(user, member, death_wait_status(pid, member->pidfd));
}

static bool is_polled(const struct member *member)
{
    return member->pidfd < 0 && !member->is_child;
}

static void plan_check(struct member *member, int64_t now_ns)
{
    const bool is_connected = member->process.is_connected && !process_needs_look(&member->process);
    const int64_t gap_ns =
        MAX((now_ns - member->changed_ns) / 4, is_connected ? CONNECTED_CHECK_NS : GRACE_NS);
    member->next_check_ns =
        now_ns + MIN(gap_ns, is_polled(member) ? DEATH_CHECK_NS : LONGEST_CHECK_NS);
}

static bool may_be_loading(const struct tree *tree, const struct member *member, int64_t now_ns)
{
    return now_ns >= tree->alert_until_ns && now_ns < member->changed_ns + LOADING_NS &&
           !member->process.is_under_way && !tree->is_stopped;
}

static void check(struct tree *tree, struct member *member, int64_t now_ns)
{
    struct process_stat stat;
    const bool is_there = procfs_read_stat(member->process.pid, &stat);
    /* /proc may hide a live process that has become another user's. */
    if (is_polled(member) &&
        (is_there ? stat.is_zombie : kill((pid_t)member->process.pid, 0) != 0 && errno == ESRCH)) {
        bury(tree, member, is_there ? stat.wait_status : -1);
        return;
    }
    if (is_there && !(may_be_loading(tree, member, now_ns) &&
                      g_hash_table_contains(tree->known_names, stat.comm)))
        process_look(&member->process, &stat);
    plan_check(member, now_ns);
    if (member->process.image != NULL && !member->process.is_connected) {
        if (!member->process.may_connect || now_ns >= member->changed_ns + SLOWEST_LOADING_NS)
            tree->alert_until_ns = MAX(tree->alert_until_ns, member->changed_ns + ALERT_NS);
        wake_by(tree, member->next_check_ns);
    }
}

static void check_members(struct tree *tree, int64_t now_ns)
{
    for (GList *link = tree->by_age.head, *next = NULL; link != NULL; link = next) {
        next = link->next;
        struct member *const member = link->data;
        const bool needs_look = process_needs_look(&member->process);
        if (needs_look && !member->needed_look) {
            member->changed_ns = now_ns;
            member->next_check_ns = MIN(member->next_check_ns, now_ns);
        }
        member->needed_look = needs_look;
        if (needs_look)
            wake_by(tree, MAX(member->next_check_ns, now_ns + GRACE_NS));
        if (now_ns >= member->next_check_ns)
            check(tree, member, now_ns);
    }
}

/* `record`'s own helpers have no exit signal. An orphan always has one. */
static bool is_adopted_orphan(const struct tree *tree, uint32_t pid, uint32_t parent)
{
    struct process_stat stat;
    return parent == (uint32_t)getpid() &&
           !g_hash_table_contains(tree->strangers, GUINT_TO_POINTER(pid)) &&
           procfs_read_stat(pid, &stat) && stat.signals_its_exit;
}

/* Takes in a process or thread if it belongs to the tree. Returns whether it was a new process. */
static bool consider(struct tree *tree, uint32_t id, int64_t seen_ns, bool is_under_way)
{
    uint32_t pid = 0, parent = 0;
    if (find(tree, id) != NULL || !procfs_read_family(id, &pid, &parent))
        return false;
    struct member *member = find(tree, pid);
    if (member != NULL && member->process.image != NULL)
        image_add_thread(member->process.image, id, seen_ns);
    if (pid != id || pid == (uint32_t)getpid() ||
        (find(tree, parent) == NULL && !is_adopted_orphan(tree, pid, parent)))
        return false;
    member = add(tree, pid, false);
    member->is_id_taken = true;
    member->process.is_under_way = is_under_way;
    member->process.next.begin_ns = seen_ns;
    check(tree, member, ember_monotonic_ns());
    return find(tree, pid) != NULL;
}

static void take_new_ids(struct tree *tree)
{
    for (uint32_t id; (id = new_ids_take(&tree->new_ids)) != 0;) {
        struct member *const member = find(tree, id);
        if (member != NULL)
            member->is_id_taken = true;
        else if (!g_hash_table_remove(tree->dead, GUINT_TO_POINTER(id)))
            consider(tree, id, tree->new_ids.seen_ns, false);
    }
}

/* Goes through all the machine's processes, until no more descendants turn up. */
static void search_all_processes(struct tree *tree, bool are_under_way)
{
    g_autoptr(GArray) pids = procfs_list_processes();
    for (bool has_found = true; has_found;) {
        has_found = false;
        for (guint i = 0; i < pids->len; i++) {
            const uint32_t pid = g_array_index(pids, uint32_t, i);
            struct process_stat stat;
            if (procfs_read_stat(pid, &stat) && !stat.is_zombie)
                has_found |= consider(tree, pid, ember_monotonic_ns(), are_under_way);
        }
    }
}

static void read_recorded_cpu(struct tree *tree, struct cpu_reading *reading)
{
    const struct images_totals totals = images_totals(tree->images);
    /* If the trace cannot tell, nothing can be called missing. */
    reading->recorded_ns = totals.cpu_ns >= 0 ? totals.cpu_ns : 0;
    reading->doubt_ns = totals.cpu_ns < 0 ? INT64_MAX / 2
                                          : reading->kernel_ns * DOUBT_PERCENT / 100 +
                                                totals.count * DOUBT_PER_IMAGE_NS +
                                                (int64_t)totals.thread_count * DOUBT_PER_THREAD_NS;
}

/* Parents are read first, so a child that is waited for meanwhile is never counted twice. */
static struct cpu_reading read_cpu(struct tree *tree)
{
    const int64_t rounding_ns = 2 * procfs_tick_ns();
    struct cpu_reading reading = {.time_ns = ember_monotonic_ns(),
                                  .kernel_ns = tree->reaped_cpu_ns};
    int64_t rounded_off_ns = 0;
    for (const GList *link = tree->by_age.head; link != NULL; link = link->next) {
        const uint32_t pid = ((const struct member *)link->data)->process.pid;
        const int64_t own_ns = ember_process_cpu_ns(pid);
        struct process_stat stat = {0};
        procfs_read_stat(pid, &stat);
        reading.kernel_ns += own_ns + stat.children_cpu_ns;
        rounded_off_ns += stat.children_cpu_ns > 0 ? rounding_ns : 0;
    }
    read_recorded_cpu(tree, &reading);
    /* What this reading rounds off would later seem to be missing, were it the audit's first. */
    reading.doubt_ns -= rounded_off_ns;
    return reading;
}

/* Readings take no more than a five-hundredth of a core, and grow rarer in a long run. */
static void take_reading(struct tree *tree)
{
    const struct cpu_reading reading = read_cpu(tree);
    cpu_audit_add(tree->audit, reading);
    const int64_t now_ns = ember_monotonic_ns();
    const int64_t gap_ns = MAX(500 * (now_ns - reading.time_ns), (now_ns - tree->began_ns) / 1000);
    tree->next_reading_ns = now_ns + CLAMP(gap_ns, LEAST_READING_GAP_NS, 60 * EMBER_SECOND);
    tree->has_reading = true;
}

static gboolean on_timer(void *user)
{
    struct tree *const tree = user;
    tree->timer = 0;
    if (tree->must_reap_again)
        tree_reap(tree);
    if (tree->is_stopped)
        return G_SOURCE_REMOVE;
    const int64_t now_ns = ember_monotonic_ns();
    if (now_ns >= tree->new_ids.seen_ns + GRACE_NS) {
        take_new_ids(tree);
        new_ids_look(&tree->new_ids);
    }
    check_members(tree, now_ns);
    if (tree->audit != NULL && now_ns >= tree->next_reading_ns)
        take_reading(tree);

    /* In a very large tree, looking must leave time to answer the processes that connect. */
    const int64_t done_ns = ember_monotonic_ns();
    tree->rest_until_ns = done_ns + MIN(done_ns - now_ns, LONGEST_CHECK_NS);
    const int64_t asked_ns = tree->timer != 0 ? tree->timer_ns : INT64_MAX;
    g_clear_handle_id(&tree->timer, g_source_remove);
    const bool is_alert = now_ns < tree->alert_until_ns || new_ids_are_waiting(&tree->new_ids);
    wake_by(tree, MIN(asked_ns, tree->new_ids.seen_ns + (is_alert ? GRACE_NS : CALM_LOOK_NS)));
    if (tree->audit != NULL && !tree->has_reading)
        wake_by(tree, tree->next_reading_ns);
    return G_SOURCE_REMOVE;
}

/* A shell that execs `record` may leave it children, as for a process substitution. */
static void find_strangers(struct tree *tree)
{
    g_autoptr(GArray) pids = procfs_list_processes();
    for (guint i = 0; i < pids->len; i++) {
        struct process_stat stat;
        const uint32_t pid = g_array_index(pids, uint32_t, i);
        if (procfs_read_stat(pid, &stat) && stat.parent == (uint32_t)getpid())
            g_hash_table_add(tree->strangers, GUINT_TO_POINTER(pid));
    }
}

struct tree *tree_create(void)
{
    struct tree *const tree = g_new(struct tree, 1);
    *tree = (struct tree){
        .members = g_hash_table_new(NULL, NULL),
        .strangers = g_hash_table_new(NULL, NULL),
        .dead = g_hash_table_new(NULL, NULL),
        .known_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (has_children())
        find_strangers(tree);
    death_watch_init(&tree->deaths, on_death, tree);
    new_ids_init(&tree->new_ids);
    tree->began_ns = ember_monotonic_ns();
    return tree;
}

void tree_destroy(struct tree *tree)
{
    if (tree == NULL)
        return;
    while (tree->by_age.head != NULL)
        drop(tree, tree->by_age.head->data);
    g_clear_handle_id(&tree->timer, g_source_remove);
    death_watch_finish(&tree->deaths);
    new_ids_finish(&tree->new_ids);
    g_hash_table_unref(tree->members);
    g_hash_table_unref(tree->strangers);
    g_hash_table_unref(tree->dead);
    g_hash_table_unref(tree->known_names);
    g_free(tree);
}

static struct member *add_root(struct tree *tree, const struct tree_options *options, uint32_t pid,
                               bool is_child)
{
    tree->images = options->images;
    tree->audit = options->audit;
    tree->root = pid;
    return add(tree, pid, is_child);
}

void tree_follow_child(struct tree *tree, const struct tree_options *options, uint32_t pid,
                       char *const *argv)
{
    const int64_t open_ns = options->open_ns;
    struct member *const root = add_root(tree, options, pid, true);
    root->process.argv = argv;
    root->process.next.exec_ns = tree->began_ns;
    root->needed_look = true;
    tree->has_reading = open_ns == 0;
    tree->next_reading_ns = open_ns != 0 ? open_ns : tree->began_ns + LEAST_READING_GAP_NS;
    if (tree->audit != NULL && open_ns == 0)
        cpu_audit_add(tree->audit, (struct cpu_reading){.time_ns = tree->began_ns});
    wake_by(tree, root->next_check_ns);
}

void tree_follow_running(struct tree *tree, const struct tree_options *options, uint32_t pid)
{
    struct member *const root = add_root(tree, options, pid, false);
    root->is_id_taken = root->process.is_under_way = true;
    check(tree, root, ember_monotonic_ns());
    search_all_processes(tree, true);
    tree->next_reading_ns = options->open_ns;
    wake_by(tree, 0);
}

struct process *tree_process(struct tree *tree, uint32_t pid)
{
    struct member *member = find(tree, pid);
    if (member == NULL)
        member = add(tree, pid, false);
    member->changed_ns = ember_monotonic_ns();
    member->needed_look = false;
    return &member->process;
}

void tree_note_connection(struct tree *tree, const struct process *process)
{
    if (g_hash_table_size(tree->known_names) < MOST_KNOWN_NAMES)
        g_hash_table_add(tree->known_names, g_strdup(process->stat.comm));
}

static int64_t usage_ns(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * EMBER_SECOND +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

/* A child is looked at before it is waited for, while the kernel still has its totals. */
void tree_reap(struct tree *tree)
{
    tree->must_reap_again = false;
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, (int)(WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD)) != 0 ||
            info.si_pid == 0)
            return;
        /* The sampler has stopped this child for a moment, and that may hide a dead one. */
        if (info.si_code == CLD_TRAPPED) {
            tree->must_reap_again = true;
            wake_by(tree, ember_monotonic_ns() + EMBER_MS);
            return;
        }
        const uint32_t pid = (uint32_t)info.si_pid;
        struct member *const member = find(tree, pid);
        if (member != NULL)
            bury(tree, member,
                 info.si_code == CLD_EXITED   ? W_EXITCODE(info.si_status, 0)
                 : info.si_code == CLD_DUMPED ? info.si_status | WCOREFLAG
                                              : info.si_status);
        struct rusage usage = {0};
        wait4(info.si_pid, NULL, WNOHANG, &usage);
        if (!g_hash_table_remove(tree->strangers, GUINT_TO_POINTER(pid)))
            tree->reaped_cpu_ns += usage_ns(&usage);
    }
}

bool tree_has_root_ended(const struct tree *tree, int *wait_status)
{
    *wait_status = tree->root_status;
    return tree->has_root_ended;
}

/* Whatever lives of a launched program descends from a child of `record`. */
bool tree_has_processes(struct tree *tree)
{
    if (tree->by_age.length > 0)
        return true;
    tree_reap(tree);
    if (has_children())
        search_all_processes(tree, false);
    return tree->by_age.length > 0;
}

static void describe_survivors(struct tree *tree)
{
    const struct process *const first = &((const struct member *)tree->by_age.head->data)->process;
    struct process_stat stat = {0};
    procfs_read_stat(first->pid, &stat);
    const guint others = tree->by_age.length - 1;
    g_autofree char *more =
        others > 0 ? g_strdup_printf(" and %u more process%s", others, others > 1 ? "es" : "")
                   : g_strdup("");
    g_autofree char *what = g_strdup_printf(
        "`%s` (pid %u)%s lived on after the program, unrecorded.", stat.comm, first->pid, more);
    tree->survivors = (struct ember_unseen){
        g_intern_string(what), "`emberline record --wait` goes on until the last has ended.", true};
}

const struct ember_unseen *tree_stop(struct tree *tree, bool unexpected)
{
    if (tree->by_age.length > 0) {
        new_ids_look(&tree->new_ids);
        take_new_ids(tree);
        tree_reap(tree);
        death_watch_check(&tree->deaths);
    }
    tree->is_stopped = true;
    for (GList *link = tree->by_age.head, *next = NULL; link != NULL; link = next) {
        next = link->next;
        check(tree, link->data, ember_monotonic_ns());
    }
    if (tree->audit != NULL)
        tree->last_reading = read_cpu(tree);

    const bool has_survivors = unexpected && tree->by_age.length > 0;
    if (has_survivors)
        describe_survivors(tree);
    for (const GList *link = tree->by_age.head; link != NULL; link = link->next)
        process_leave(&((struct member *)link->data)->process,
                      has_survivors ? &tree->survivors : NULL);
    return has_survivors ? &tree->survivors : NULL;
}

void tree_close_audit(struct tree *tree)
{
    if (tree->audit == NULL || !tree->has_reading)
        return;
    read_recorded_cpu(tree, &tree->last_reading);
    tree->last_reading.doubt_ns += DOUBT_PER_RUN_NS;
    cpu_audit_add(tree->audit, tree->last_reading);
}

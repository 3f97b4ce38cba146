#include "simulation.h"

enum { TICKS = 600, TICK_NS = 7, MAX_TASKS = 4096, MAX_DEPTH = 40 };

struct job {
    uint32_t site, spawner, fate;
    int64_t spawn_ns, fate_ns, own_ns[TALLIES];
    bool started, seen[TALLIES];
};

struct open {
    uint32_t state, job; /* job 0: none */
};

struct thread {
    struct open stack[MAX_DEPTH];
    uint32_t depth;
    bool worker, preempted, stalled, stops_world;
};

struct simulation {
    GRand *random;
    struct writing *writing;
    struct tally *tallies;
    int64_t now_ns;
    bool suspends;
    uint32_t thread_count, job_count, ready_count, ready[MAX_TASKS];
    struct thread threads[WRITING_THREADS];
    struct job jobs[MAX_TASKS];
};

static bool holds(const struct tally *tally, int64_t time_ns)
{
    return time_ns >= tally->from_ns && time_ns < tally->to_ns;
}

static void emit(struct simulation *sim, uint32_t thread, uint32_t type, uint64_t a, uint64_t b)
{
    writing_add(sim->writing, thread, sim->now_ns, type, a, b);
    for (uint32_t k = 0; k < TALLIES; k++)
        sim->tallies[k].events += holds(&sim->tallies[k], sim->now_ns);
}

static void spawn(struct simulation *sim, uint32_t thread)
{
    const uint32_t id = ++sim->job_count;
    sim->jobs[id] = (struct job){.site = 1 + below(sim->random, SITES),
                                 .spawner = thread,
                                 .fate = REMAINING,
                                 .spawn_ns = sim->now_ns};
    sim->ready[sim->ready_count++] = id;
    emit(sim, thread, EMBER_EV_TASK_SPAWN, id, sim->jobs[id].site);
}

/* Runs, claims, resumes or discards a ready task. */
static void take(struct simulation *sim, uint32_t index)
{
    static const uint32_t codes[] = {[OVERFLOWED] = EMBER_FATE_OVERFLOWED,
                                     [DUD] = EMBER_FATE_DUD,
                                     [GCD] = EMBER_FATE_GCD,
                                     [FIZZLED] = EMBER_FATE_FIZZLED};
    struct thread *thread = &sim->threads[index];
    const uint32_t place = below(sim->random, sim->ready_count), id = sim->ready[place];
    struct job *job = &sim->jobs[id];
    /* Two runs of a task at one instant would leave it open which was the first. */
    if (job->started && job->fate_ns == sim->now_ns)
        return;
    sim->ready[place] = sim->ready[--sim->ready_count];
    const uint32_t choice = job->started ? 0 : below(sim->random, 10);
    if (!job->started) {
        job->fate = choice < 4 ? CONVERTED : choice < 6 ? FIZZLED : OVERFLOWED + choice - 6;
        job->fate_ns = sim->now_ns;
    }
    if (choice >= 6) {
        emit(sim, index, EMBER_EV_TASK_DISCARD, id, codes[job->fate]);
        return;
    }
    for (uint32_t k = 0; k < TALLIES; k++) {
        const bool counts = holds(&sim->tallies[k], sim->now_ns);
        job->seen[k] |= counts;
        sim->tallies[k].threads[index].tasks += counts && !job->started;
        sim->tallies[k].threads[index].steals += counts && !job->started && job->spawner != index;
    }
    job->started = true;
    thread->stack[thread->depth++] = (struct open){RUNNING, id};
    emit(sim, index, choice < 4 ? EMBER_EV_TASK_RUN : EMBER_EV_TASK_CLAIM, id, 0);
}

static void close_innermost(struct simulation *sim, uint32_t index)
{
    struct thread *thread = &sim->threads[index];
    const struct open open = thread->stack[--thread->depth];
    const bool suspends = open.job != 0 && sim->suspends && below(sim->random, 3) == 0;
    if (suspends)
        sim->ready[sim->ready_count++] = open.job;
    thread->stops_world = false;
    emit(sim, index,
         open.state == WAITING ? EMBER_EV_WAIT_END
         : open.state == IDLE  ? EMBER_EV_IDLE_END
         : open.state == IN_GC ? EMBER_EV_GC_END
         : suspends            ? EMBER_EV_TASK_SUSPEND
                               : EMBER_EV_TASK_DONE,
         open.job, 0);
}

static void collect(struct simulation *sim, uint32_t index)
{
    struct thread *thread = &sim->threads[index];
    thread->stack[thread->depth++] = (struct open){IN_GC, 0};
    thread->stops_world = below(sim->random, 2) == 0;
    for (uint32_t k = 0; k < TALLIES; k++)
        sim->tallies[k].collections += holds(&sim->tallies[k], sim->now_ns);
    emit(sim, index, EMBER_EV_GC_BEGIN, 0,
         thread->stops_world ? EMBER_SCOPE_WORLD : EMBER_SCOPE_THREAD);
}

static void act(struct simulation *sim, uint32_t index)
{
    struct thread *thread = &sim->threads[index];
    const uint32_t top = thread->depth > 0 ? thread->stack[thread->depth - 1].state : OVERHEAD;
    const uint32_t choice = below(sim->random, 100);
    if (thread->preempted || choice < 2) {
        thread->preempted = !thread->preempted;
        emit(sim, index, thread->preempted ? EMBER_EV_CPU_LEAVE : EMBER_EV_CPU_ENTER, 1, 0);
    } else if (thread->stalled || choice < 4) {
        thread->stalled = !thread->stalled;
        emit(sim, index, thread->stalled ? EMBER_EV_STALL_BEGIN : EMBER_EV_STALL_END, 0, 0);
    } else if (top == IDLE || top == IN_GC || thread->depth == MAX_DEPTH || choice >= 68) {
        if (thread->depth > 0)
            close_innermost(sim, index);
    } else if (choice < 6) {
        collect(sim, index);
    } else if (choice < 14) {
        thread->stack[thread->depth++] = (struct open){choice < 11 ? WAITING : IDLE, 0};
        emit(sim, index, choice < 11 ? EMBER_EV_WAIT_BEGIN : EMBER_EV_IDLE_BEGIN, 0, 0);
    } else if (choice < 42) {
        spawn(sim, index);
    } else if (sim->ready_count > 0) {
        take(sim, index);
    }
}

static void pass_nanosecond(struct simulation *sim, struct tally *tally, uint32_t k)
{
    bool stopped = false;
    for (uint32_t i = 0; i < sim->thread_count; i++)
        stopped |= sim->threads[i].stops_world;
    tally->stopped_ns += stopped;
    for (uint32_t i = 0; i < sim->thread_count; i++) {
        const struct thread *thread = &sim->threads[i];
        const struct open top = thread->depth > 0
                                    ? thread->stack[thread->depth - 1]
                                    : (struct open){thread->worker ? OVERHEAD : RUNNING, 0};
        const uint32_t state = thread->stalled                 ? TRACING
                               : stopped || top.state == IN_GC ? IN_GC
                               : thread->preempted             ? PREEMPTED
                                                               : top.state;
        tally->threads[i].state_ns[state]++;
        sim->jobs[top.job].own_ns[k] += state == RUNNING;
        for (uint32_t depth = 0; depth < thread->depth; depth++)
            sim->jobs[thread->stack[depth].job].seen[k] = true;
    }
}

static void tally_jobs(const struct simulation *sim, struct tally *tally, uint32_t k)
{
    for (const struct job *job = &sim->jobs[1]; job <= &sim->jobs[sim->job_count]; job++) {
        const bool settled = job->fate != REMAINING && holds(tally, job->fate_ns);
        tally->created += holds(tally, job->spawn_ns);
        if (settled || holds(tally, job->spawn_ns))
            tally->fates[settled ? job->fate : REMAINING]++;
        if (!job->seen[k])
            continue;
        tally->sites[job->site].count++;
        tally->sites[job->site].total_ns += job->own_ns[k];
        tally->sites[job->site].max_ns = MAX(tally->sites[job->site].max_ns, job->own_ns[k]);
    }
}

uint32_t simulate(const char *path, uint32_t seed, struct tally tallies[TALLIES])
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree struct simulation *sim = g_new0(struct simulation, 1);
    sim->random = random;
    sim->writing = writing_begin(path, random, 1U << below(random, 8) << 2);
    sim->tallies = tallies;
    sim->suspends = below(random, 3) == 0;
    sim->thread_count = 1 + below(random, WRITING_THREADS);
    tallies[WHOLE] = (struct tally){.to_ns = INT64_MAX};
    tallies[PART] = (struct tally){.from_ns = below(random, 500)};
    tallies[PART].to_ns = tallies[PART].from_ns + 1 + below(random, 500);

    for (uint32_t i = 0; i < sim->thread_count; i++) {
        sim->threads[i].worker = below(random, 3) != 0;
        emit(sim, i, sim->threads[i].worker ? EMBER_EV_WORKER_BEGIN : EMBER_EV_THREAD_BEGIN, 0, 0);
    }
    for (uint32_t tick = 0; tick < TICKS; tick++) {
        for (uint32_t turn = 0; turn < sim->thread_count; turn++)
            act(sim, below(random, sim->thread_count));
        for (uint32_t left = below(random, TICK_NS); left > 0; left--, sim->now_ns++)
            for (uint32_t k = 0; k < TALLIES; k++)
                if (holds(&tallies[k], sim->now_ns))
                    pass_nanosecond(sim, &tallies[k], k);
    }
    emit(sim, 0, EMBER_EV_PROCESS_END, 0, 0);
    writing_end(sim->writing);
    for (uint32_t k = 0; k < TALLIES; k++)
        tally_jobs(sim, &tallies[k], k);
    return sim->thread_count;
}

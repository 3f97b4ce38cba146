/* Seeded random programs, against a slow and obvious checker. The checker keeps, for each access,
 * the set of all accesses that must come before it, and then compares every pair. */
#include <stdlib.h>

#include "trial.h"

enum { PROGRAMS_IN_A_FILE = 60, MOST_ACCESSES = 48, MOST_TASKS = 14, LINES = 8 };
enum { MEMORY_BYTES = 64, LOCKS = 2, KEYS = 2, VARIABLES = 3 };

typedef uint64_t access_set;

struct access {
    uint32_t line, locks, start, size;
    bool is_write;
    access_set before;
};

/* A program makes all its accesses through a few functions of one line each. */
struct generator {
    GRand *random;
    GString *source, *body;
    uint32_t program, first_line;
    struct access accesses[MOST_ACCESSES];
    uint32_t access_count, task_count;
    bool is_openmp;
    GHashTable *races; /* "FIRST_LINE SECOND_LINE" */
    bool has_race[PROGRAMS_IN_A_FILE];
};

#define WRITE(...) g_string_append_printf(generator->body, __VA_ARGS__)

static uint32_t below(struct generator *generator, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(generator->random, 0, (int32_t)limit);
}

static uint32_t size_at(uint32_t line)
{
    return 1U << line % 4;
}

static bool writes_at(uint32_t line)
{
    return line >= 5;
}

/* Under a lock there are only writes, as to read another's write there would be a handoff. */
static void add_access(struct generator *generator, access_set *known)
{
    if (generator->access_count == MOST_ACCESSES)
        return;
    const uint32_t line = below(generator, LINES), size = size_at(line);
    const uint32_t locks = writes_at(line) ? below(generator, 1 << LOCKS) : 0;
    const uint32_t start = below(generator, MEMORY_BYTES / size) * size;
    generator->accesses[generator->access_count] =
        (struct access){line, locks, start, size, writes_at(line), *known};
    *known |= UINT64_C(1) << generator->access_count++;
    for (uint32_t lock = 0; lock < LOCKS; lock++)
        if (locks >> lock & 1)
            WRITE("pthread_mutex_lock(&locks[%u]);\n", lock);
    WRITE("line_%u_%u(memory_%u + %u);\n", generator->program, line, generator->program, start);
    for (uint32_t lock = 0; lock < LOCKS; lock++)
        if (locks >> lock & 1)
            WRITE("pthread_mutex_unlock(&locks[%u]);\n", lock);
    if (below(generator, 300) == 0)
        WRITE("churn();\n");
}

struct api_task {
    access_set known;
    bool has_begun, is_done;
};

/* One thread plays a scheduler that goes from task to task at random. Task 0 is the main thread. */
static void write_api_program(struct generator *generator)
{
    struct api_task tasks[MOST_TASKS] = {{.has_begun = true}};
    access_set posted[KEYS] = {0};
    uint32_t running = 0;
    generator->task_count = 1;
    WRITE("uint64_t task[%d];\n", MOST_TASKS);
    while (generator->access_count < MOST_ACCESSES) {
        struct api_task *const self = &tasks[running];
        const uint32_t choice = below(generator, 16), key = below(generator, KEYS);
        const uint32_t other = below(generator, generator->task_count);
        if (choice < 5) {
            add_access(generator, &self->known);
        } else if (choice < 7 && generator->task_count < MOST_TASKS) {
            WRITE("task[%u] = ember_task_spawn(0);\n", generator->task_count);
            tasks[generator->task_count++].known = self->known;
        } else if (choice < 11 && tasks[other].is_done) {
            WRITE("ember_task_join(task[%u], 0);\n", other);
            self->known |= tasks[other].known;
        } else if (choice == 11 && below(generator, 2) == 0) {
            WRITE("ember_post(%u, 0);\n", generator->program * KEYS + key);
            posted[key] |= self->known;
        } else if (choice == 11) {
            WRITE("ember_await(%u);\n", generator->program * KEYS + key);
            self->known |= posted[key];
        } else if (choice > 11 && other != running && !tasks[other].is_done) {
            self->is_done = running != 0 && below(generator, 3) != 0;
            if (running != 0)
                WRITE(self->is_done ? "ember_task_done(task[%u]);\n"
                                    : "ember_task_suspend(task[%u], 6);\n",
                      running);
            for (uint32_t i = 0; !tasks[other].has_begun && i < generator->task_count; i++) {
                if (tasks[i].is_done && below(generator, 3) == 0) {
                    WRITE("ember_task_depend(task[%u], task[%u], 0);\n", i, other);
                    tasks[other].known |= tasks[i].known;
                }
            }
            tasks[running = other].has_begun = true;
            if (running != 0)
                WRITE("ember_task_run(task[%u]);\n", running);
        }
    }
    if (running != 0)
        WRITE("ember_task_done(task[%u]);\n", running);
}

struct openmp_task {
    access_set known;
    uint32_t child_count;
    struct {
        access_set known;       /* at its end */
        uint32_t reads, writes; /* bits for the variables of its depend clauses */
    } children[MOST_TASKS];
};

static uint32_t few_variables(struct generator *generator)
{
    const uint32_t half = below(generator, 1 << VARIABLES);
    return half & below(generator, 1 << VARIABLES);
}

/* Writes depend clauses, and returns what the earlier children that they conflict with knew. */
static access_set write_dependences(struct generator *generator, const struct openmp_task *task,
                                    uint32_t reads, uint32_t writes)
{
    access_set known = 0;
    for (uint32_t i = 0; i < VARIABLES; i++)
        if ((reads | writes) >> i & 1)
            WRITE(" depend(%s: variables[%u])", writes >> i & 1 ? "inout" : "in", i);
    for (uint32_t i = 0; i < task->child_count; i++)
        if ((task->children[i].writes & (reads | writes)) || (task->children[i].reads & writes))
            known |= task->children[i].known;
    return known;
}

/* Returns all that the tasks spawned in the block, and their descendants, knew at their ends. */
// NOLINTNEXTLINE(misc-no-recursion)
static access_set write_block(struct generator *generator, struct openmp_task *task, uint32_t depth)
{
    access_set spawned = 0;
    WRITE("{\n");
    for (uint32_t steps = depth == 0 ? 20 : 1 + below(generator, 6); steps > 0; steps--) {
        const uint32_t choice = below(generator, 16);
        const uint32_t reads = few_variables(generator);
        const uint32_t writes = few_variables(generator);
        if (choice < 5 && depth < 4 && generator->task_count < MOST_TASKS) {
            generator->task_count++;
            WRITE("#pragma omp task if(%d)", choice != 0);
            struct openmp_task child = {.known = task->known |
                                                 write_dependences(generator, task, reads, writes)};
            WRITE("\n");
            spawned |= write_block(generator, &child, depth + 1);
            spawned |= child.known;
            task->known |= choice == 0 ? child.known : 0;
            task->children[task->child_count].known = child.known;
            task->children[task->child_count].reads = reads;
            task->children[task->child_count++].writes = writes;
        } else if (choice == 5) {
            WRITE("#pragma omp taskwait\n");
            for (uint32_t i = 0; i < task->child_count; i++)
                task->known |= task->children[i].known;
        } else if (choice == 6 && (reads | writes) != 0) {
            WRITE("#pragma omp taskwait");
            task->known |= write_dependences(generator, task, reads, writes);
            WRITE("\n");
        } else if (choice == 7 && depth < 4) {
            WRITE("#pragma omp taskgroup\n");
            const access_set grouped = write_block(generator, task, depth + 1);
            task->known |= grouped;
            spawned |= grouped;
        } else {
            add_access(generator, &task->known);
        }
    }
    WRITE("}\n");
    return spawned;
}

static void compare_all_pairs(struct generator *generator)
{
    for (uint32_t later = 0; later < generator->access_count; later++) {
        for (uint32_t earlier = 0; earlier < later; earlier++) {
            const struct access *a = &generator->accesses[earlier],
                                *b = &generator->accesses[later];
            if (a->start < b->start + b->size && b->start < a->start + a->size &&
                (a->is_write || b->is_write) && !(a->locks & b->locks) &&
                !(b->before >> earlier & 1)) {
                g_hash_table_add(generator->races,
                                 g_strdup_printf("%u %u",
                                                 generator->first_line + MIN(a->line, b->line),
                                                 generator->first_line + MAX(a->line, b->line)));
                generator->has_race[generator->program] = true;
            }
        }
    }
}

/* The lines of program N's functions are numbered from N hundred and one. */
static void write_program(struct generator *generator)
{
    const uint32_t number = generator->program;
    generator->first_line = 100 * number + 1;
    generator->access_count = generator->task_count = 0;
    g_string_append_printf(generator->source, "_Alignas(8) char memory_%u[%d];\n#line %u\n", number,
                           MEMORY_BYTES, generator->first_line);
    for (uint32_t line = 0; line < LINES; line++)
        g_string_append_printf(generator->source,
                               writes_at(line)
                                   ? "void line_%u_%u(char *at) { *(int%u_t *)at = -1; }\n"
                                   : "int line_%u_%u(char *at) { return *(int%u_t *)at; }\n",
                               number, line, 8 * size_at(line));
    WRITE("void program_%u(void) {\n", number);
    if (generator->is_openmp) {
        WRITE("#pragma omp parallel\n#pragma omp single\n");
        write_block(generator, &(struct openmp_task){0}, 0);
    } else {
        write_api_program(generator);
    }
    WRITE("}\n");
    compare_all_pairs(generator);
}

/* With an argument, churn() fills the detector's memory with histories that soon die. That sets off
 * collections in the middle of programs, and makes the run a long one. The C API is called through
 * its plain functions, which are much quicker to compile. */
static const char prelude[] =
    "#include <pthread.h>\n#include <stdint.h>\n"
    "uint64_t ember_task_spawn(uint32_t);\n"
    "void ember_task_run(uint64_t), ember_task_done(uint64_t), ember_task_suspend(uint64_t, int),\n"
    "ember_task_join(uint64_t, uint64_t), ember_task_depend(uint64_t, uint64_t, uint64_t),\n"
    "ember_post(uint64_t, uint64_t), ember_await(uint64_t);\n"
    "pthread_mutex_t locks[2];\nint variables[3], churns;\n_Thread_local int churned;\n"
    "void churn(void) { for (int i = 0; i < churns; i++, churned++) ember_post(-1 - "
    "(uintptr_t)&churned, 0); }\n";

static struct generator *generate(bool is_openmp, uint32_t seed)
{
    struct generator *const generator = g_new(struct generator, 1);
    *generator = (struct generator){
        .random = g_rand_new_with_seed(seed),
        .source = g_string_new(prelude),
        .body = g_string_new("#line 100000\n"),
        .is_openmp = is_openmp,
        .races = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (; generator->program < PROGRAMS_IN_A_FILE; generator->program++)
        write_program(generator);
    WRITE(
        "int main(int argc, char **argv) {\nchurns = argc > 1 ? 70000 : 0;\nember_task_spawn(0);\n"
        "churn(); churn(); churn(); churn();\n");
    for (uint32_t i = 0; i < PROGRAMS_IN_A_FILE; i++)
        WRITE("program_%u();\n", i);
    write_file("random.c", text_of("%s%s}\n", generator->source->str, generator->body->str));
    return generator;
}

static void destroy(struct generator *generator)
{
    g_rand_free(generator->random);
    g_string_free(generator->source, true);
    g_string_free(generator->body, true);
    g_hash_table_unref(generator->races);
    g_free(generator);
}

/* A long run finds only true races, and one at least in each program that has any. */
static void check(const struct generator *generator, uint32_t threads, bool is_long)
{
    g_auto(GStrv) found =
        g_strsplit(races_of(is_long ? "./program long" : "./program", threads), "\n", 0);
    bool has_race[PROGRAMS_IN_A_FILE] = {false};
    const guint count = g_strv_length(found) - 1;
    for (guint i = 0; i < count; i++) {
        if (!g_hash_table_contains(generator->races, found[i]))
            fail_msg("lines %s do not race", found[i]);
        has_race[atoi(found[i]) / 100] = true;
    }
    assert_memory_equal(has_race, generator->has_race, sizeof has_race);
    assert_true(count > PROGRAMS_IN_A_FILE);
    if (!is_long)
        assert_int_equal(count, g_hash_table_size(generator->races));
    assert_int_equal(strstr(read_file("report.json", NULL), "not every pair") != NULL, is_long);
}

static uint32_t seed(void)
{
    return g_getenv("SEED") != NULL ? (uint32_t)atoi(g_getenv("SEED")) : 1;
}

static void programs_of_the_c_api(void **state)
{
    (void)state;
    struct generator *const generator = generate(false, seed());
    build("cc", "random.c");
    check(generator, 1, false);
    check(generator, 1, true);
    destroy(generator);
}

static void programs_of_openmp_tasks(void **state)
{
    (void)state;
    static const char *const compilers[] = {"gcc", "clang"};
    struct generator *const generator = generate(true, seed());
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], "random.c");
        check(generator, 1, false);
        check(generator, 4, false);
        check(generator, 4, true);
    }
    destroy(generator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(programs_of_the_c_api),
        SCENARIO(programs_of_openmp_tasks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Real jobs on this host's shared memory, under Open MPI or, with the argument "mpich", MPICH. */
#include <stdlib.h>
#include <string.h>

#include "support.h"

#define MPIRUN                                                                                     \
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 "                     \
    "--mca btl self,vader --mca osc sm --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 "
#define MPICH_RUN "env UCX_TLS=self,sm mpiexec.hydra -launcher fork -hosts localhost -iface lo "
#define RECORD "emberline record --quiet -o run-%%r.ember -- "
#define HEAT "$BUILD/samples/mpi/heat"
#define CALLS "$BUILD/tests/e2e/mpi/calls"

/* For the tests that run under both libraries. A test program's name starts with `prefix`. */
static struct library {
    const char *run, *prefix, *c_compiler, *fortran_compiler;
} library = {MPIRUN, "$BUILD/tests/e2e/mpi/", "mpicc", "mpifort"};

/* Records a test program, and returns what it printed. */
static const char *record_job(int ranks, const char *command)
{
    return shell_ok("%s -n %d " RECORD "%s%s", library.run, ranks, library.prefix, command);
}

/* 3 boundaries x 2 ways x 40 steps x 8 bytes, and 3 reports of 16 bytes. */
enum { HEAT_BYTES = 1968 };

struct message {
    uint64_t key, bytes;
    int64_t time_ns;
    uint32_t process;
};

/* A job's posts and awaits, each thread's in order. */
struct job {
    GArray *posts, *awaits;
    ember_trace_info info;
};

static struct job read_job(void)
{
    shell_ok("cat run-*.ember > job.ember");
    ember_error error;
    ember_trace *trace = ember_trace_open("job.ember", &error);
    assert_non_null(trace);
    const struct job job = {g_array_new(FALSE, FALSE, sizeof(struct message)),
                            g_array_new(FALSE, FALSE, sizeof(struct message)),
                            *ember_trace_describe(trace)};
    ember_batch *batch = ember_batch_create();
    for (uint32_t chunk = 0; chunk < job.info.chunk_count; chunk++) {
        assert_true(ember_trace_read(trace, chunk, batch, &error));
        const uint32_t process =
            ember_trace_thread(trace, ember_trace_chunk(trace, chunk)->thread)->process;
        for (const ember_event *at = batch->events; at < batch->events + batch->event_count; at++) {
            const bool posts =
                at->type == EMBER_EV_POST && at->field[EMBER_F_POST_REACH].u == EMBER_REACH_JOB;
            const bool awaits =
                at->type == EMBER_EV_AWAIT && at->field[EMBER_F_AWAIT_REACH].u == EMBER_REACH_JOB;
            if (!posts && !awaits)
                continue;
            const struct message message = {
                at->field[0].u, posts ? at->field[EMBER_F_POST_BYTES].u : 0, at->time_ns, process};
            g_array_append_val(posts ? job.posts : job.awaits, message);
        }
    }
    ember_batch_destroy(batch);
    ember_trace_close(trace);
    return job;
}

struct deliveries {
    uint64_t bytes;
    int64_t least_latency_ns;
    const char *sizes; /* of those that are not empty, a line each, in the order of the awaits */
};

/* Pairs each await with the other ranks' posts of its key, of which there must be one at least. */
static struct deliveries deliver(struct job job)
{
    struct deliveries all = {.least_latency_ns = INT64_MAX};
    g_autoptr(GString) sizes = g_string_new(NULL);
    for (guint i = 0; i < job.awaits->len; i++) {
        const struct message *await = &g_array_index(job.awaits, struct message, i);
        uint32_t senders = 0;
        for (guint k = 0; k < job.posts->len; k++) {
            struct message *post = &g_array_index(job.posts, struct message, k);
            if (post->key != await->key || post->process == await->process)
                continue;
            senders++;
            all.bytes += post->bytes;
            all.least_latency_ns = MIN(all.least_latency_ns, await->time_ns - post->time_ns);
            if (post->bytes > 0)
                g_string_append_printf(sizes, "%" G_GUINT64_FORMAT "\n", post->bytes);
            post->bytes = 0; /* They were for all that await it. */
        }
        assert_true(senders > 0);
    }
    all.sizes = text_of("%s", sizes->str);
    g_array_unref(job.posts);
    g_array_unref(job.awaits);
    return all;
}

static double line_in_heat(const char *part)
{
    return atof(shell_ok("grep -n '%s' $SOURCE/samples/mpi/heat.c", part));
}

static void the_late_rank_is_named_with_its_line(void **state)
{
    (void)state;
    assert_contains(shell_ok(MPIRUN "-n 4 " RECORD HEAT " 2"), text_of(" %d bytes", HEAT_BYTES));
    shell_ok("emberline check run-*.ember");
    assert_int_equal(deliver(read_job()).bytes, HEAT_BYTES);
    assert_near(json_at(shell_ok("emberline graph --json run-*.ember"), "bytes"), HEAT_BYTES, 0);

    /* With a core for each rank, what the others lose is the late one's doing, on any machine. */
    const char *finding = shell_ok("emberline explain --json --cores 4 run-*.ember | "
                                   "jq '[.findings[] | select(.cause == \"dependency\")][0]'");
    assert_near(json_at(finding, "rank"), 2, 0);
    assert_contains(json_text_at(finding, "file"), "heat.c");
    assert_near(json_at(finding, "line"), line_in_heat("MPI_Isend"), 0);

    const char *named = shell_ok("emberline stats --json run-*.ember");
    assert_near(json_at(named, "complete"), 1, 0);
    assert_string_equal(shell_ok("emberline stats --json job.ember | jq '.sites[] | "
                                 "select(.name == \"MPI_Finalize\").count'"),
                        "4\n");
    assert_string_equal(shell_ok("emberline stats --json job.ember"), named);

    const struct outcome fewer =
        shell("emberline stats --json run-0.ember run-1.ember run-3.ember");
    assert_int_equal(fewer.status, 0);
    assert_contains(fewer.err, "lacks rank 2 of 4\n");
    assert_contains(shell("emberline check run-1.ember").out, "lacks ranks 0, 2-3 of 4\n");
    assert_true(json_at(fewer.out, "threads.#") >= 3);
}

static void skewed_clocks_are_aligned(void **state)
{
    (void)state;
    shell_ok(MPIRUN "-n 4 env LD_PRELOAD=$BUILD/tests/e2e/mpi/libskew.so " RECORD HEAT);
    const struct job job = read_job();
    assert_true(job.info.end_ns < INT64_C(120000000000)); /* The clocks are a day apart. */
    assert_true(job.info.clock_error_ns > 0);
    const struct deliveries all = deliver(job);
    assert_int_equal(all.bytes, HEAT_BYTES);
    print_message("least latency %" G_GINT64_FORMAT " ns, clock error %" G_GINT64_FORMAT " ns\n",
                  all.least_latency_ns, job.info.clock_error_ns);
    /* Events can seem out of order by the sum of two ranks' errors, and no more. */
    assert_true(all.least_latency_ns > -2 * job.info.clock_error_ns);
}

static void each_receive_gets_its_own_message(void **state)
{
    (void)state;
    const char *received = record_job(3, "calls messages");
    assert_string_equal(received, "2\n1\n3\n5\n4\n8\n7\n6\n12\n1048576\n13\n13\n14\n15\n16\n17\n");
    assert_string_equal(deliver(read_job()).sizes, received);
}

static void collectives_carry_what_each_rank_gets(void **state)
{
    (void)state;
    const uint64_t bytes = 40 + 48 + 168 + 66 + 8 + 600 + 500 + 1400 + 1400 + 20000 + 100000;
    shell_ok("emberline record --quiet -o run-all.ember -- %s -n 3 %scalls collectives",
             library.run, library.prefix);
    assert_int_equal(deliver(read_job()).bytes, bytes);
    assert_near(json_at(shell_ok("emberline graph --json job.ember"), "bytes"), bytes, 0);
}

static void threads_may_call_at_once(void **state)
{
    (void)state;
    shell_ok(MPIRUN "-n 3 " RECORD CALLS " threads");
    assert_int_equal(deliver(read_job()).bytes, 3 * 2 * 200 * 10);
}

static void fortran_is_recorded_with_its_lines(void **state)
{
    (void)state;
    require_program(library.fortran_compiler);
    shell_ok("%s -g $SOURCE/tests/e2e/mpi/ring.f90 -o ring", library.fortran_compiler);
    assert_string_equal(shell_ok("%s -n 3 " RECORD "./ring", library.run), "6\n");
    assert_int_equal(deliver(read_job()).bytes, 3 * 2 * 80 + 6 * 4);
    assert_string_equal(shell_ok("emberline dump job.ember | sed -n 's/.* post .* bytes=80 "
                                 ".*ring.f90\" line=//p' | sort -nu"),
                        "8\n19\n");
}

static void a_job_runs_with_only_some_ranks_recorded(void **state)
{
    (void)state;
    const char *out =
        shell_ok(MPIRUN "-n 4 sh -c '[ $OMPI_COMM_WORLD_RANK -lt 2 ] && exec " RECORD HEAT
                        " -1; exec " HEAT " -1'");
    assert_string_equal(out, shell_ok(MPIRUN "-n 4 " HEAT " -1"));
    const struct outcome stats = shell("emberline stats run-*.ember");
    assert_int_equal(stats.status, 0);
    assert_contains(stats.err, "lacks ranks 2-3 of 4\n");
}

#define SOURCES "$SOURCE/tests/e2e/mpi/"

static void a_plugin_may_bring_mpi(void **state)
{
    (void)state;
    require_program("python3");
    write_file("host.py", "import ctypes, os\nplugin = ctypes.CDLL('./plugin.so')\nplugin.begin()\n"
                          "os.write(1, b'%d' % plugin.add_ranks())\nplugin.end()\n");
    shell_ok("ln -s $BUILD/tests/e2e/mpi/libplugin.so plugin.so");
    assert_string_equal(shell_ok(MPIRUN "-n 2 " RECORD "python3 host.py"), "11");
    assert_int_equal(deliver(read_job()).bytes, 2 * sizeof(int));
}

static void callbacks_may_communicate_as_mpi_ends(void **state)
{
    (void)state;
    assert_string_equal(shell_ok(MPIRUN "-n 2 " RECORD "$BUILD/tests/e2e/mpi/farewell"), "bye\n");
    shell_ok("emberline check run-*.ember");
    assert_string_equal(deliver(read_job()).sizes, "4\n");
    assert_string_equal(shell_ok("emberline dump run-1.ember | grep -c clock_sync"), "2\n");
}

static void a_profiling_tool_keeps_its_calls(void **state)
{
    (void)state;
    write_file("tool.c", "#include <mpi.h>\n#include <stdio.h>\n"
                         "int MPI_Finalize(void) { puts(\"seen\"); return PMPI_Finalize(); }");
    shell_ok("mpicc -shared -fPIC tool.c -o tool.so && mpicc " SOURCES "farewell.c -o plain && "
             "mpicc " SOURCES "farewell.c ./tool.so -o linked");
    const char *const commands[] = {text_of("env LD_PRELOAD=./tool.so " RECORD "./plain"),
                                    text_of(RECORD "./linked")};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        assert_string_equal(shell_ok(MPIRUN "-n 2 %s | sort", commands[i]), "bye\nseen\nseen\n");
        assert_string_equal(deliver(read_job()).sizes, "4\n");
    }
}

/* Each of these posts is a rank's arrival, or one message, so none may come twice. */
static void assert_no_key_is_reused(const struct job *job)
{
    const struct message *const posts = (const void *)job->posts->data;
    for (guint i = 0; i < job->posts->len; i++)
        for (guint k = 0; k < i; k++)
            assert_false(posts[i].key == posts[k].key && posts[i].process == posts[k].process);
}

static void a_rank_waits_in_every_kind_of_call(void **state)
{
    (void)state;
    enum { TURNS = 22, TURN_MS = 20 };
    assert_int_equal(atoi(record_job(2, "late")), TURNS);
    const struct job job = read_job();
    assert_no_key_is_reused(&job);
    deliver(job);

    /* Waiting in one call for work, or missing one call's edge, would be wrong by a whole turn. */
    const char *const graph =
        shell_ok("emberline graph --json job.ember $(emberline dump job.ember | awk '"
                 "/span_begin.*MPI_Barrier/ && !n++ { print \"--from\", $1 \"ns\" } "
                 "/span_begin.*MPI_File_close/ { to = $1 } END { print \"--to\", to \"ns\" }')");
    const double work_ms = json_at(graph, "work_s") * 1000;
    assert_near(work_ms, TURNS * TURN_MS, 0.1 * TURNS * TURN_MS);
    assert_near(json_at(graph, "span_s") * 1000, work_ms, TURN_MS / 2.0);
    assert_string_equal(
        shell_ok("emberline dump job.ember | grep -c 'span_begin.*MPI_Win_lock_all'"), "1\n");
}

static void sessions_and_the_calls_of_mpi_4_have_edges(void **state)
{
    (void)state;
    require_program(library.c_compiler);
    shell_ok("%s " SOURCES "session.c -o session", library.c_compiler);
    shell_ok("%s -n 2 " RECORD "./session && emberline check run-*.ember", library.run);
    const struct job job = read_job();
    /* Each rank awaits a new communicator, two reductions, a message and a gather. One also awaits
     * two partitioned messages. */
    assert_int_equal(job.awaits->len, 2 * (2 * 5 + 2));
    assert_int_equal(deliver(job).bytes, 2 * (16 + 200 + 8000 + 50));
}

static void jobs_in_one_trace_keep_their_messages_apart(void **state)
{
    (void)state;
    shell_ok("emberline record --quiet -o run-all.ember -- "
             "sh -c 'for job in 1 2; do %s -n 2 %sfarewell; done'",
             library.run, library.prefix);
    const struct job job = read_job();
    const struct message *const posts = (const void *)job.posts->data;
    g_autoptr(GHashTable) keys = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < job.posts->len; i++)
        g_hash_table_add(keys, (void *)&posts[i].key);
    assert_int_equal(g_hash_table_size(keys), 4); /* each job's message, and its end */
    assert_string_equal(deliver(job).sizes, "4\n4\n");
}

/* The program imports every function that the library has, and one from a later version of MPI. */
static void only_a_function_that_is_not_known_is_named(void **state)
{
    (void)state;
    write_file("future.c", "int PMPI_Await(void) { return 0; } int MPI_Await(void) { return 0; }");
    write_file("main.c", "int MPI_Await(void); int main(void) { return MPI_Await(); }");
    shell_ok("gcc -shared -fPIC future.c -o future.so && "
             "nm -D --defined-only $(ldd %scalls | awk '/libmpi(ch)?[.]so/ { print $3 }') | "
             "awk '$3 ~ /^PMPI_[A-Z][a-z_]/ { name = substr($3, 2); "
             "print \"int \" name \"(); int (*to_\" name \")() = \" name \";\" }' > all.c && "
             "%s main.c all.c ./future.so -o main && emberline record --quiet -- ./main",
             library.prefix, library.c_compiler);
    assert_true(atoi(shell_ok("wc -l < all.c")) > 400);
    assert_contains(shell_ok("emberline dump trace.ember | grep 'unseen.*MPI'"),
                    "\"The program uses MPI_Await, which");
}

static void another_mpi_library_is_left_alone(void **state)
{
    (void)state;
    write_file("other.c", "int PMPI_Init(void) { return 0; } int MPI_Init(void) { return 3; }\n"
                          "int MPI_Barrier(int comm) { return comm; }");
    write_file("main.c", "int MPI_Init(void), MPI_Barrier(int);\n"
                         "int main(void) { return MPI_Init() + MPI_Barrier(4); }");
    shell_ok("gcc -shared -fPIC other.c -o other.so && gcc main.c ./other.so -o main");
    assert_int_equal(shell("emberline record --quiet -- ./main").status, 7);
    assert_contains(shell_ok("emberline dump trace.ember | grep unseen"), "not Open MPI");
}

static int test_mpich(void)
{
    library =
        (struct library){MPICH_RUN, "$BUILD/tests/e2e/mpi/mpich-", "mpicc.mpich", "mpifort.mpich"};
    const struct CMUnitTest tests[] = {
        SCENARIO(each_receive_gets_its_own_message),
        SCENARIO(collectives_carry_what_each_rank_gets),
        SCENARIO(fortran_is_recorded_with_its_lines),
        SCENARIO(a_rank_waits_in_every_kind_of_call),
        SCENARIO(sessions_and_the_calls_of_mpi_4_have_edges),
        SCENARIO(jobs_in_one_trace_keep_their_messages_apart),
        SCENARIO(only_a_function_that_is_not_known_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "mpich") == 0)
        return test_mpich();
    const struct CMUnitTest tests[] = {
        SCENARIO(the_late_rank_is_named_with_its_line),
        SCENARIO(skewed_clocks_are_aligned),
        SCENARIO(each_receive_gets_its_own_message),
        SCENARIO(collectives_carry_what_each_rank_gets),
        SCENARIO(threads_may_call_at_once),
        SCENARIO(fortran_is_recorded_with_its_lines),
        SCENARIO(a_job_runs_with_only_some_ranks_recorded),
        SCENARIO(a_plugin_may_bring_mpi),
        SCENARIO(callbacks_may_communicate_as_mpi_ends),
        SCENARIO(a_profiling_tool_keeps_its_calls),
        SCENARIO(a_rank_waits_in_every_kind_of_call),
        SCENARIO(only_a_function_that_is_not_known_is_named),
        SCENARIO(another_mpi_library_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "import/importer.h"
#include "read/trace.h"

static const struct importer *const importers[] = {&ghc_importer, &text_importer};

static bool fail_errno(GError **error)
{
    return error_set(error, ERROR_FAILED, "%s", g_strerror(errno));
}

static void replace_fd(int *fd, int with)
{
    close(*fd);
    *fd = with;
}

/* Copies a pipe to a scratch file, which can be read in any order. */
static bool spool(int *fd, GError **error)
{
    const int scratch = output_scratch_fd(error);
    if (scratch < 0)
        return false;
    FILE *out = fdopen(dup(scratch), "w");
    uint8_t bytes[IMPORTER_HEAD_BYTES];
    ssize_t got = 0;
    bool ok = out != NULL;
    while (ok && (got = TEMP_FAILURE_RETRY(read(*fd, bytes, sizeof bytes))) > 0)
        ok = fwrite(bytes, 1, (size_t)got, out) == (size_t)got;
    if (got < 0)
        fail_errno(error);
    else if (!ok || fflush(out) != 0)
        ok = error_set(error, ERROR_FAILED, "cannot copy it to %s: %s; set TMPDIR", g_get_tmp_dir(),
                       g_strerror(errno));
    if (out != NULL)
        fclose(out);
    replace_fd(fd, scratch);
    return ok && got == 0;
}

static bool convert(const struct importer *importer, int *fd, uint32_t file, GArray *problems,
                    const struct progress *progress, GError **error)
{
    struct stat status;
    if (fstat(*fd, &status) != 0 || lseek(*fd, 0, SEEK_SET) < 0)
        return fail_errno(error);
    const int scratch = output_scratch_fd(error);
    if (scratch < 0)
        return false;
    struct builder *builder = builder_create(scratch);
    const bool ok = importer->convert(*fd, (uint64_t)status.st_size, builder, progress, error) &&
                    builder_finish(builder, error);
    const GArray *found = builder_problems(builder);
    for (uint32_t i = 0; i < found->len; i++) {
        ember_problem problem = g_array_index(found, ember_problem, i);
        problem.file = file;
        g_array_append_val(problems, problem);
    }
    builder_destroy(builder);
    replace_fd(fd, scratch);
    return ok;
}

/* The command that unpacks a file which starts so, or NULL if it is not compressed. */
static const char *unpacker_of(const uint8_t *head, size_t size)
{
    static const char *const rows[][2] = {{"\x1f\x8b", "gzip"},
                                          {"\xfd"
                                           "7zXZ",
                                           "xz"},
                                          {"\x28\xb5\x2f\xfd", "zstd"},
                                          {"BZh", "bzip2"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (output_starts_with((const char *)head, size, rows[i][0]))
            return rows[i][1];
    return NULL;
}

/* Leaves `fd` open on a seekable file that should be a .ember one. */
static bool prepare(int *fd, uint32_t file, GArray *problems, const struct progress *progress,
                    GError **error)
{
    struct stat status;
    if (*fd < 0 || fstat(*fd, &status) != 0)
        return fail_errno(error);
    if (S_ISDIR(status.st_mode))
        return error_set(error, ERROR_FAILED, "is a directory; name a trace file");
    if (S_ISCHR(status.st_mode))
        return error_set(error, ERROR_FAILED, "is a %s, not a trace",
                         isatty(*fd) ? "terminal" : "device");
    if (!S_ISREG(status.st_mode) && !spool(fd, error))
        return false;

    uint8_t head[IMPORTER_HEAD_BYTES];
    const ssize_t size = ember_read_at(*fd, head, sizeof head, 0);
    if (size < 0)
        return fail_errno(error);
    if (size >= EMBER_SYNC_BYTES && ember_header_may_start(head))
        return true;
    const char *const unpacker = unpacker_of(head, (size_t)size);
    if (unpacker != NULL)
        return error_set(
            error, ERROR_FAILED,
            "is compressed with %s; unpack it, or pipe `%s -dc` of it to the file name -", unpacker,
            unpacker);
    for (size_t i = 0; i < G_N_ELEMENTS(importers); i++)
        if (size > 0 && importers[i]->recognizes(head, (size_t)size))
            return convert(importers[i], fd, file, problems, progress, error);
    return true;
}

/* A job's ranks may each have a file, and all stay open. */
static void allow_files(uint32_t count)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < (rlim_t)count + 256) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

const char *import_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

ember_trace *import_open(const char *const *paths, const struct progress *progress, GError **error)
{
    const uint32_t count = g_strv_length((char **)paths);
    g_autofree int *fds = g_new(int, count);
    g_autoptr(GArray) problems = g_array_new(FALSE, FALSE, sizeof(ember_problem));
    allow_files(count);
    for (uint32_t file = 0; file < count; file++) {
        fds[file] = strcmp(paths[file], "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : open(paths[file], O_RDONLY | O_CLOEXEC);
        if (prepare(&fds[file], file, problems, progress, error))
            continue;
        g_prefix_error(error, "%s: ", import_name(paths[file]));
        for (uint32_t i = 0; i <= file; i++)
            if (fds[i] >= 0)
                close(fds[i]);
        return NULL;
    }

    ember_error failure;
    ember_trace *trace = ember_trace_open_fds(fds, count, &failure);
    if (trace == NULL) {
        error_set(error, ERROR_FAILED, "%s: %s%s", import_name(paths[failure.file]),
                  failure.message,
                  strcmp(failure.message, EMBER_NOT_A_TRACE) != 0
                      ? ""
                      : "; expected a .ember file, a GHC eventlog, or text that starts with "
                        "'emberline-text 1'");
        return NULL;
    }
    for (uint32_t i = 0; i < problems->len; i++) {
        const ember_problem *problem = &g_array_index(problems, ember_problem, i);
        (void)ember_trace_note(trace, problem->kind, problem->file, problem->offset_bytes, "%s",
                               problem->message);
    }
    return trace;
}

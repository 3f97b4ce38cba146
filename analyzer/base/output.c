#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

struct output {
    FILE *stream;
    char *name;   /* as given, for messages */
    char *target; /* with links followed; NULL for a pipe or a device, which is written directly */
    char *draft;  /* the name beside the target from which it is renamed */
    bool has_draft; /* whether that name exists */
};

static bool fail(const struct output *output, GError **error)
{
    return error_set(error, ERROR_FAILED, "cannot write %s: %s", output->name, g_strerror(errno));
}

static int open_draft(struct output *output)
{
    char *real = realpath(output->name, NULL);
    output->target = g_strdup(real != NULL ? real : output->name);
    free(real);
    g_autofree char *folder = g_path_get_dirname(output->target);
    output->draft =
        g_strdup_printf("%s/.emberline-%08x%08x", folder, g_random_int(), g_random_int());

    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EOPNOTSUPP) { /* as on NFS */
        fd = open(output->draft, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
        output->has_draft = fd >= 0;
    }
    return fd;
}

static FILE *open_stream(struct output *output)
{
    if (strcmp(output->name, "-") == 0)
        return fdopen(dup(STDOUT_FILENO), "w");
    struct stat old;
    const bool exists = stat(output->name, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return fopen(output->name, "we");
    /* A rename would replace a read-only file, which its owner does not expect. */
    if (exists && access(output->name, W_OK) != 0)
        return NULL;
    const int fd = open_draft(output);
    if (fd >= 0 && exists)
        (void)fchmod(fd, old.st_mode & ACCESSPERMS);
    return fd >= 0 ? fdopen(fd, "w+") : NULL;
}

struct output *output_create(const char *path, GError **error)
{
    struct output *output = g_new0(struct output, 1);
    output->name = g_strdup(path);
    output->stream = open_stream(output);
    if (output->stream != NULL)
        return output;
    fail(output, error);
    output_destroy(output);
    return NULL;
}

FILE *output_stream(const struct output *output)
{
    return output->stream;
}

bool output_commit(struct output *output, GError **error)
{
    if (fflush(output->stream) != 0 || ferror(output->stream))
        return fail(output, error);
    if (output->target == NULL)
        return true;
    if (!output->has_draft) {
        g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", fileno(output->stream));
        if (linkat(AT_FDCWD, handle, AT_FDCWD, output->draft, AT_SYMLINK_FOLLOW) != 0)
            return fail(output, error);
        output->has_draft = true;
    }
    /* A network file system may report a failed write only at the close. */
    if (fclose(g_steal_pointer(&output->stream)) != 0 || rename(output->draft, output->target) != 0)
        return fail(output, error);
    output->has_draft = false;
    return true;
}

void output_destroy(struct output *output)
{
    if (output == NULL)
        return;
    if (output->stream != NULL)
        fclose(output->stream);
    if (output->has_draft)
        unlink(output->draft);
    g_free(output->name);
    g_free(output->target);
    g_free(output->draft);
    g_free(output);
}

struct output_description output_describe(const char *path)
{
    struct output_description description;
    struct stat status;
    const bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    const bool exists = stat(path, &status) == 0;
    const bool is_file = exists && S_ISREG(status.st_mode);
    const char *const kind = !exists                    ? "nothing"
                             : is_file                  ? "a file of "
                             : S_ISDIR(status.st_mode)  ? "a folder"
                             : S_ISBLK(status.st_mode)  ? "a disk"
                             : S_ISFIFO(status.st_mode) ? "a pipe"
                                                        : "a special file";
    g_snprintf(description.text, sizeof description.text, "%s%s%s", is_link ? "a link to " : "",
               kind, is_file ? units_bytes((double)status.st_size).text : "");
    return description;
}

int output_scratch_fd(GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "emberline-XXXXXX", NULL);
    const int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        unlink(path);
    else
        error_set(error, ERROR_FAILED, "cannot make a scratch file in %s: %s; set TMPDIR",
                  g_get_tmp_dir(), g_strerror(errno));
    return fd;
}

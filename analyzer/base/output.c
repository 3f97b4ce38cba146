#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

enum { MARK_WITHIN_BYTES = 1024, OWNER_ONLY = S_IRUSR | S_IWUSR };

struct output {
    FILE *stream;
    char *name;   /* as given, for messages */
    char *target; /* with links followed; NULL for a pipe or a device, which is written directly */
    char *draft;  /* the name beside the target from which it is renamed */
    bool has_draft; /* whether that name exists */
    output_recognizer *recognizes;
    GArray *inputs; /* of struct stat */
    bool is_private;
};

static bool fail(const struct output *output, GError **error)
{
    return error_set(error, ERROR_FAILED, "cannot write %s: %s", output->name, g_strerror(errno));
}

bool output_starts_with(const char *bytes, size_t size_bytes, const char *start)
{
    return size_bytes >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

bool output_has_mark(const char *bytes, size_t size_bytes)
{
    if (!output_starts_with(bytes, size_bytes, "%PDF-"))
        size_bytes = MIN(size_bytes, MARK_WITHIN_BYTES);
    return memmem(bytes, size_bytes, OUTPUT_MARK, strlen(OUTPUT_MARK)) != NULL;
}

/* An input that is no regular file says nothing of who may read its contents. */
static void note_inputs(struct output *output, const char *const *paths)
{
    output->inputs = g_array_new(FALSE, FALSE, sizeof(struct stat));
    output->is_private |= paths == NULL;
    for (; paths != NULL && *paths != NULL; paths++) {
        struct stat status;
        const bool exists =
            (g_str_equal(*paths, "-") ? fstat(STDIN_FILENO, &status) : stat(*paths, &status)) == 0;
        output->is_private |= !exists || !S_ISREG(status.st_mode);
        if (exists)
            g_array_append_val(output->inputs, status);
    }
}

/* By identity and not by name, so that a link or a redirection is caught too. */
static bool is_input(const struct output *output, const struct stat *file)
{
    for (guint i = 0; i < output->inputs->len; i++) {
        const struct stat *input = &g_array_index(output->inputs, struct stat, i);
        if (input->st_dev == file->st_dev && input->st_ino == file->st_ino)
            return true;
    }
    return false;
}

static bool holds_earlier_output(const struct output *output, const struct stat *file)
{
    if (file->st_size == 0)
        return true;
    g_autoptr(GMappedFile) old = g_mapped_file_new(output->name, FALSE, NULL);
    return old != NULL && g_mapped_file_get_length(old) > 0 &&
           output->recognizes(g_mapped_file_get_contents(old), g_mapped_file_get_length(old));
}

/* Writing to a pipe or a terminal destroys nothing, and a folder fails by itself. */
static bool check_replaceable(const struct output *output, GError **error)
{
    struct stat file;
    if (output->recognizes == NULL || lstat(output->name, &file) != 0)
        return true;
    const bool exists = stat(output->name, &file) == 0;
    if (exists && is_input(output, &file))
        return error_set(error, ERROR_REFUSED,
                         "%s: the output is also an input; choose another name", output->name);
    if (exists &&
        (S_ISREG(file.st_mode) ? holds_earlier_output(output, &file) : !S_ISBLK(file.st_mode)))
        return true;
    return error_set(
        error, ERROR_REFUSED,
        "%s is %s, not an earlier output of this kind; move it away, or choose another "
        "name",
        output->name, output_describe(output->name).text);
}

/* What a file of `group` may allow, so that nobody can read it who cannot read `model`. Someone in
 * just one of two different groups counts as the group for one file, and as others for the other.
 */
static mode_t mode_within(const struct stat *model, gid_t group)
{
    if (model->st_gid == group)
        return OWNER_ONLY | (model->st_mode & (S_IRWXG | S_IRWXO));
    const mode_t everyone = model->st_mode & model->st_mode >> 3 & S_IRWXO;
    return OWNER_ONLY | everyone << 3 | everyone;
}

/* The mode that the umask gave, narrowed to the inputs' and to that of the file it replaces. */
static void narrow_mode(const struct output *output, int fd, const struct stat *old)
{
    struct stat draft;
    if (fstat(fd, &draft) != 0)
        return;
    mode_t mode = draft.st_mode & (old != NULL ? mode_within(old, draft.st_gid) : ACCESSPERMS);
    for (guint i = 0; i < output->inputs->len; i++)
        mode &= mode_within(&g_array_index(output->inputs, struct stat, i), draft.st_gid);
    (void)fchmod(fd, mode);
}

static int open_draft(struct output *output)
{
    char *real = output->recognizes != NULL ? realpath(output->name, NULL) : NULL;
    output->target = g_strdup(real != NULL ? real : output->name);
    free(real);
    g_autofree char *folder = g_path_get_dirname(output->target);
    output->draft =
        g_strdup_printf("%s/.emberline-%08x%08x", folder, g_random_int(), g_random_int());

    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, output->is_private ? OWNER_ONLY : 0666);
    /* As on NFS. Anyone could open a draft that has a name before its mode is narrowed. */
    if (fd < 0 && errno == EOPNOTSUPP) {
        fd = open(output->draft, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, OWNER_ONLY);
        output->has_draft = fd >= 0;
    }
    return fd;
}

static FILE *open_stream(struct output *output)
{
    struct stat old;
    const bool exists = output->recognizes != NULL && stat(output->name, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return fopen(output->name, "we");
    /* A rename would replace a read-only file, which its owner does not expect. */
    if (exists && access(output->name, W_OK) != 0)
        return NULL;
    const int fd = open_draft(output);
    if (fd < 0)
        return NULL;
    narrow_mode(output, fd, exists ? &old : NULL);
    return fdopen(fd, "w+");
}

struct output *output_create(const char *path, const struct output_rules *rules, GError **error)
{
    struct output *output = g_new0(struct output, 1);
    output->name = g_strdup(path);
    output->recognizes = rules->recognizes;
    output->is_private = rules->is_private;
    note_inputs(output, rules->inputs);
    if (check_replaceable(output, error)) {
        output->stream = open_stream(output);
        if (output->stream != NULL)
            return output;
        fail(output, error);
    }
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
    if (!check_replaceable(output, error))
        return false;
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
    g_array_unref(output->inputs);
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

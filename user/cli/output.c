#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>

#include "base/diag.h"

static bool pipe_closed;

bool output_pipe_closed(void)
{
	return pipe_closed;
}

static int cannot_write(const struct output *output)
{
	const char *remedy = "choose another file with -o";

	if (errno == EPIPE) {
		pipe_closed = true;
		return -1;
	}
	if (errno == ENOSPC || errno == EDQUOT)
		remedy = "make room, or choose another file with -o";
	return fail("cannot write %s: %s; %s", output->name, strerror(errno), remedy);
}

/* The descriptor of ours that a path such as /dev/stdout stands for, or -1. */
static int named_descriptor(const char *path)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };

	if (!path || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		size_t length = strlen(folders[i]);
		char *end;

		if (strncmp(path, folders[i], length) != 0)
			continue;

		long fd = strtol(path + length, &end, 10);

		if (end > path + length && !*end && fd >= 0 && fd <= INT_MAX)
			return fd;
	}
	return -1;
}

static int open_descriptor(struct output *output, int fd, enum output_kind kind)
{
	autoclose int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	output->file = copy < 0 ? NULL : fdopen(copy, "w");
	if (!output->file)
		return fail("cannot write %s: it is not open for writing", output->name);
	take_fd(copy);
	/* What a command prints must not end up inside binary data. */
	if (fd == STDOUT_FILENO && kind != OUTPUT_TEXT)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	return 0;
}

static int open_file(struct output *output, enum output_kind kind)
{
	/* Only where a planted link can do no harm is one followed. */
	char *real = geteuid() && kind != OUTPUT_PROFILE ? realpath(output->name, NULL) : NULL;

	if (real) {
		free(output->name);
		output->name = real;
	}
	output->is_file = true;
	if (replacement_init(&output->replacement, output->name) < 0)
		return -1;
	output->file = output->replacement.file;
	if (faccessat(AT_FDCWD, output->name, W_OK, AT_EACCESS) < 0 && errno != ENOENT)
		return cannot_write(output);
	return 0;
}

int output_init(struct output *output, const char *path, enum output_kind kind)
{
	int fd = named_descriptor(path);

	*output = (struct output){ .name = xstrdup(path ?: "standard output") };
	if ((fd < 0 ? open_file(output, kind) : open_descriptor(output, fd, kind)) < 0)
		return -1;
	if (kind != OUTPUT_TEXT && isatty(fileno(output->file)))
		return fail("this output is binary, and %s is a terminal; name a file with -o",
			    output->name);
	return 0;
}

void output_deinit(struct output *output)
{
	if (output->is_file)
		replacement_deinit(&output->replacement);
	else
		fclose_indirect(&output->file);
	free(output->name);
}

/* False unless the variable holds a user or group id. */
static bool id_from_environment(const char *name, id_t *id)
{
	const char *text = secure_getenv(name) ?: "";
	unsigned long number = strtoul(text, NULL, 10);

	*id = number;
	return *text && !text[strspn(text, "0123456789")] && number < (id_t)-1;
}

/*
 * Anyone can set sudo's variables, so only root believes them. The file is one that we made, and it
 * is changed through its descriptor: no link or rename can put another in its place.
 */
static void give_to_sudo_user(const struct output *output)
{
	id_t user, group;

	if (getuid() || geteuid() || !id_from_environment("SUDO_UID", &user))
		return;
	if (!id_from_environment("SUDO_GID", &group))
		group = -1;
	if (fchown(fileno(output->file), user, group))
		warning("cannot give %s to the user who ran sudo: %m; read it with sudo",
			output->name);
}

int output_commit(struct output *output)
{
	bool failed = ferror(output->file);

	/* The errno of an earlier write is gone, so write again to learn it. */
	if (failed && !__fpending(output->file))
		fputc('\n', output->file);
	errno = EIO;
	if (fflush(output->file) != 0 || failed)
		return cannot_write(output);
	if (!output->is_file || output->committed)
		return 0;
	output->committed = true;
	if (replacement_commit(&output->replacement) < 0)
		return -1;
	if (!output->replacement.is_stream)
		give_to_sudo_user(output);
	return 0;
}

int output_check_inputs(const struct options *options)
{
	struct stat output, input;

	if (!options->output || stat(options->output, &output) < 0 || !S_ISREG(output.st_mode))
		return 0;
	vec_for_each(path, &options->inputs)
		if (stat(*path, &input) == 0 && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return fail("-o would overwrite the input %s; choose another file", *path);
	return 0;
}

bool is_smart_terminal(int fd)
{
	return isatty(fd) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

bool wants_color(const struct options *options, int fd)
{
	if (options->color != COLOR_WHEN_TERMINAL)
		return options->color == COLOR_ALWAYS;
	return is_smart_terminal(fd) && !*(getenv("NO_COLOR") ?: "");
}

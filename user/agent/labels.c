#include "agent/labels.h"

#include <ctype.h>
#include <string.h>

#include "agent/redact.h"
#include "analyze/findings/identity.h"
#include "profile/container.h"
#include "report/shorten.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
/* The short form of a container's id. */
#define LEAST_ID_LENGTH 12
#define LONGEST_NAME 80

char *label_escape(const char *text)
{
	size_t length = strlen(text), kept = length;

	if (length > MAX_LABEL_BYTES) {
		kept = MAX_LABEL_BYTES - strlen("...");
		while (kept && (text[kept] & 0xc0) == 0x80)
			kept--;
	}

	char *escaped = xcalloc(2 * kept + sizeof("..."), 1), *end = escaped;

	for (size_t i = 0; i < kept; i++) {
		if (text[i] == '"' || text[i] == '\\')
			*end++ = '\\';
		*end++ = text[i];
	}
	if (kept < length)
		memcpy(end, "...", sizeof("..."));
	return escaped;
}

/* A C++ type loses template arguments, rather than the field that follows them. */
static char *short_data(const char *name, bool ranges)
{
	autofree char *plain = without_position(name, ranges);

	return shorten_name(plain, LONGEST_NAME);
}

/* One array is one series. */
static char *data_label(const struct profile *profile, const struct access *access)
{
	const struct line *line = &profile->lines.rows[access->line];
	const char *field = names_of_access(profile, access).field;

	if (*field || line->data)
		return short_data(*field ? field : profile_text(profile, line->data), false);
	if (line->space == SPACE_PRIVATE)
		return xstrdup("[private]");
	return xstrdup(line->space == SPACE_SHARED ? "[shared]" : "[kernel]");
}

/* All instances of a template are one series. */
static char *short_function(const char *name)
{
	autofree char *steady = text_without_addresses(name);
	autofree char *bare = bare_function_name(steady);

	return shorten_name(bare, LONGEST_NAME);
}

static char *function_label(const struct profile *profile, const struct access *access)
{
	struct access_names names = names_of_access(profile, access);

	if (*names.function)
		return short_function(names.function);
	/* The name of a JIT's code has its pid in it. */
	if (profile->dsos.rows[profile->codes.rows[access->code].dso].kind == DSO_JIT)
		return xstrdup("[jit]");
	return *names.dso == '[' ? xstrdup(names.dso)
				 : xasprintf("[%s]", *names.dso ? names.dso : "unknown");
}

/* The length of the container id or UUID that `text` starts with, or 0. */
static size_t id_length(const char *text)
{
	size_t length = strspn(text, HEX_DIGITS "-_");

	while (length && !isxdigit((unsigned char)text[length - 1]))
		length--;
	if (length < LEAST_ID_LENGTH || !isxdigit((unsigned char)*text))
		return 0;
	return strcspn(text, DIGITS) < length ? length : 0;
}

/* The length of the number that systemd gave one login or transient unit, or 0. */
static size_t serial_length(const char *start, const char *text)
{
	static const char *const prefixes[] = { "/session-", "/session-c", "/run-u", "/run-p",
						"/run-r" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		size_t length = strlen(prefixes[i]);

		if ((size_t)(text - start) >= length &&
		    !strncmp(text - length, prefixes[i], length) && isdigit((unsigned char)*text))
			return strspn(text, HEX_DIGITS);
	}
	return 0;
}

/* "/system.slice/docker-4f1c….scope" gives "/system.slice/docker-*.scope". */
static char *cgroup_label(const char *path)
{
	char *result = xstrdup(path), *end = result;

	for (const char *at = path; *at;) {
		bool after_pod = at - path >= 3 && !strncmp(at - 3, "pod", 3);
		bool starts_word = at == path || !isalnum((unsigned char)at[-1]) || after_pod;
		size_t length = serial_length(path, at) ?: starts_word ? id_length(at) : 0;

		*end++ = length ? '*' : *at;
		at += length ?: 1;
	}
	*end = '\0';
	return result;
}

/* Takes over `text`. */
static char *escaped(char *text)
{
	autofree char *owned = text;

	return label_escape(owned);
}

/* A pod's name changes with each rollout, and Docker makes up a new one for each container. */
static char *pod_labels(const struct profile *profile, const struct task *task)
{
	const char *pod = profile_text(profile, task->pod);
	const char *name = profile_text(profile, task->container);
	bool is_id =
		strspn(name, HEX_DIGITS) == CONTAINER_SHORT_DIGITS && !name[CONTAINER_SHORT_DIGITS];

	if (!*pod)
		return xstrdup("");

	autofree char *namespace = escaped(xstrndup(pod, strcspn(pod, "/")));
	autofree char *container = label_escape(is_id ? "" : name);

	return xasprintf(",pod_namespace=\"%s\",pod_container=\"%s\"", namespace, container);
}

char *task_labels(const struct profile *profile, const struct task *task)
{
	autofree char *program = label_escape(profile_text(profile, task->program ?: task->comm));
	autofree char *cgroup = escaped(cgroup_label(profile_text(profile, task->cgroup)));
	autofree char *pod = pod_labels(profile, task);

	return xasprintf("program=\"%s\",cgroup=\"%s\"%s", program, cgroup, pod);
}

char *labels_of(const struct profile *profile, const struct access *access, enum verdict verdict)
{
	autofree char *data = escaped(data_label(profile, access));
	autofree char *function = escaped(function_label(profile, access));
	autofree char *task = task_labels(profile, &profile->tasks.rows[access->task]);

	return xasprintf("verdict=\"%s\",data=\"%s\",function=\"%s\",%s", verdict_name(verdict),
			 data, function, task);
}

static char *finding_label(const struct profile *profile, const struct finding *finding)
{
	autofree char *name = finding_data_name(profile, finding);
	const char *function = function_in_name(name);

	if (!function)
		return short_data(name, true);

	autofree char *shortened = short_function(function);

	return xasprintf("%.*s%s", (int)(function - name), name, shortened);
}

char *finding_labels(const struct profile *profile, const struct finding *finding)
{
	autofree char *data = escaped(finding_label(profile, finding));

	return xasprintf("verdict=\"%s\",data=\"%s\"", verdict_name(finding->verdict), data);
}

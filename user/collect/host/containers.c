#include "collect/host/containers.h"

#include <dirent.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "profile/container.h"
#include "symbols/proc/origin.h"

#define LOG ".log"
#define MOST_JSON_BYTES (4 << 20)
#define LEAST_UID_LENGTH 32

/* `match` is given each name in the folder, which it may cut up, until it returns true. */
static void search_logs(struct container_names *names, const char *var, const char *folder,
			bool (*match)(struct container_names *names, char *name,
				      const char *wanted),
			const char *wanted)
{
	autofree char *path = xasprintf("%s/log/%s", var, folder);
	DIR *entries = opendir(path);

	if (!entries)
		return;
	for (struct dirent *entry; (entry = readdir(entries));)
		if (match(names, entry->d_name, wanted))
			break;
	closedir(entries);
}

/* "POD_NAMESPACE_CONTAINER-ID.log". The kubelet cuts the id short if the name is too long. */
static bool match_container(struct container_names *names, char *name, const char *id)
{
	const char *pod = strsep(&name, "_"), *namespace = strsep(&name, "_");
	char *dash = name ? strrchr(name, '-') : NULL;
	size_t digits = dash ? strcspn(dash + 1, ".") : 0;

	if (digits < CONTAINER_SHORT_DIGITS || strncmp(dash + 1, id, digits) != 0 ||
	    strcmp(dash + 1 + digits, LOG) != 0)
		return false;
	names->container = xstrndup(name, dash - name);
	names->pod = names->pod ?: xasprintf("%s/%s", namespace, pod);
	return true;
}

/* "NAMESPACE_POD_UID". The cgroup has "podUID", in which systemd needs underscores for dashes. */
static bool match_pod(struct container_names *names, char *name, const char *cgroup)
{
	const char *namespace = strsep(&name, "_"), *pod = strsep(&name, "_");

	if (!name || strlen(name) < LEAST_UID_LENGTH)
		return false;

	autofree char *level = xasprintf("pod%s", name);

	if (!strstr(cgroup, level))
		for (char *dash; (dash = strchr(level, '-'));)
			*dash = '_';
	if (strstr(cgroup, level))
		names->pod = xasprintf("%s/%s", namespace, pod);
	return names->pod;
}

static json_t *load_json(const char *path)
{
	autoclose int fd = open_regular(AT_FDCWD, path);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) || file.st_size > MOST_JSON_BYTES)
		return NULL;

	autofree char *text = xcalloc(file.st_size + 1, 1);

	return read(fd, text, file.st_size) > 0 ? json_loads(text, JSON_DECODE_INT_AS_REAL, NULL)
						: NULL;
}

static char *copy_name(const json_t *value)
{
	const char *name = json_string_value(value);

	return name && *name ? xstrndup(name + (*name == '/'), NAME_MAX) : NULL;
}

static char *docker_name(const char *var, const char *id)
{
	autofree char *path = xasprintf("%s/lib/docker/containers/%s/config.v2.json", var, id);
	cleanup(json_decrefp) json_t *config = load_json(path);

	return copy_name(json_object_get(config, "Name"));
}

static char *podman_name(const char *var, const char *id)
{
	autofree char *path =
		xasprintf("%s/lib/containers/storage/overlay-containers/containers.json", var);
	cleanup(json_decrefp) json_t *list = load_json(path);

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *each = json_array_get(list, i);

		if (!strcmp(json_string_value(json_object_get(each, "id")) ?: "", id))
			return copy_name(json_array_get(json_object_get(each, "names"), 0));
	}
	return NULL;
}

void container_names_find(struct container_names *names, const char *var, const char *cgroup)
{
	/* A user may make cgroups of any name there, and so may a pod inside its own. */
	if (strstr(cgroup, "/user@"))
		return;

	autofree char *trusted = xstrdup(cgroup);
	char *pods = strstr(trusted, "kubepods");
	const char *member = pods ? container_id_in(pods) : NULL;

	if (member)
		trusted[member - trusted + CONTAINER_ID_DIGITS] = '\0';
	for (const char *at = trusted; !names->container && (at = container_id_in(at));
	     at += CONTAINER_ID_DIGITS) {
		autofree char *id = xstrndup(at, CONTAINER_ID_DIGITS);
		/* Docker's own name for a pod's container is a long one, with the pod's id in it.
		 */
		if (pods && at > pods)
			search_logs(names, var, "containers", match_container, id);
		else if (!names->pod)
			names->container = strstr(cgroup, "libpod") ? podman_name(var, id)
								    : docker_name(var, id);
	}
	if (pods && !names->pod)
		search_logs(names, var, "pods", match_pod, trusted);
}

void container_names_deinit(struct container_names *names)
{
	free(take(names->container));
	free(take(names->pod));
}

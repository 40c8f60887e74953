#include "collect/target/cgroups.h"

#include <string.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/host/cgroup.h"
#include "collect/host/containers.h"
#include "profile/container.h"

/* Longer than an agent rests, so that it looks up a busy container only once. */
#define KEEP_NS (120 * CGROUP_RETELL_NS)
/* The kubelet writes a container's name only after it has started it. */
#define MOST_TRIES 8

struct sampled_cgroup {
	uint64_t serial;
	uint64_t told; /* when BPF last did */
	char *path;
	struct container_names names;
	unsigned int tries;
	UT_hash_handle hh;
};

char *cgroup_path_text(const struct cgroup_path *path)
{
	size_t size = MIN(path->size, sizeof(path->names));
	autofree char *text = xstrdup("");

	for (size_t at = 0, length; at < size; at += length + 1) {
		length = strnlen(path->names + at, size - at);

		autofree char *level = xstrndup(path->names + at, length);

		if (!starts_with(level, OWN_CGROUP_PREFIX)) {
			autofree char *inner = take(text);

			text = xasprintf("/%s%s", level, inner);
		}
	}
	return xasprintf("%s%s", path->whole ? "" : "...", *text ? text : "/");
}

static struct sampled_cgroup *find(const struct cgroups *cgroups, uint64_t serial)
{
	struct sampled_cgroup *cgroup;

	HASH_FIND(hh, cgroups->by_serial, &serial, sizeof(serial), cgroup);
	return cgroup;
}

void cgroups_add(struct cgroups *cgroups, uint64_t serial, const struct cgroup_path *path)
{
	struct sampled_cgroup *cgroup = find(cgroups, serial);

	if (!cgroup) {
		cgroup = xcalloc(1, sizeof(*cgroup));
		cgroup->serial = serial;
		cgroup->path = cgroup_path_text(path);
		HASH_ADD(hh, cgroups->by_serial, serial, sizeof(serial), cgroup);
	}
	cgroup->told = now_ns();
	if (cgroup->tries < MOST_TRIES) {
		cgroup->tries++;
		container_names_find(&cgroup->names, "/var", cgroup->path);
	}
}

static void forget_before(struct cgroups *cgroups, uint64_t time)
{
	struct sampled_cgroup *cgroup, *next;

	HASH_ITER(hh, cgroups->by_serial, cgroup, next) {
		if (cgroup->told >= time)
			continue;
		HASH_DEL(cgroups->by_serial, cgroup);
		container_names_deinit(&cgroup->names);
		free(cgroup->path);
		free(cgroup);
	}
}

void cgroups_expire(struct cgroups *cgroups)
{
	forget_before(cgroups, MAX(now_ns(), KEEP_NS) - KEEP_NS);
}

void cgroups_deinit(struct cgroups *cgroups)
{
	forget_before(cgroups, UINT64_MAX);
}

struct task cgroups_place(const struct cgroups *cgroups, uint64_t serial, struct profile *profile)
{
	const struct sampled_cgroup *cgroup = find(cgroups, serial);

	if (!cgroup)
		return (struct task){ .cgroup = serial ? 0 : profile_string(profile, "/") };

	string_id path = profile_string(profile, cgroup->path);

	return (struct task){
		.cgroup = path,
		.container = profile_string(profile, cgroup->names.container)
				     ?: container_short_id(profile, path),
		.pod = profile_string(profile, cgroup->names.pod),
	};
}

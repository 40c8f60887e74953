/* The names of containers and pods, from the files that runtimes and the kubelet leave on a host.
 */
#pragma once

/* Each is NULL if the host does not tell, and may hold any bytes. */
struct container_names {
	char *container;
	char *pod; /* "NAMESPACE/NAME" */
};

/*
 * Fills in what is still NULL, for the outermost container of the cgroup that the host has a name
 * for. `var` is the host's /var.
 */
void container_names_find(struct container_names *names, const char *var, const char *cgroup);
void container_names_deinit(struct container_names *names);

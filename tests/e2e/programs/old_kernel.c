/* Preloaded into bpfc2c. It refuses the probe's hash map, as Linux before 6.1 refuses its program.
 */
#define _GNU_SOURCE 1
#include <bpf/bpf.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void spare_children(void)
{
	unsetenv("LD_PRELOAD");
}

int bpf_map_create(enum bpf_map_type map_type, const char *map_name, __u32 key_size,
		   __u32 value_size, __u32 max_entries, const struct bpf_map_create_opts *opts)
{
	typeof(&bpf_map_create) real = dlsym(RTLD_NEXT, "bpf_map_create");

	if (map_name && !strcmp(map_name, "growing_hash"))
		return -EINVAL;
	return real(map_type, map_name, key_size, value_size, max_entries, opts);
}

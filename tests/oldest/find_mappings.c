/* Makes many mappings, with gaps between them, and has BPF look for each. Prints how many it found.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

#include "find_mappings.skel.h"

#define MAPPINGS 1000
#define SHARED_EVERY 10

static bool search(struct find_mappings *bpf, const char *address)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	bpf->bss->address = (uintptr_t)address;
	if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.search), &run))
		err(1, "cannot run the search");
	return run.retval;
}

static bool finds(struct find_mappings *bpf, const char *start, size_t page, size_t index)
{
	const struct find_mappings__bss *found = bpf->bss;
	bool shared = index % SHARED_EVERY == 0;

	return !search(bpf, start + page) && search(bpf, start + page - 1) && search(bpf, start) &&
	       found->start == (uintptr_t)start && found->end == (uintptr_t)start + page &&
	       found->ordinary && !found->object == !shared &&
	       found->offset == (shared ? index * page : 0);
}

int main(void)
{
	struct find_mappings *bpf = find_mappings__open();
	size_t page = getpagesize(), size = page * 2 * MAPPINGS, found = 0;
	char *region = mmap(NULL, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int file = memfd_create("shared", 0);

	if (!bpf || region == MAP_FAILED || file < 0)
		err(1, "cannot set up");
	bpf->rodata->settings.page_size = page;
	if (find_mappings__load(bpf))
		err(1, "cannot load the search");
	munmap(region, size + page);
	for (size_t i = 0; i < MAPPINGS; i++) {
		int flags = i % SHARED_EVERY ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;

		if (mmap(region + (2 * i + 1) * page, page, PROT_READ, flags | MAP_FIXED, file,
			 i * page) == MAP_FAILED)
			err(1, "cannot map");
	}
	for (size_t i = 0; i < MAPPINGS; i++)
		found += finds(bpf, region + (2 * i + 1) * page, page, i);
	printf("%zu of %d\n", found, MAPPINGS);
	return 0;
}

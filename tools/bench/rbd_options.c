/*
 * Two threads contend for data that only the DWARF of Ceph's librbd describes: a reference count
 * and a map on the heap, and a table of the library's own.
 *
 * Usage: rbd_options OFFSET, where OFFSET is that table's address in librbd.so.1, in hex.
 */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void (*create)(void **options);
static void (*share)(void **copy, void *options); /* a constructor of librbd::ImageOptions */
static void (*destroy)(void *options);
static int (*set)(void *options, int name, uint64_t value);
static int (*get)(void *options, int name, uint64_t *value);
static void *shared;
static long *table;

static void *contend(void *unused)
{
	for (uint64_t value;;) {
		void *copy;

		share(&copy, shared);
		get(copy, 0, &value);
		destroy(copy);
		/* The library only reads its table, so this is the write that makes it contended.
		 */
		__atomic_fetch_add(table, 0, __ATOMIC_SEQ_CST);
	}
	return unused;
}

int main(int argc, char **argv)
{
	void *library = dlopen("librbd.so.1", RTLD_NOW);
	struct link_map *loaded;
	pthread_t other;

	if (argc != 2 || !library || dlinfo(library, RTLD_DI_LINKMAP, &loaded)) {
		fputs("usage: rbd_options OFFSET, with librbd1 installed\n", stderr);
		return EXIT_FAILURE;
	}
	table = (long *)(loaded->l_addr + strtoull(argv[1], NULL, 16));
	create = dlsym(library, "rbd_image_options_create");
	share = dlsym(library, "_ZN6librbd12ImageOptionsC1EPv");
	destroy = dlsym(library, "rbd_image_options_destroy");
	set = dlsym(library, "rbd_image_options_set_uint64");
	get = dlsym(library, "rbd_image_options_get_uint64");
	create(&shared);
	set(shared, 0, 2);
	pthread_create(&other, NULL, contend, NULL);
	contend(NULL);
}

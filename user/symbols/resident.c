#include "symbols/resident.h"

#include <fcntl.h>
#include <malloc.h>

#include "profile/storage/file.h"

#define ORDER_NAME "the order for the symbol worker"
#define MAX_KEPT_FILES 64

enum file_part {
	PART_OWN,
	PART_SEPARATE,
	PART_SHARED,
	PART_COUNT,
};

static const char *const part_requests[PART_COUNT] = { "the file", "its debug file",
						       "its common debug file" };

/* The worker holds a kept file open, so no other can get its inode. All zeros is no file. */
struct file_stamp {
	uint64_t device, inode, size;
	struct timespec modified, changed;
};

/* An order is this, the kernel's news, an image_order and a path for each dso, and the profile. */
struct order_head {
	uint64_t vmlinux_slide;
	uint32_t kept_functions, images;
	bool has_kallsyms; /* a new list follows */
};

struct image_order {
	uint64_t key;
	const void *original;
	struct file_stamp stamps[PART_COUNT];
	size_t path_length;
	enum dso_kind kind;
	enum binary_depth image_depth, depth;
	bool names_data, described, has_dump, incomplete;
};

struct kept_file {
	struct file_stamp stamps[PART_COUNT];
	char *path;
	struct binary *binary;
	uint64_t used; /* by now_ns() */
};

/* The worker's. */
static VEC(struct kept_file) kept_files;
static VEC(struct image *) job_images;

static struct file_stamp stamp_of(int fd)
{
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		return (struct file_stamp){};
	return (struct file_stamp){ file.st_dev, file.st_ino, file.st_size, file.st_mtim,
				    file.st_ctim };
}

static int part_of(const struct binary *binary, enum file_part part)
{
	if (!binary)
		return -1;
	return part == PART_OWN	       ? binary->fd
	       : part == PART_SEPARATE ? binary->debug_files.separate
				       : binary->debug_files.shared;
}

struct kernel_mark kernel_mark_of(const struct kernel *kernel)
{
	return (struct kernel_mark){ kernel->has_kallsyms ? kernel->kallsyms_time : 0,
				     kernel->kept.count };
}

static void put(FILE *order, const void *items, size_t count, size_t size)
{
	if (count)
		fwrite(items, size, count, order);
}

/* The parent wrote it, so it is whole. */
static void get(FILE *order, void *items, size_t count, size_t size)
{
	if (count && fread(items, size, count, order) != count)
		_exit(EXIT_FAILURE);
}

static void *get_copy(FILE *order, size_t count, size_t size)
{
	void *items = xcalloc(count + 1, size);

	get(order, items, count, size);
	return items;
}

#define put_vec(order, vec) put(order, (vec)->items, (vec)->count, sizeof(*(vec)->items))
#define get_vec(order, vec)                                                   \
	((vec)->items = get_copy(order, (vec)->count, sizeof(*(vec)->items)), \
	 (vec)->capacity = (vec)->count)

static void put_kernel(FILE *order, const struct kernel *kernel, const struct order_head *head)
{
	if (head->has_kallsyms) {
		put(order, &kernel->kallsyms, 1, sizeof(kernel->kallsyms));
		put_vec(order, &kernel->kallsyms.symbols);
		put_vec(order, &kernel->kallsyms.names);
		put_vec(order, &kernel->kallsyms.modules);
	}
	for (uint32_t left = head->kept_functions; left; left--) {
		const struct kept_function *kept =
			&kernel->kept.rows[kernel->kept.count + 1 - left];

		put(order, kept, 1, sizeof(*kept));
		put(order, kept->bytes, kept->size, 1);
	}
}

static void get_kernel(FILE *order, struct kernel *kernel, const struct order_head *head)
{
	if (head->has_kallsyms) {
		kallsyms_deinit(&kernel->kallsyms);
		get(order, &kernel->kallsyms, 1, sizeof(kernel->kallsyms));
		get_vec(order, &kernel->kallsyms.symbols);
		get_vec(order, &kernel->kallsyms.names);
		get_vec(order, &kernel->kallsyms.modules);
	}
	for (uint32_t left = head->kept_functions; left; left--) {
		struct kept_function kept;

		get(order, &kept, 1, sizeof(kept));
		kept.bytes = get_copy(order, kept.size, 1);
		table_intern(&kernel->kept.table, &kept);
	}
	kernel->has_kallsyms = kernel->has_vmlinux = true;
	kernel->vmlinux = NULL;
	kernel->vmlinux_slide = head->vmlinux_slide;
}

static void put_image(FILE *order, const struct image *image, uint64_t key)
{
	const struct binary *binary = image->binary;
	struct image_order head = {
		key,
		image,
		.path_length = strlen(image->path),
		.kind = image->kind,
		.image_depth = image->depth,
		.depth = binary ? binary->depth : READ_HEADERS,
		.names_data = image->names_data,
		.described = image->described,
		.has_dump = image->dump.path,
		.incomplete = binary && binary->debug_files.incomplete,
	};

	for (enum file_part part = 0; part < PART_COUNT; part++)
		head.stamps[part] = stamp_of(part_of(binary, part));
	put(order, &head, 1, sizeof(head));
	put(order, image->path, head.path_length, 1);
}

bool resident_write_order(struct machine *machine, const struct profile *profile,
			  struct kernel_mark *known, FILE *order)
{
	const struct kernel *kernel = &machine->kernel;
	struct kernel_mark now = kernel_mark_of(kernel);
	struct order_head head = {
		.vmlinux_slide = kernel->vmlinux_slide,
		.kept_functions = now.kept_functions - known->kept_functions,
		.has_kallsyms = now.kallsyms_time && now.kallsyms_time != known->kallsyms_time,
	};

	table_for_each(dso, &profile->dsos)
		head.images += !!machine_image_of(machine, profile, dso);
	put(order, &head, 1, sizeof(head));
	put_kernel(order, kernel, &head);
	*known = now;
	table_for_each(dso, &profile->dsos) {
		const struct image *image = machine_image_of(machine, profile, dso);

		if (image)
			put_image(order, image, dso_key(profile, dso));
	}
	return !profile_write(profile, order, ORDER_NAME) && !fflush(order) && !ferror(order) &&
	       !fseek(order, 0, SEEK_SET);
}

bool resident_open(struct image *image, const char *request, int *fd)
{
	for (enum file_part part = 0; part < PART_COUNT; part++) {
		if (strcmp(request, part_requests[part]) != 0)
			continue;
		/* It may have been closed since the job began. */
		if (image_binary(image))
			binary_find_debug_files(image->binary);
		*fd = fcntl(part_of(image->binary, part), F_DUPFD_CLOEXEC, 0);
		return true;
	}
	return false;
}

/* Only the very file that the order describes. */
static int fetch(const struct image_order *wanted, enum file_part part)
{
	autoclose int fd = wanted->stamps[part].inode ? sandbox_open(part_requests[part]) : -1;
	struct file_stamp found = stamp_of(fd);

	return found.inode && found.inode == wanted->stamps[part].inode &&
			       !memcmp(&found.modified, &wanted->stamps[part].modified,
				       sizeof(found.modified))
		       ? take_fd(fd)
		       : -1;
}

static struct kept_file *keep_file(struct machine *machine, const struct image_order *wanted,
				   const char *path)
{
	autofree char *own_path = xstrdup(path);
	autoclose int fd = fetch(wanted, PART_OWN);
	struct kept_file file = { .path = own_path };

	file.binary = fd < 0 ? NULL : binary_create(fd, own_path, NULL, &machine->search);
	if (!file.binary)
		return NULL;
	fd = -1;
	own_path = NULL;
	file.binary->debug_files = (struct debug_files){ .separate = fetch(wanted, PART_SEPARATE),
							 .shared = fetch(wanted, PART_SHARED),
							 .incomplete = wanted->incomplete };
	/* A part that did not come then differs from the next order, and is asked for again. */
	for (enum file_part part = 0; part < PART_COUNT; part++)
		file.stamps[part] = stamp_of(part_of(file.binary, part));
	return vec_push(&kept_files, file);
}

static struct binary *binary_for(struct machine *machine, const struct image_order *wanted,
				 const char *path)
{
	struct kept_file *file = NULL;

	vec_for_each(kept, &kept_files)
		if (!memcmp(kept->stamps, wanted->stamps, sizeof(kept->stamps)) &&
		    !strcmp(kept->path, path))
			file = kept;
	file = file ?: keep_file(machine, wanted, path);
	if (!file)
		return NULL;
	file->used = now_ns();
	file->binary->original = wanted->original;
	file->binary->depth = wanted->depth;
	return file->binary;
}

static void get_image(FILE *order, struct machine *machine)
{
	struct image *image = *vec_push(&job_images, xcalloc(1, sizeof(*image)));
	struct image_order wanted;

	get(order, &wanted, 1, sizeof(wanted));
	*image = (struct image){ .owner = &machine->images,
				 .original = wanted.original,
				 .kind = wanted.kind,
				 .path = get_copy(order, wanted.path_length, 1),
				 .searched = true,
				 .names_data = wanted.names_data,
				 .described = wanted.described,
				 .fd = -1,
				 .depth = wanted.image_depth };
	/* Only the parent needs to know where it is. */
	image->dump.path = wanted.has_dump ? image->path : NULL;
	sandbox_note_parsing(wanted.original);
	image->binary = binary_for(machine, &wanted, image->path);
	sandbox_note_parsing(NULL);
	if (image->kind == DSO_KERNEL)
		machine->kernel.vmlinux = image;
	else
		table_id(&machine->dso_images, wanted.key, image);
}

bool resident_begin(struct machine *machine, FILE *order, struct profile *profile, uint64_t room)
{
	struct order_head head;

	machine->names_room = room;
	table_clear(&machine->dso_images.table);
	get(order, &head, 1, sizeof(head));
	get_kernel(order, &machine->kernel, &head);
	while (head.images--)
		get_image(order, machine);
	get(order, (char[PROFILE_MAGIC_SIZE]){}, PROFILE_MAGIC_SIZE, 1);
	return !profile_read(profile, order, ORDER_NAME);
}

static int latest_first(const void *left, const void *right)
{
	const struct kept_file *a = left, *b = right;

	return COMPARE(b->used, a->used);
}

void resident_end(struct machine *machine)
{
	vec_for_each(image, &job_images) {
		free((*image)->path);
		free(*image);
	}
	job_images.count = 0;
	vec_sort(&kept_files, latest_first);
	for (; kept_files.count; kept_files.count--) {
		struct kept_file *oldest = &kept_files.items[kept_files.count - 1];

		if (kept_files.count <= MAX_KEPT_FILES &&
		    now_ns() - oldest->used < RESIDENT_IDLE_NS &&
		    binary_names_bytes() <= machine->names_room)
			break;
		close(oldest->binary->fd);
		binary_destroy(oldest->binary);
		free(oldest->path);
	}
	vec_for_each(file, &kept_files)
		binary_release_files(file->binary);
	malloc_trim(0);
}

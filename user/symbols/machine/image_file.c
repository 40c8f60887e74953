/* Finding the file of an image, and proving that it is the one that was mapped. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "symbols/machine/image.h"

static uint64_t ns_of(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static uint64_t identity_of(const struct stat *file)
{
	uint64_t facts[] = { file->st_ino, file->st_size, ns_of(file->st_mtim) };

	return stable_hash(0, facts, sizeof(facts));
}

static bool has_build_id(int fd, const struct image *image)
{
	struct build_id found = build_id_of_file(fd);

	return build_id_equal(&found, &image->build_id);
}

/* On these, stat() and the kernel's list of mappings give different devices for one file. */
static bool has_virtual_device(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

static bool is_same_inode(int fd, const struct stat *file, const struct image *image)
{
	unsigned long generation = 0;

	if (file->st_ino != image->key.inode ||
	    (file->st_dev != image->key.device && !has_virtual_device(fd)))
		return false;
	return !image->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == (uint32_t)image->generation;
}

static bool written_after(const struct stat *file, uint64_t time)
{
	uint64_t then = clock_ns(CLOCK_REALTIME) - now_ns() + time;

	/* A clock that was set back leaves files in the future; those were not written just now. */
	return time && ns_of(file->st_mtim) > then && ns_of(file->st_ctim) > then &&
	       ns_of(file->st_ctim) <= clock_ns(CLOCK_REALTIME);
}

static bool adopt(struct image *image, int candidate, uint64_t time)
{
	autoclose int fd = candidate;
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		return false;
	if (image->key.inode ? !is_same_inode(fd, &file, image) || written_after(&file, time)
			     : !has_build_id(fd, image))
		return false;
	image->captured = true;
	image->status = file;
	/* A deleted file cannot be found again, so those get a second budget. */
	if (image->owner->open_count < image->owner->open_budget * (file.st_nlink ? 1 : 2))
		image_set_file(image, take_fd(fd));
	return true;
}

/* With our own rights: a program need not be readable to run. Its identity is then checked. */
static int open_by_path(const struct image *image)
{
	return origin_open(&(struct origin){ .root = image->origin.root }, image->path);
}

void image_capture(struct image *image, const struct mapping *mapping, uint64_t time, int proc_fd,
		   const struct origin *origin)
{
	autofree char *link =
		xasprintf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
	bool lives = proc_fd >= 0;

	image->mapped_here = true;
	origin_copy(&image->origin, origin);
	if ((lives && adopt(image, open_regular(proc_fd, link), time)) ||
	    adopt(image, open_by_path(image), time) ||
	    (lives && adopt(image, open_regular(proc_fd, "exe"), time))) {
		if (!lives)
			origin_assume_owner(&image->origin, &image->status);
	} else if (!lives) {
		/* Nobody is known to have the right to anything. */
		origin_assume_owner(&image->origin,
				    &(struct stat){ .st_uid = NOBODY, .st_gid = NOBODY });
	}
}

static bool code_size_fits(int fd, const struct image *image)
{
	struct binary *binary = binary_create(fd, image->path, NULL, NULL);
	uint64_t page = getpagesize();
	bool fits = false;

	if (!binary)
		return false;
	vec_for_each(segment, &binary->segments)
		fits |= segment->p_flags & PF_X &&
			roundup(segment->p_vaddr % page + segment->p_filesz, page) ==
				image->code_size;
	binary_destroy(binary);
	return fits;
}

/* For a recording that holds no build-id. */
static bool is_plausible(int fd, const struct stat *file, const struct image *image, bool vouched)
{
	/* Only the user can vouch for a copy. */
	return !image->key.inode || is_same_inode(fd, file, image) ||
	       (vouched && code_size_fits(fd, image));
}

static bool is_copy(int fd, const struct image *image, bool vouched)
{
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		return false;
	if (image->build_id.hex[0])
		return has_build_id(fd, image);
	if (image->captured)
		return identity_of(&file) == identity_of(&image->status);
	if (image->identified)
		return identity_of(&file) == image->identity ||
		       has_fingerprint(fd, image->provenance.fingerprint);
	return !image->mapped_here && is_plausible(fd, &file, image, vouched);
}

static int find_file(struct image *image)
{
	struct search *search = image->owner->search;

	for (int tries = search->symfs ? 2 : 1; tries && image->path[0]; tries--) {
		autoclose int fd =
			tries == 2 ? origin_open_in(&(struct origin){}, search->symfs, image->path)
				   : open_by_path(image);

		if (is_copy(fd, image, tries == 2))
			return take_fd(fd);
	}

	struct file_proof proof = { image->build_id, image->provenance.fingerprint };
	int fd = search_file(search, &image->origin, &proof, WANT_EXECUTABLE);

	/* A saved profile has the file's own addresses, which a debug file alone can name. */
	if (fd < 0 && image->identified && !image->mapped_here)
		fd = search_file(search, &image->origin, &proof, WANT_DEBUG);
	return fd;
}

/* Every 64-bit process has the same vDSO, so ours serves, and no target's memory is read. */
static int copy_own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	autoclose int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0)
		return -1;

	ssize_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);

	return write(fd, header, size) == size ? take_fd(fd) : -1;
}

static int find_vdso(const struct image *image)
{
	autoclose int own = copy_own_vdso();

	if (image->mapped_here || has_build_id(own, image))
		return take_fd(own);

	autoclose int cached = search_perf_cache(&image->build_id, "vdso");

	return has_build_id(cached, image) ? take_fd(cached) : -1;
}

struct binary *image_binary(struct image *image)
{
	if (image->searched || image->kind == DSO_JIT)
		return image->binary;
	if (image->fd < 0) {
		image_set_file(image,
			       image->kind == DSO_VDSO ? find_vdso(image) : find_file(image));
		if (image->fd >= 0 && !fstat(image->fd, &image->status) && !image->mapped_here)
			origin_assume_owner(&image->origin, &image->status);
	}
	image->searched = true;
	if (image->fd >= 0)
		image->binary =
			binary_create(image->fd, image->path, &image->origin, image->owner->search);
	if (image->binary)
		image->binary->depth = image->depth;
	return image->binary;
}

void image_identify(struct image *image)
{
	if (!image->identified && !image->build_id.hex[0]) {
		image_revalidate(image);

		struct binary *binary = image_binary(image);

		if (binary)
			image->build_id = binary->build_id;
		if (!image->build_id.hex[0])
			image->identity = binary ? identity_of(&image->status)
						 : stable_hash(0, &image->key, sizeof(image->key));
	}
	image->identified = true;
}

void image_describe(struct image *image, struct dso *row)
{
	if (image->binary && image->kind == DSO_FILE && !take_or(image->described, true)) {
		struct provenance found = provenance_of_file(image->binary->fd);

		found.fingerprint = image->provenance.fingerprint ?: found.fingerprint;
		image->provenance = found;
	}
	row->fingerprint = row->fingerprint ?: image->provenance.fingerprint;
	row->language = row->language ?: image->provenance.language;
}

/* The cache of images, and their lifetimes. image_file.c finds their files. */
#include "symbols/machine/image.h"

#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <utlist.h>

#include "base/text.h"

#define MAX_OPEN_FILES 1024
#define DELETED " (deleted)"

uint64_t stable_hash(uint64_t seed, const void *bytes, size_t size)
{
	for (const uint8_t *byte = bytes; size--; byte++)
		seed = (seed + *byte + 1) * 0x9e3779b97f4a7c15 ^ seed >> 32;
	return seed;
}

void images_init(struct images *images, struct search *search)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	*images = (struct images){ .search = search,
				   .open_budget = MIN(limit.rlim_cur / 4, MAX_OPEN_FILES) };
}

void image_rest(struct image *image)
{
	binary_destroy(take(image->binary));
	image->searched = false;
}

void image_set_file(struct image *image, int fd)
{
	binary_destroy(take(image->binary));
	image->owner->open_count += (fd >= 0) - (image->fd >= 0);
	close_indirect(&image->fd);
	image->fd = MAX(fd, -1);
	image->searched = false;
}

void images_trim(struct images *images)
{
	struct stat now;

	for (struct image *image = images->all; image && images->open_count > images->open_budget;
	     image = image->next)
		if (image->fd >= 0 && !fstat(image->fd, &now) && now.st_nlink)
			image_set_file(image, -1);
}

static bool was_written(const struct image *image)
{
	struct stat now;

	return image->fd >= 0 && image->kind == DSO_FILE && !fstat(image->fd, &now) &&
	       (now.st_size != image->status.st_size ||
		memcmp(&now.st_mtim, &image->status.st_mtim, sizeof(now.st_mtim)) != 0);
}

static void retire(struct image *image)
{
	if (!image->replaced)
		HASH_DEL(image->owner->by_key, image);
	image->replaced = true;
}

void image_revalidate(struct image *image)
{
	if (!was_written(image))
		return;
	retire(image);
	image_set_file(image, -1);
}

static size_t path_length(const char *path)
{
	size_t length = strlen(path), mark = strlen(DELETED);

	return length > mark && !strcmp(path + length - mark, DELETED) ? length - mark : length;
}

static unsigned int hash_of(const struct image_key *key)
{
	return hash_bytes(key, sizeof(*key));
}

static struct image *image_create(struct images *images, const struct image_key *key,
				  const struct mapping *mapping, enum dso_kind kind)
{
	struct image *image = xcalloc(1, sizeof(*image));

	image->key = *key;
	image->owner = images;
	image->kind = kind;
	image->path = xstrndup(mapping->path, path_length(mapping->path));
	image->name =
		text_printable(basename(image->path)[0] ? basename(image->path) : "[unknown]");
	image->build_id = build_id_from(mapping->build_id, mapping->build_id_size);
	image->fd = -1;
	HASH_ADD_BYHASHVALUE(hh, images->by_key, key, sizeof(*key), hash_of(key), image);
	DL_APPEND2(images->all, image, previous, next);
	return image;
}

struct image *image_get(struct images *images, const struct mapping *mapping, enum dso_kind kind)
{
	uint64_t names = stable_hash(kind, mapping->path, path_length(mapping->path));
	struct image_key key = { makedev(mapping->major, mapping->minor), mapping->inode,
				 stable_hash(names, mapping->build_id,
					     MIN(mapping->build_id_size, BUILD_ID_SIZE)) };
	struct image *image;

	HASH_FIND_BYHASHVALUE(hh, images->by_key, &key, sizeof(key), hash_of(&key), image);
	if (image) {
		image_revalidate(image);
		/* An inode's number is soon used again, unless we hold it open. */
		if (image->generation && mapping->generation &&
		    image->generation != mapping->generation)
			retire(image);
	}
	if (!image || image->replaced)
		image = image_create(images, &key, mapping, kind);
	image->generation = image->generation ?: mapping->generation;
	return image_hold(image);
}

struct image *image_hold(struct image *image)
{
	if (image)
		image->references++;
	return image;
}

void image_release(struct image *image)
{
	if (!image || --image->references)
		return;
	retire(image);
	DL_DELETE2(image->owner->all, image, previous, next);
	image_set_file(image, -1);
	origin_deinit(&image->origin);
	free(image->dump.path);
	free(image->path);
	free(image->name);
	free(image);
}

/* A file that processes map, or what stands in for one: the vDSO, or a process's JIT code. */
#pragma once

#include <uthash.h>

#include "profile/profile.h"
#include "symbols/elf/binary_private.h"
#include "symbols/elf/provenance.h"
#include "symbols/proc/mapping.h"

struct image_key {
	uint64_t device, inode; /* for JIT code: the pid and the address space */
	uint64_t names;		/* a hash of the path and the build-id */
};

/* The jitdump file that a process announced, by mapping it as code. */
struct jit_dump_file {
	char *path; /* or NULL */
	uint64_t inode;
};

struct image {
	struct image_key key;
	struct images *owner;
	const void *original; /* as in struct binary */
	unsigned int references;
	enum dso_kind kind;
	char *path;
	char *name; /* printable */
	struct build_id build_id;
	uint64_t identity; /* as in struct dso */
	struct provenance provenance;
	uint64_t generation;
	uint64_t code_size; /* of its latest executable mapping */
	struct origin origin;
	struct jit_dump_file dump; /* for JIT code */

	bool mapped_here; /* by a process of a live run */
	bool captured;	  /* `status` is that of the very file that was mapped */
	bool replaced;	  /* another file now has its key */
	bool searched;	  /* `binary` is settled, even if it is NULL */
	bool identified;  /* `build_id` and `identity` are settled */
	bool described;	  /* so is `provenance` */
	bool reported;	  /* as missing */
	bool names_data;  /* the profile being named has accesses or lines in it */
	struct stat status;
	int fd;
	struct binary *binary;
	enum binary_depth depth;

	uint64_t named_in; /* the last period in which a row named it; 0 if it is not held for that
			    */
	uint32_t dso;	   /* its row in the last profile that named it */
	struct image *previous, *next;
	UT_hash_handle hh;
};

struct images {
	struct image *by_key;
	struct image *all; /* the replaced ones too */
	struct search *search;
	unsigned int open_count, open_budget;
};

/* The same for equal input in every run, unlike hash_bytes(). */
uint64_t stable_hash(uint64_t seed, const void *bytes, size_t size);

void images_init(struct images *images, struct search *search);

/* Closes the files that are open beyond the budget, and can be found again. */
void images_trim(struct images *images);

/* The image for a mapping, made if it is new or if the file has changed. The caller releases it. */
struct image *image_get(struct images *images, const struct mapping *mapping, enum dso_kind kind);

/* Both accept NULL. */
struct image *image_hold(struct image *image);
void image_release(struct image *image);

/*
 * Opens the file that a live process mapped at `time`, through its /proc directory if `proc_fd` is
 * not negative, or else by path.
 */
void image_capture(struct image *image, const struct mapping *mapping, uint64_t time, int proc_fd,
		   const struct origin *origin);

/* The captured file, or else a copy of it that can be found. NULL if there is none. */
struct binary *image_binary(struct image *image);

/* Makes the next image_binary() search again, if the file was written to since it was opened. */
void image_revalidate(struct image *image);

/* Frees what has been parsed. */
void image_rest(struct image *image);

/* Settles the build-id and the identity. */
void image_identify(struct image *image);

/* Puts in its row what a later search for the file needs. */
void image_describe(struct image *image, struct dso *row);

/* For image_file.c. */
void image_set_file(struct image *image, int fd);

/*
 * What was mapped where, in each process, over time. A live run feeds it from /proc and side-band
 * records, and opens each file while its process lives; a perf.data feeds it from its records.
 */
#pragma once

#include <stdbool.h>

#include "profile/profile.h"
#include "symbols/proc/mapping.h"

struct machine;
struct binary;
struct elf_symbol;

struct machine_options {
	bool live; /* the pids are this host's, now */
	const char *symfs;
	const char *vmlinux;
	bool debuginfod;
};

/*
 * The pid under which a recording's kernel and modules are mapped. As in perf's records, the
 * kernel's path is "[kernel.kallsyms]" and a symbol's name, and its offset is that symbol's
 * address.
 */
#define KERNEL_PID UINT32_MAX

struct machine *machine_create(const struct machine_options *options);
void machine_destroy(struct machine *machine);

/* What a recording was made on. Until this is called, it is the host's architecture. */
void machine_set_arch(struct machine *machine, const struct arch *arch);

/* Where a recording was made. It identifies a kernel whose build-id the recording lacks. */
void machine_recorded_on(struct machine *machine, const char *host, const char *release);

/* Whether the kernel of a saved profile, in one boot, is the machine's. True if it has none. */
bool machine_has_kernel_of(struct machine *machine, const struct profile *profile);

/* Makes it so, if --vmlinux was given. Otherwise the profile's own names are all there is. */
void machine_use_kernel_of(struct machine *machine, const struct profile *profile);

/*
 * Changes must come in order of time; a look-up may be for any time that has not expired.
 * A new mapping replaces those that it overlaps. It is copied, path and all.
 */
void machine_mmap(struct machine *machine, uint32_t pid, uint64_t time,
		  const struct mapping *mapping);
void machine_fork(struct machine *machine, uint32_t pid, uint32_t parent, uint64_t time);
void machine_exec(struct machine *machine, uint32_t pid, uint64_t time);
void machine_exit(struct machine *machine, uint32_t pid, uint64_t time);

/*
 * Brings a live process up to date from /proc. What the first scan finds is taken to have always
 * been there. Returns a negative errno, silently, if it cannot be read.
 */
int machine_scan(struct machine *machine, uint32_t pid, uint64_t time);

/* Forgets the mappings and processes that ended before `time`. Files that rows name are kept. */
void machine_forget(struct machine *machine, uint64_t time);

/* Likewise, once a report. It also lets go of the files that no row has named since the last. */
void machine_expire(struct machine *machine, uint64_t time);

/* Makes the next machine_expire() keep the files of a profile that still waits for its names. */
void machine_keep_files(struct machine *machine, const struct profile *profile);

/* NULL if nothing is known there. The pointer holds until the next change. */
const struct mapping *machine_find(struct machine *machine, uint32_t pid, uint64_t time,
				   uint64_t address);

/* The `object` of a shared mapping's lines. */
uint64_t mapping_object(const struct mapping *mapping);

/* The code row of a user or kernel address, added if it is new. Never 0. */
uint32_t machine_code(struct machine *machine, struct profile *profile, uint32_t pid, uint64_t time,
		      uint64_t ip);

/* Whether no file holds the code at `ip`, and the dso of all such code of the process. */
bool machine_is_jit(struct machine *machine, uint32_t pid, uint64_t time, uint64_t ip);
uint32_t machine_jit_dso(struct machine *machine, struct profile *profile, uint32_t pid,
			 uint64_t time);

/*
 * The line row of a data address, added with its mapping and dso if it is new. `address_space` is
 * the `object` of a private line; 0 lets the machine number address spaces itself.
 */
uint32_t machine_line(struct machine *machine, struct profile *profile, uint32_t pid, uint64_t time,
		      uint64_t address, uint64_t address_space);

/* Likewise, where the key of `line` and its address are known already. */
uint32_t machine_known_line(struct machine *machine, struct profile *profile, uint32_t pid,
			    uint64_t time, struct line line);

/* The file behind an executable address, and the offset in it; NULL if there is none to read. */
struct binary *machine_binary_at(struct machine *machine, uint32_t pid, uint64_t time, uint64_t ip,
				 uint64_t *offset);

/*
 * The file of a dso: the one that was mapped, or else one with its build-id on this host.
 * For the kernel it is the vmlinux. NULL if there is none.
 * Any binary lives until the next machine_forget() or machine_expire().
 */
struct binary *machine_binary_of(struct machine *machine, const struct profile *profile,
				 uint32_t dso);

/* The code row of an address in the running kernel, or in its `module` if that is not NULL. */
uint32_t machine_live_kernel_code(struct machine *machine, struct profile *profile, uint64_t ip,
				  const char *module);

/* The kernel's function or variable that holds a run-time address; `symbol` has one too. */
bool machine_kernel_symbol(struct machine *machine, uint64_t address, struct elf_symbol *symbol);

/* A run-time address of the kernel as its vmlinux gives it; 0 if that has no such line. */
uint64_t machine_linked_kernel_line(struct machine *machine, uint64_t address);

/* Whether the samples come from the running kernel's build, so that its BTF describes them. */
bool machine_runs_this_kernel(struct machine *machine);

/* Keeps a copy of one function of the running kernel, while there is room: no file has its code. */
void machine_keep_kernel_code(struct machine *machine, uint64_t start, const void *bytes,
			      size_t size);

/* The kept function that holds `ip`, or NULL. */
const uint8_t *machine_kernel_code(struct machine *machine, uint64_t ip, uint64_t *start,
				   size_t *size);

/*
 * Rows that say where and who. In every row of a profile the key comes first. A uint32_t that is
 * named after a table is an id in it, a `string_id` is for profile_text(), and 0 is "none".
 */
#pragma once

#include <stdint.h>

typedef uint32_t string_id;

enum dso_kind {
	DSO_FILE,
	DSO_KERNEL, /* the kernel or one of its modules */
	DSO_VDSO,
	DSO_JIT, /* anonymous executable memory of one process */
};

/* Whether the files that named a dso's data had types for it. */
enum dso_types {
	TYPES_UNKNOWN, /* no data needed them, or version 0.1.0 saved the profile */
	TYPES_ABSENT,
	TYPES_PRESENT,
};

struct dso {
	string_id name;	    /* "libc.so.6", "[kernel]" */
	string_id build_id; /* in hex */
	uint64_t identity;  /* tells apart files of one name that have no build-id; else 0 */
	/* End of key. */
	string_id path;
	uint32_t kind;
	/* The rest is filled in by symbolize(). */
	uint64_t fingerprint; /* proves a copy of a file that has no build-id; 0 if unknown */
	uint64_t kernel_text; /* the address of the kernel's _text; 0 or all ones if unknown */
	uint32_t language;    /* enum language, where the file itself tells */
	uint32_t types;
};

/* One frame of an inline chain. The whole row is the key. */
struct frame {
	string_id function; /* demangled */
	string_id file;	    /* full path */
	uint32_t line;
	uint32_t outer; /* the frame that this one was inlined into; 0 for the real function */
	uint32_t approximate; /* 1 if its line and its inlining are those of nearby code */
};

/* What an instruction that writes has to do with other threads. */
enum synchronization {
	SYNCHRONIZATION_UNKNOWN, /* it was not decoded */
	SYNCHRONIZATION_NONE,	 /* any other, atomic arithmetic included */
	SYNCHRONIZATION_LOCK, /* it may take a lock: an exchange, a compare-and-swap, a bit test */
};

/* One instruction, however many processes ran it. */
struct code {
	uint64_t offset; /* in the dso's file; else the address itself, or a runtime's own key */
	uint32_t dso;
	uint32_t kernel; /* 1 if it ran in the kernel */
	/* End of key. */
	uint64_t ip; /* an address at which it ran */
	/* The rest is filled in by symbolize(). */
	uint64_t address; /* as the file's own symbols give it; 0 if the file was not found */
	uint32_t frame;	  /* the innermost; 0 if there is neither a symbol nor a line */
	string_id symbol; /* the enclosing symbol, demangled */
	uint32_t symbol_offset;
	uint32_t access_size; /* of its memory operand; 0 if unknown */
	/*
	 * What the code straight after it writes through the same pointer: bit 32 stands for the
	 * first byte of its own operand.
	 */
	uint64_t then_writes;
	uint32_t synchronization;
	uint32_t write_kind; /* the enum access_kind of its only access, if that writes; else 0 */
};

/*
 * A chain of callers, innermost first, without the sampled instruction. Each code is one byte
 * before its return address, so it lies inside the call. The whole row is the key.
 */
struct stack {
	uint32_t code;
	uint32_t caller; /* a stack */
};

struct task {
	uint32_t pid;
	uint32_t tid; /* 0: threads of this process that were too many, or too brief, to list */
	string_id comm;
	string_id cgroup;
	/* End of key. */
	string_id program;   /* the name of its process, if that is known; `comm` is the thread's */
	string_id container; /* its name if the host knew it, or else its short id */
	string_id pod;	     /* "NAMESPACE/NAME" */
};

struct cpu {
	uint32_t number;
	/* End of key. */
	uint32_t node; /* NUMA node */
};

struct event {
	string_id name;
	/* End of key. */
	uint32_t leader; /* the first event of its group; 0 if it is that one, or alone */
	uint64_t samples;
	uint64_t period; /* the sum over its samples */
};

extern const struct section dsos_section, frames_section, codes_section, stacks_section,
	tasks_section, cpus_section, events_section;

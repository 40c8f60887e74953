/*
 * What a language's runtime can tell of a live process. Each runtime is a folder that defines one
 * `struct runtime`, and has a row in instances.c. Its operations run in a worker, on memory that
 * the target controls, and keep nothing but their `state` from one call to the next.
 */
#pragma once

#include "base/alloc.h"
#include "profile/data.h"
#include "runtime/memory.h"
#include "runtime_maps.h"

#define MOST_RUNTIME_SYMBOLS 24
#define MOST_RUNTIME_FRAMES 16
#define MOST_RUNTIME_MEMBERS 512
#define LARGEST_RUNTIME_OBJECT (1ULL << 40)

/* The strings of an answer. Offset 0 is "", and so is a string for which there was no room. */
struct answer_text {
	uint32_t used;
	char bytes[20000];
};

uint16_t answer_text_add(struct answer_text *text, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* For the main process: ends the last string, and gives the size of the part that is in use. */
size_t answer_text_seal(struct answer_text *text);

/* Of a sealed text. */
const char *answer_text_at(const struct answer_text *text, uint16_t offset);

struct runtime_state {
	uint64_t words[256];
};

/* In all answers the flags are bytes, since not every byte is a valid bool. */
struct runtime_opening {
	uint8_t ready;	    /* else the runtime is still starting */
	uint8_t names_code; /* else its code is left to a JIT map, if there is one */
	struct runtime_facts facts;
	struct runtime_state state;
	char missing[512]; /* whole sentences on what cannot be named, and why; or "" */
};

struct runtime_frame {
	uint16_t function, file; /* in the text */
	uint32_t line;
};

/* Code that the runtime made. */
struct runtime_code {
	uint64_t from, to; /* the addresses for which this answer holds; none if it is not known */
	uint64_t start, end; /* all instructions of the function; none if it cannot be scanned */
	uint64_t id;	     /* differs for other code that takes its place */
	int32_t method_slot; /* of an interpreter: where its frame says what it runs; or 0 */
	uint8_t approximate;
	uint32_t frame_count;
	struct runtime_frame frames[MOST_RUNTIME_FRAMES]; /* innermost first */
	struct answer_text text;
};

struct runtime_object {
	uint64_t start, size;
	uint64_t type; /* the same for all objects of one layout; 0 if none was found */
};

struct runtime_member {
	uint32_t offset, size;
	uint16_t owner, name, type, file; /* in the text; the owner is the type that declares it */
	uint32_t flags;			  /* enum part_flag */
};

struct runtime_type {
	uint16_t name, file, element_type;     /* in the text */
	uint8_t complete;		       /* bytes that nothing covers are padding */
	uint32_t flags;			       /* enum part_flag */
	uint32_t elements_start, element_size; /* of an array; else 0 */
	uint32_t member_count;
	struct runtime_member members[MOST_RUNTIME_MEMBERS];
	struct answer_text text;
};

struct binary;

/* Each operation gets a zeroed answer. All but the first two may be NULL. */
struct runtime {
	/* For the main process: whether a file has the runtime. `binary` may be NULL. */
	bool (*is_in)(const char *path, const struct binary *binary);
	/* `symbols` has the address of each that is listed below; 0 where the file has none. */
	void (*open)(struct memory *memory, const uint64_t *symbols,
		     struct runtime_opening *opening);

	void (*code)(const struct runtime_state *state, struct memory *memory, uint64_t address,
		     struct runtime_code *code);
	/* Gives the frame for what an interpreter's `method_slot` held. */
	void (*method)(const struct runtime_state *state, struct memory *memory, uint64_t method,
		       struct runtime_code *code);
	/* The object that was accessed. A wrong one is worse than none. */
	void (*object)(const struct runtime_state *state, struct memory *memory,
		       const struct snapshot *snapshot, struct runtime_object *object);
	void (*type)(const struct runtime_state *state, struct memory *memory, uint64_t id,
		     struct runtime_type *type);

	const char *name; /* "Java" */
	enum language language;
	const char *symbols[MOST_RUNTIME_SYMBOLS]; /* a file without the first is not used */
};

extern const struct runtime hotspot_runtime, go_runtime;

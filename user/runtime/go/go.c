/*
 * Go. Its files name its code and its data, but only a live process shows which goroutine a thread
 * is running. A register points to the goroutine's record, and BPF reads the id from there.
 */
#include "runtime/runtime.h"
#include "symbols/elf/binary_private.h"

/* The id's place differs from one release to the next, but stays well within this. */
#define LARGEST_ID_OFFSET 320
/* The main goroutine, and the first two of the runtime's own. */
#define FIRST_GOROUTINES 3

static bool is_in(const char *path, const struct binary *binary)
{
	(void)path;
	return binary && binary->is_go;
}

/* The first goroutine has id 1, and the others have distinct small ones. */
static bool holds_ids(struct memory *memory, const uint64_t *records, uint64_t offset)
{
	uint64_t ids[FIRST_GOROUTINES];

	for (int i = 0; i < FIRST_GOROUTINES; i++)
		ids[i] = memory_word(memory, records[i] + offset);
	return ids[0] == 1 && ids[1] > 1 && ids[2] > 1 && ids[1] != ids[2] &&
	       !((ids[1] | ids[2]) >> 16);
}

static void open_go(struct memory *memory, const uint64_t *symbols, struct runtime_opening *opening)
{
	uint64_t slice[2], records[FIRST_GOROUTINES];
	int matches = 0;

	memory_read(memory, symbols[0], slice, sizeof(slice));
	if (slice[1] < FIRST_GOROUTINES || !memory_read(memory, slice[0], records, sizeof(records)))
		return;
	for (uint16_t offset = 0; offset < LARGEST_ID_OFFSET; offset += sizeof(uint64_t)) {
		if (holds_ids(memory, records, offset)) {
			opening->facts.routine_id = offset;
			matches++;
		}
	}
	opening->ready = matches == 1;
}

const struct runtime go_runtime = {
	.is_in = is_in,
	.open = open_go,
	.name = "Go",
	.language = LANGUAGE_GO,
	.symbols = { "runtime.allgs" },
};

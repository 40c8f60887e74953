/*
 * A trace on disk: a magic, then one zstd frame of varints. It holds a few numbers, the names as a
 * profile's sections, and a column for each member of the entries. Traces are captured again when
 * the format changes, so there is only one.
 */
#include <string.h>
#include <zstd.h>

#include "base/cpulist.h"
#include "base/diag.h"
#include "base/reader.h"
#include "profile/storage/encoding.h"
#include "profile/storage/replacement.h"
#include "trace.h"

#define MAGIC "BPFC2C-TRACE-1\n"
#define COMPRESSION_LEVEL 19
#define MOST_SLOTS (1U << 24)
/* Times are rounded to this part of a period. */
#define TIME_UNITS_PER_PERIOD 64
/* So many rows that were used last are known by their rank, which is smaller than an id. */
#define RECENT_ROWS 24

enum column_name {
	COLUMN_CHOICE, /* what kind of entry it is, and on which CPU */
	COLUMN_TIME,
	COLUMN_ROW,
	COLUMN_FLAGS,
	COLUMN_TID,
	COLUMN_PERIOD,
	COLUMN_DELAY,
	COLUMN_CONTROL_DELAY,
	COLUMN_CHANGED,
	COLUMN_COUNT,
};

enum flag {
	FLAG_TIMED = 1 << 0,
	FLAG_PROBED = 1 << 1,
	FLAG_NEW_CONTENT = 1 << 2,
	FLAG_OWN_STACK = 1 << 3,
	FLAG_REVISIT = 1 << 4,
	FLAG_TAKEN_BEFORE = 1 << 5,
	FLAG_LATE = 1 << 6, /* its time is not that of its CPU's last sample */
};

#define OCCASIONS (AT_OTHERS_WATCH + 1)
/* The start of a sample, or an occasion. */
#define KINDS (OCCASIONS + 1)

struct cpu_history {
	uint64_t time; /* in units */
	uint64_t time_ns;
	uint32_t rows[RECENT_ROWS];
};

/* What the writer and the reader both remember of the entries so far. */
struct codec {
	const struct trace *trace;
	uint64_t time_unit;
	uint32_t highest_row;
	struct cpu_history *cpus;
	uint32_t *contents; /* for each line */
	uint64_t last_time_ns;
	byte_vec out[COLUMN_COUNT];
	struct reader in[COLUMN_COUNT];
};

static void codec_start(struct codec *codec, const struct trace *trace)
{
	codec->trace = trace;
	codec->cpus = xcalloc(trace->cores.count, sizeof(*codec->cpus));
	codec->contents = xcalloc(trace->names.lines.count + 1UL, sizeof(*codec->contents));
}

static void codec_deinit(struct codec *codec)
{
	free(codec->cpus);
	free(codec->contents);
	for (int i = 0; i < COLUMN_COUNT; i++)
		vec_free(&codec->out[i]);
}

static void put(byte_vec *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vec_push(out, value | 0x80);
	vec_push(out, value);
}

static void put_signed(byte_vec *out, uint64_t value)
{
	put(out, value << 1 ^ -(value >> 63));
}

static uint64_t read_signed(struct reader *in)
{
	uint64_t value = read_varint(in);

	return value >> 1 ^ -(value & 1);
}

static void put_sized(byte_vec *out, const byte_vec *part)
{
	put(out, part->count);
	vec_for_each(byte, part)
		vec_push(out, *byte);
}

static struct reader read_sized(struct reader *in)
{
	uint64_t size = read_varint(in);

	return read_part(in, size);
}

/* Toward zero, and more coarsely as it grows. It stays on its side of the threshold. */
static int rounded_delay(int delay_ns)
{
	int size = abs(delay_ns), level = MIN(size, 2 * LEAST_TRANSFER_NS) * 3 / LEAST_TRANSFER_NS;

	level = level * LEAST_TRANSFER_NS / 3;
	while (level && 2 * level <= size)
		level *= 2;
	return delay_ns < 0 ? -level : level;
}

/* Moves the row to the front, and gives the rank that it had: RECENT_ROWS if it had none. */
static uint32_t use_row(struct codec *codec, uint32_t cpu, uint32_t row)
{
	uint32_t *rows = codec->cpus[cpu].rows, rank = 0;

	while (rank < RECENT_ROWS && rows[rank] != row)
		rank++;
	memmove(rows + 1, rows, MIN(rank, RECENT_ROWS - 1) * sizeof(*rows));
	rows[0] = row;
	codec->highest_row = MAX(codec->highest_row, row);
	return rank;
}

static void put_observation(struct codec *codec, const struct trace_entry *entry)
{
	const struct profile *names = &codec->trace->names;
	const struct access *row = &names->accesses.rows[entry->row];
	uint32_t next_row = codec->highest_row + 1, rank = use_row(codec, entry->cpu, entry->row);
	uint32_t *content = &codec->contents[row->line];
	uint64_t lateness = entry->time / codec->time_unit - codec->cpus[entry->cpu].time;
	/* The rule asks only whether a sample's hash is that of the line's previous sample. */
	bool compared = entry->content && entry->occasion == AT_SAMPLE &&
			row->line != codec->trace->folded_line;
	bool exact = codec->time_unit == 1;
	byte_vec *out = codec->out;

	if (entry->occasion >= AT_RECHECK)
		lateness = 0;
	put(&out[COLUMN_ROW], rank < RECENT_ROWS       ? rank
			      : entry->row == next_row ? RECENT_ROWS
						       : RECENT_ROWS + entry->row);
	put(&out[COLUMN_FLAGS],
	    entry->timed * FLAG_TIMED | (entry->content != 0) * FLAG_PROBED |
		    (compared && take_or(*content, entry->content) != entry->content) *
			    FLAG_NEW_CONTENT |
		    entry->own_stack * FLAG_OWN_STACK | entry->revisit * FLAG_REVISIT |
		    entry->taken_before * FLAG_TAKEN_BEFORE | (lateness != 0) * FLAG_LATE);
	if (lateness)
		put_signed(&out[COLUMN_TIME], lateness);
	put(&out[COLUMN_TID], entry->tid ^ names->tasks.rows[row->task].tid);
	put_signed(&out[COLUMN_PERIOD], entry->period - names->info.period_ns);
	if (entry->timed)
		put_signed(&out[COLUMN_DELAY],
			   exact ? entry->delay_ns : rounded_delay(entry->delay_ns));
	if (entry->timed && entry->occasion == AT_RECHECK)
		put_signed(&out[COLUMN_CONTROL_DELAY],
			   exact ? entry->control_delay_ns
				 : rounded_delay(entry->control_delay_ns));
	if (entry->content)
		put(&out[COLUMN_CHANGED], entry->changed);
}

static void put_entry(struct codec *codec, const struct trace_entry *entry)
{
	uint64_t time = entry->time / codec->time_unit;

	put(&codec->out[COLUMN_CHOICE],
	    entry->cpu * KINDS + (entry->row ? entry->occasion + 1 : 0));
	if (entry->row)
		put_observation(codec, entry);
	else
		put_signed(&codec->out[COLUMN_TIME],
			   time - take_or(codec->cpus[entry->cpu].time, time));
}

static bool read_observation(struct codec *codec, struct trace_entry *entry)
{
	const struct profile *names = &codec->trace->names;
	const struct cpu_history *cpu = &codec->cpus[entry->cpu];
	struct reader *in = codec->in;
	uint64_t code = read_varint(&in[COLUMN_ROW]), flags = read_varint(&in[COLUMN_FLAGS]);
	uint64_t id = code < RECENT_ROWS    ? cpu->rows[code]
		      : code == RECENT_ROWS ? codec->highest_row + 1
					    : code - RECENT_ROWS;

	if (!id || id > names->accesses.count)
		return false;

	const struct access *row = &names->accesses.rows[id];

	use_row(codec, entry->cpu, id);
	entry->row = id;
	entry->time = cpu->time_ns;
	if (flags & FLAG_LATE)
		entry->time = (cpu->time + read_signed(&in[COLUMN_TIME])) * codec->time_unit;
	entry->tid = read_varint(&in[COLUMN_TID]) ^ names->tasks.rows[row->task].tid;
	entry->period = read_signed(&in[COLUMN_PERIOD]) + names->info.period_ns;
	entry->timed = flags & FLAG_TIMED;
	entry->own_stack = flags & FLAG_OWN_STACK;
	entry->revisit = flags & FLAG_REVISIT;
	entry->taken_before = flags & FLAG_TAKEN_BEFORE;
	if (entry->timed)
		entry->delay_ns = read_signed(&in[COLUMN_DELAY]);
	if (entry->timed && entry->occasion == AT_RECHECK)
		entry->control_delay_ns = read_signed(&in[COLUMN_CONTROL_DELAY]);
	if (flags & FLAG_PROBED) {
		codec->contents[row->line] += (flags & FLAG_NEW_CONTENT) != 0;
		entry->content = codec->contents[row->line] + 1;
		entry->changed = read_varint(&in[COLUMN_CHANGED]);
	}
	return true;
}

static bool read_entry(struct codec *codec, struct trace_entry *entry)
{
	uint64_t choice = read_varint(&codec->in[COLUMN_CHOICE]), unit = codec->time_unit;

	if (choice / KINDS >= codec->trace->cores.count)
		return false;
	entry->cpu = choice / KINDS;
	if (choice % KINDS) {
		entry->occasion = choice % KINDS - 1;
		return read_observation(codec, entry);
	}

	struct cpu_history *cpu = &codec->cpus[entry->cpu];

	cpu->time += read_signed(&codec->in[COLUMN_TIME]);
	/* Rounding must not make two samples simultaneous: the later one displaces the earlier. */
	entry->time = (codec->last_time_ns + 1) / unit == cpu->time ? codec->last_time_ns + 1
								    : cpu->time * unit;
	codec->last_time_ns = cpu->time_ns = entry->time;
	return true;
}

static bool encode(const struct trace *trace, bool exact, byte_vec *out)
{
	cleanup(codec_deinit) struct codec codec = {
		.time_unit =
			exact ? 1 : MAX(trace->names.info.period_ns / TIME_UNITS_PER_PERIOD, 1),
	};
	autofree byte_vec names = {};

	if (!profile_encode(&trace->names, &names))
		return false;
	codec_start(&codec, trace);
	vec_for_each(entry, &trace->entries)
		put_entry(&codec, entry);
	put(out, codec.time_unit);
	put(out, trace->slot_count);
	put(out, trace->folded_line);
	put(out, trace->lost);
	put(out, trace->cores.count);
	vec_for_each(core, &trace->cores)
		put(out, *core);
	put_sized(out, &names);
	for (int i = 0; i < COLUMN_COUNT; i++)
		put_sized(out, &codec.out[i]);
	return out->count <= MAX_ENCODED_BYTES;
}

static bool decode(struct trace *trace, struct reader in)
{
	cleanup(codec_deinit) struct codec codec = { .time_unit = read_varint(&in) };

	trace->slot_count = read_varint(&in);
	trace->folded_line = read_varint(&in);
	trace->lost = read_varint(&in);

	uint64_t cpu_count = read_varint(&in);

	if (!codec.time_unit || !trace->slot_count || trace->slot_count > MOST_SLOTS ||
	    !cpu_count || cpu_count > MAX_CPUS)
		return false;
	while (trace->cores.count < cpu_count)
		vec_push(&trace->cores, read_varint(&in));

	struct reader names = read_sized(&in);
	autofree char *flaw = profile_decode(&trace->names, names.at, names.left);

	for (int i = 0; i < COLUMN_COUNT; i++)
		codec.in[i] = read_sized(&in);
	if (flaw || in.overrun)
		return false;
	codec_start(&codec, trace);
	while (codec.in[COLUMN_CHOICE].left)
		if (!read_entry(&codec, vec_push(&trace->entries, (struct trace_entry){})))
			return false;
	for (int i = 0; i < COLUMN_COUNT; i++)
		if (codec.in[i].left || codec.in[i].overrun)
			return false;
	return true;
}

int trace_save(const struct trace *trace, const char *path, bool exact)
{
	autofree byte_vec bytes = {};

	if (!encode(trace, exact, &bytes))
		return fail("cannot write %s: the trace is too large. Capture a shorter run.",
			    path);

	cleanup(replacement_deinit) struct replacement replacement;
	size_t room = ZSTD_compressBound(bytes.count);
	autofree void *frame = xcalloc(room, 1);
	ZSTD_CCtx *context = ZSTD_createCCtx();

	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);

	size_t size = ZSTD_compress2(context, frame, room, bytes.items, bytes.count);

	ZSTD_freeCCtx(context);
	if (replacement_init(&replacement, path))
		return -1;
	if (ZSTD_isError(size))
		return fail("cannot compress %s: %s.", path, ZSTD_getErrorName(size));
	if (fputs(MAGIC, replacement.file) < 0 || !fwrite(frame, size, 1, replacement.file))
		return fail("cannot write %s: %m. Make room, or choose another place.", path);
	return replacement_commit(&replacement);
}

static bool unpack(struct trace *trace, struct reader file)
{
	const char *magic = read_bytes(&file, strlen(MAGIC));
	unsigned long long size = ZSTD_getFrameContentSize(file.at, file.left);

	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0 || size > MAX_ENCODED_BYTES)
		return false;

	autofree void *bytes = xcalloc(size, 1);

	return ZSTD_decompress(bytes, size, file.at, file.left) == size &&
	       decode(trace, reader_of(bytes, size));
}

int trace_load(struct trace *trace, const char *path)
{
	autofclose FILE *file = fopen(path, "re");
	autofree byte_vec bytes = {};

	if (!file)
		return fail("cannot open %s: %m.", path);
	for (int byte; bytes.count < MAX_ENCODED_BYTES && (byte = getc_unlocked(file)) != EOF;)
		vec_push(&bytes, byte);
	if (!unpack(trace, reader_of(bytes.items, bytes.count)))
		return fail("%s is not a trace of this version, or is damaged. Capture it again.",
			    path);
	return 0;
}

#include "unit/builder.h"

#include <string.h>

#include "base/clock.h"
#include "profile/container.h"

#define PROGRAM_BASE 0x400000
#define DEFAULT_PID 100
#define CPUS_PER_NODE 8

void build_profile(struct profile *profile, const char *engine)
{
	bool timer = strcmp(engine, "timer") == 0;

	profile_init(profile);
	profile->info = (struct profile_info){
		.host = profile_string(profile, "db7"),
		.engine = profile_string(profile, engine),
		.contents = CONTENT_CACHELINES | CONTENT_COSTS | (timer ? 0 : CONTENT_MEM_CLASSES),
		.start_ns = 1769851800 * NS_PER_S,
		.duration_ns = 2 * NS_PER_S,
		.sampled_ns = 2 * NS_PER_S,
		.period_ns = NS_PER_MS,
	};
	table_id(&profile->events,
		 .name = profile_string(profile, timer ? "cpu-clock" : "mem-loads"));
}

static uint32_t build_frame(struct profile *profile, char *text, uint32_t outer)
{
	char *file = strrchr(text, ' '), *line = file ? strrchr(file, ':') : NULL;

	if (line)
		*file++ = *line++ = '\0';
	return table_id(&profile->frames, .function = profile_string(profile, text),
			.file = line ? profile_string(profile, file) : 0,
			.line = line ? strtoul(line, NULL, 10) : 0, .outer = outer);
}

uint32_t build_code(struct profile *profile, uint64_t offset, const char *chain)
{
	autofree char *copy = xstrdup(chain ?: "");
	struct code code = {
		.offset = offset,
		.dso = table_id(&profile->dsos, .name = profile_string(profile, "demo"),
				.build_id = profile_string(profile, "9f3c")),
		.ip = PROGRAM_BASE + offset,
		.address = offset,
		.symbol_offset = chain ? offset % 0x100 : 0,
	};

	for (char *rest = copy, *text; (text = strtok_r(rest, "|", &rest));) {
		code.frame = build_frame(profile, text, code.frame);
		code.symbol = code.symbol ?: profile->frames.rows[code.frame].function;
	}
	return table_intern(&profile->codes.table, &code);
}

uint32_t build_line(struct profile *profile, uint64_t address, const char *data)
{
	autofree char *id = xasprintf("demo:%s+0", data ?: "[bss]");

	return table_id(&profile->lines, .object = DEFAULT_PID, .position = address,
			.space = SPACE_PRIVATE, .address = address,
			.mapping = profile_string(profile, "[bss]"),
			.id = profile_string(profile, id), .data = profile_string(profile, data));
}

static uint32_t build_field(struct profile *profile, const struct built_access *access)
{
	if (!access->field)
		return 0;
	return table_id(&profile->fields, .line = access->line, .offset = access->offset,
			.size = access->size, .name = profile_string(profile, access->field),
			.type = profile_string(profile, "long"),
			.file = profile_string(profile, "/src/demo.c"), .file_line = 27,
			.language = LANGUAGE_C);
}

uint32_t build_access_row(struct profile *profile, struct built_access access)
{
	access.size = access.size ?: 8;
	if (profile->info.contents & CONTENT_MEM_CLASSES)
		access.mem_class |= MEM_BIT(MEM_RECORDS);

	uint32_t task = table_id(
		&profile->tasks, .pid = access.pid ?: DEFAULT_PID, .tid = access.tid,
		.comm = profile_string(profile, access.comm ?: "demo"),
		.cgroup = profile_string(profile, access.cgroup),
		.container = container_short_id(profile, profile_string(profile, access.cgroup)));
	uint32_t id = table_id(&profile->accesses, .line = access.line, .offset = access.offset,
			       .size = access.size, .kind = access.kind ?: ACCESS_RMW,
			       .code = access.code, .stack = access.stack, .task = task,
			       .cpu = access.cpu, .mem_class = access.mem_class,
			       .field = build_field(profile, &access),
			       .ip = profile->codes.rows[access.code].ip);
	struct access *row = &profile->accesses.rows[id];

	table_id(&profile->cpus, .number = access.cpu, .node = access.cpu >= CPUS_PER_NODE);
	row->period += access.samples * NS_PER_MS;
	row->latency += access.samples * access.cycles;
	row->seen[SEEN_SAMPLES] += access.samples;
	row->seen[SEEN_HANDOFFS] += access.handoffs;
	row->seen[SEEN_SIMULTANEOUS] += access.handoffs;
	row->seen[SEEN_OVERLAPS] += access.overlaps;
	row->seen[SEEN_SIBLINGS] += access.siblings;

	profile->info.fates[FATE_SHARED] += access.samples;
	profile->events.rows[1].samples += access.samples;
	profile->events.rows[1].period += access.samples * NS_PER_MS;
	for (int i = 0; i < MEM_COUNTER_COUNT; i++)
		if (access.mem_class & MEM_BIT(i))
			profile->info.totals[i] += access.samples;
	return id;
}

uint32_t build_false_sharing(struct profile *profile, uint64_t address, const char *data,
			     uint64_t samples)
{
	uint32_t code = build_code(profile, 0x1112, "step /src/demo.c:75|bump /src/demo.c:55");
	uint32_t line = build_line(profile, address, data);

	for (uint32_t i = 0; i < 2; i++) {
		autofree char *field = xasprintf("%s.%s", data ?: "", i ? "second" : "first");

		build_access(profile, .line = line, .code = code, .offset = 8 * i, .tid = 101 + i,
			     .cpu = i, .field = data ? field : NULL, .samples = samples,
			     .handoffs = samples * 9 / 10);
	}
	return line;
}

uint32_t build_spread_site(struct profile *profile)
{
	uint32_t code = build_code(profile, 0x4410, "scatter /src/table.c:9");
	uint32_t id = table_id(
		&profile->sites, .code = code, .kind = ACCESS_RMW,
		.ip = profile->codes.rows[code].ip, .revisits = 80,
		.seen = { [SEEN_SAMPLES] = 128, [SEEN_HANDOFFS] = 64, [SEEN_SIMULTANEOUS] = 64 });

	for (uint32_t i = 0; i < 128; i++)
		build_access(profile,
			     .line = build_line(profile, 0x80000 + i / 2 * LINE_SIZE, NULL),
			     .code = code, .offset = i % 2 * 8, .tid = 101 + i % 2, .cpu = i % 2,
			     .samples = 1, .handoffs = i % 2);
	return id;
}

void build_unsampled_stores(struct profile *profile)
{
	uint32_t code = build_code(profile, 0x5510, "stamp /src/meter.c:14");
	uint32_t line = build_line(profile, 0x9000, "meter");

	for (uint32_t i = 0; i < 2; i++) {
		uint32_t id = build_access(profile, .line = line, .code = code, .offset = 8 * i,
					   .kind = ACCESS_STORE, .tid = 101 + i, .cpu = i,
					   .field = i ? "meter.out" : "meter.in");
		uint64_t *seen = profile->accesses.rows[id].seen;
		uint64_t *sums = profile->accesses.rows[id].sums;

		seen[SEEN_NEARBY] = 500;
		seen[SEEN_NEARBY_TAKEN] = 450;
		seen[SEEN_MEETINGS] = 250;
		sums[SUM_NEARBY_BEHIND] = 300;
		sums[SUM_TRANSFERS] = 450;
		sums[SUM_TRANSFER_NS] = 450 * 90UL;
		sums[SUM_RETIMED] = sums[SUM_RETAKEN] = 50;
	}
	profile->info.fates[FATE_PRIVATE] += 4000;
}

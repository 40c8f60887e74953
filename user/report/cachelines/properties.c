#include "report/cachelines/properties.h"

#include <inttypes.h>

#include "analyze/findings/identity.h"
#include "base/sentence.h"
#include "report/location.h"

/* Marks a value of property_function_name as the id of a code that has no name. */
#define NAMELESS_CODE (1ULL << 32)

#define PROPERTY(name, expression)                                      \
	uint64_t property_##name(const struct report_entry *entry,      \
				 const struct placed_access *member)    \
	{                                                               \
		const struct profile *profile = entry->report->profile; \
		const struct access *row = member->row;                 \
                                                                        \
		(void)profile, (void)row;                               \
		return (expression);                                    \
	}

static uint64_t known(uint64_t value)
{
	return value ?: PROPERTY_UNKNOWN;
}

static const struct line *line_of(const struct report_entry *entry)
{
	const struct finding *finding = entry->finding;

	return &entry->report->profile->lines.rows[is_group(finding) ? 0 : finding->line];
}

static uint64_t thread_of(const struct task *task)
{
	return task->tid || !task->pid ? task->tid : UNLISTED_THREADS + task->pid;
}

static uint64_t node_of(const struct profile *profile, uint32_t cpu)
{
	uint32_t id = table_find(&profile->cpus.table, &(struct cpu){ .number = cpu });

	return id ? profile->cpus.rows[id].node : PROPERTY_UNKNOWN;
}

static uint64_t source_line_of(const struct report *report, uint32_t code)
{
	const struct frame *frame = &report->profile->frames.rows[code_own_frame(report, code)];

	if (!frame->file || report->options->no_source)
		return PROPERTY_UNKNOWN;
	return (uint64_t)frame->file << 32 | frame->line;
}

static uint64_t call_chain_of(const struct profile *profile, uint32_t stack)
{
	uint64_t hash = 0;

	for (; stack; stack = profile->stacks.rows[stack].caller) {
		uint32_t code = profile->stacks.rows[stack].code;
		uint32_t frame = profile->codes.rows[code].frame;
		uint64_t link[] = { hash, frame, profile->frames.rows[frame].line ? 0 : code };

		hash = hash_bytes(link, sizeof(link));
	}
	return hash;
}

PROPERTY(offset, member->offset)
PROPERTY(size, known(member->size))
PROPERTY(kind, row->kind)
PROPERTY(ip, row->ip ?: profile->codes.rows[row->code].ip)
PROPERTY(pid, row->task ? profile->tasks.rows[row->task].pid : PROPERTY_UNKNOWN)
PROPERTY(tid, known(profile->tasks.rows[row->task].tid))
PROPERTY(thread, row->task ? thread_of(&profile->tasks.rows[row->task]) : PROPERTY_UNKNOWN)
PROPERTY(cpu, row->cpu == CPU_UNKNOWN ? PROPERTY_UNKNOWN : row->cpu)
PROPERTY(cpu_node, node_of(profile, row->cpu))
PROPERTY(comm, known(profile->tasks.rows[row->task].comm))
PROPERTY(cgroup, known(profile->tasks.rows[row->task].cgroup))
PROPERTY(container, known(profile->tasks.rows[row->task].container))
PROPERTY(pod, known(profile->tasks.rows[row->task].pod))
PROPERTY(dso, known(profile->dsos.rows[profile->codes.rows[row->code].dso].name))
PROPERTY(field, known(profile->fields.rows[row->field].name))
PROPERTY(code, row->code)
PROPERTY(function_name, profile->codes.rows[row->code].symbol ?: NAMELESS_CODE + row->code)
PROPERTY(source_line, source_line_of(entry->report, row->code))
PROPERTY(lock_caller, known(lock_caller(profile, row)))
PROPERTY(call_chain, known(call_chain_of(profile, row->stack)))
PROPERTY(rank, entry->rank)
PROPERTY(address, is_group(entry->finding) ? PROPERTY_UNKNOWN : entry->finding->address)
PROPERTY(verdict, entry->finding->verdict)
PROPERTY(mapping, known(line_of(entry)->mapping))
PROPERTY(line_id, known(line_of(entry)->id))
PROPERTY(memory_nodes, known(line_of(entry)->nodes))

static const struct {
	const char *name, *words;
} access_kinds[ACCESS_RMW + 1] = {
	{ "unknown", "unknown" },
	[ACCESS_LOAD] = { "load", "read" },
	[ACCESS_STORE] = { "store", "write" },
	[ACCESS_RMW] = { "rmw", "read+write" },
};

const char *access_kind_name(uint32_t kind)
{
	return access_kinds[kind <= ACCESS_RMW ? kind : 0].name;
}

const char *access_kind_words(uint32_t kind)
{
	return access_kinds[kind <= ACCESS_RMW ? kind : 0].words;
}

const char *verdict_words(enum verdict verdict)
{
	static const char *const words[VERDICT_COUNT] = {
		[VERDICT_UNKNOWN] = "unknown",
		[VERDICT_FALSE] = "false sharing",
		[VERDICT_TRUE] = "true sharing",
		[VERDICT_MIXED] = "mixed",
	};

	return words[verdict];
}

#define SPELL(name, expression)                                         \
	char *spell_##name(const struct report *report, uint64_t value) \
	{                                                               \
		(void)report;                                           \
		return (expression);                                    \
	}

SPELL(decimal, xasprintf("%" PRIu64, value))
SPELL(hex, xasprintf("0x%" PRIx64, value))
SPELL(address, report->options->hide_addresses ? xstrdup("") : spell_hex(report, value))
SPELL(string, xstrdup(profile_text(report->profile, value)))
SPELL(kind, xstrdup(access_kind_words(value)))
SPELL(verdict, xstrdup(verdict_words(value)))
SPELL(code, code_label(report, value))
SPELL(thread, value >= UNLISTED_THREADS ? xstrdup("others") : spell_decimal(report, value))
SPELL(function_name, value >= NAMELESS_CODE ? code_label(report, value - NAMELESS_CODE)
					    : spell_string(report, value))
SPELL(source_line, source_label(report, value >> 32, (uint32_t)value))

char *spell_node_mask(const struct report *report, uint64_t value)
{
	autofree property_values nodes = {};

	(void)report;
	for (uint64_t node = 0; node < 64; node++)
		if (value >> node & 1)
			vec_push(&nodes, (struct property_value){ .value = node });
	return spell_ranges(&nodes, SIZE_MAX);
}

char *spell_ranges(const property_values *values, size_t most)
{
	struct sentence text = {};
	size_t next = 0;

	for (size_t part = 0; part < most && next < values->count; part++) {
		uint64_t first = values->items[next++].value, last = first;

		while (next < values->count && values->items[next].value == last + 1)
			last = values->items[next++].value;
		sentence_add(&text, "%s%" PRIu64, part ? "," : "", first);
		if (last > first)
			sentence_add(&text, "%c%" PRIu64, last > first + 1 ? '-' : ',', last);
	}
	if (next < values->count)
		sentence_add(&text, " +%zu", values->count - next);
	return sentence_finish(&text);
}

#include "runtime/code_spans.h"

#include <string.h>

#include "base/clock.h"
#include "base/sort.h"
#include "symbols/code/codes.h"

/* About 10 MB. When it is reached, all are forgotten. */
#define MOST_SPANS 32768
/* No code is freed and replaced this soon after it ran. */
#define BRIEF_TRUST_NS (50 * NS_PER_MS)
/* New code needs new recipes, whose misses ask again at once. So others can trust old answers. */
#define TRUST_NS (5 * NS_PER_S)
/* No user address has bits from here up, so they can tell apart the codes of one address. */
#define VARIANT_SHIFT 48

void code_spans_init(struct code_spans *spans)
{
	*spans = (struct code_spans){};
	table_init(&spans->accesses.table, sizeof(struct measured_access),
		   offsetof(struct measured_access, size));
}

static void forget_spans(struct code_spans *spans)
{
	vec_for_each(span, &spans->sorted)
		free(span->code);
	vec_free(&spans->sorted);
}

void code_spans_deinit(struct code_spans *spans)
{
	forget_spans(spans);
	table_deinit(&spans->accesses.table);
}

static size_t first_above(const struct code_spans *spans, uint64_t address)
{
	return partition_point(i, spans->sorted.count, spans->sorted.items[i].code->to <= address);
}

/* Puts it in the place of those that it overlaps. */
static struct code_span *insert(struct code_spans *spans, struct code_span span, uint64_t time)
{
	if (spans->sorted.count >= MOST_SPANS)
		forget_spans(spans);

	size_t count = spans->sorted.count, first = first_above(spans, span.code->from),
	       end = first;

	vec_push(&spans->sorted, span);

	struct code_span *all = spans->sorted.items;

	for (; end < count && all[end].code->from < span.code->to; end++) {
		span.since =
			MAX(span.since, all[end].code->id == span.code->id ? all[end].since : time);
		free(all[end].code);
	}
	memmove(all + first + 1, all + end, (count - end) * sizeof(*all));
	spans->sorted.count = count - (end - first) + 1;
	all[first] = span;
	return &all[first];
}

static const struct runtime_code *find(struct code_spans *spans, struct remote *remote,
				       const struct code_use *use, bool of_method)
{
	uint64_t address = of_method ? use->method : use->ip;
	size_t index = first_above(spans, address);
	struct code_span *span = NULL;

	if (index < spans->sorted.count && spans->sorted.items[index].code->from <= address)
		span = &spans->sorted.items[index];
	if (!span || use->time > span->checked + (use->may_be_new ? BRIEF_TRUST_NS : TRUST_NS)) {
		struct runtime_code *code = remote_code(remote, use->time, address, of_method);

		if (code)
			span = insert(spans, (struct code_span){ code, 0, now_ns() }, use->time);
		else if (!remote->error)
			return NULL;
	}
	return span && use->time >= span->since ? span->code : NULL;
}

static struct measured_access measure(struct code_spans *spans, struct remote *remote, uint64_t ip,
				      const struct runtime_code *code)
{
	if (spans->accesses.count >= MOST_SPANS)
		table_clear(&spans->accesses.table);

	struct measured_access *access = table_get(&spans->accesses, .ip = ip, .code_id = code->id);
	uint8_t bytes[FOOTPRINT_BYTES];
	struct code row = {};

	if (!access->synchronization && remote_read(remote, ip, bytes, sizeof(bytes))) {
		measure_access(&row, &(struct code_bytes){ ip, sizeof(bytes), bytes, arch_host() });
		access->size = row.access_size;
		access->synchronization = row.synchronization;
	}
	return *access;
}

const struct runtime_code *code_spans_find(struct code_spans *spans, struct remote *remote,
					   const struct code_use *use)
{
	const struct runtime_code *code = find(spans, remote, use, false);

	if (code && code->method_slot && use->method)
		code = find(spans, remote, use, true) ?: find(spans, remote, use, false);
	if (code && use->is_access)
		measure(spans, remote, use->ip, code);
	return code;
}

static uint32_t add_frames(struct profile *profile, const struct runtime_code *code)
{
	uint32_t outer = 0;

	for (uint32_t i = code->frame_count; i--;) {
		const struct runtime_frame *frame = &code->frames[i];
		const char *function = answer_text_at(&code->text, frame->function);

		outer = table_id(
			&profile->frames, .function = profile_string(profile, function),
			.file = profile_string(profile, answer_text_at(&code->text, frame->file)),
			.line = frame->line, .outer = outer, .approximate = code->approximate != 0);
	}
	return outer;
}

static uint64_t hash_source(const struct runtime_code *code)
{
	uint64_t hash = stable_hash(0, code->text.bytes, code->text.used);

	return stable_hash(hash, code->frames, code->frame_count * sizeof(*code->frames));
}

uint32_t code_spans_row(struct code_spans *spans, struct remote *remote, const struct code_use *use,
			struct profile *profile, uint32_t dso)
{
	const struct runtime_code *code = code_spans_find(spans, remote, use);
	struct code row = { .offset = use->ip, .dso = dso, .ip = use->ip };

	if (code && use->is_access) {
		struct measured_access access = measure(spans, remote, use->ip, code);

		row.access_size = access.size;
		row.synchronization = access.synchronization;
		row.offset = hash_source(code) + access.size * 4ULL + access.synchronization;
	} else if (code) {
		row.offset ^= hash_source(code) << VARIANT_SHIFT;
	}

	uint32_t id = table_find(&profile->codes.table, &row);

	if (id)
		return id;
	if (code) {
		row.frame = add_frames(profile, code);
		row.symbol_offset = code->start ? row.ip - code->start : 0;
	} else {
		autofree char *name = xasprintf("[unknown %s code]", remote->runtime->name);

		row.frame = table_id(&profile->frames, .function = profile_string(profile, name));
	}
	row.symbol = code_real_function(profile, &row);
	return table_intern(&profile->codes.table, &row);
}

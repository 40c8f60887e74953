#include "analyze/annotate/annotation_index.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/findings/metric.h"
#include "symbols/elf/binary.h"
#include "symbols/machine/machine.h"

/* The length of the first event of a list. A comma between slashes belongs to the event. */
static size_t event_length(const char *list)
{
	bool in_terms = false;
	size_t length = 0;

	for (; list[length] && (in_terms || !strchr(",{}", list[length])); length++)
		in_terms ^= list[length] == '/';
	return length;
}

static int choose_events(const struct profile *profile, const struct annotation_choice *choice,
			 uint32_t *column_of, uint32_t *count)
{
	const struct event *events = profile->events.rows;
	const char *list = choice->events;

	while (*(list += strspn(list, " ,{}"))) {
		autofree char *name = xstrndup(list, event_length(list));
		uint32_t named;

		list += strlen(name);
		if (*name == ':') /* the modifiers of a group */
			continue;
		if (hotspots_event(profile, name, &named) < 0)
			return -1;
		table_for_each(id, &profile->events) {
			bool together =
				(events[id].leader ?: id) == (events[named].leader ?: named);

			if (!column_of[id] && (id == named || (choice->group && together)))
				column_of[id] = ++*count;
		}
	}
	return 0;
}

static void count(struct annotation_index *index, uint32_t code, uint32_t column,
		  struct weighed more)
{
	if (!more.samples)
		return;

	struct weighed *sum = &table_get(&index->by_code, .owner = code, .column = column)->sum;
	struct weighed *total = &index->columns.items[column].total;

	sum->samples += more.samples;
	sum->weight += more.weight;
	total->samples += more.samples;
	total->weight += more.weight;
}

static int count_events(struct annotation_index *index, const struct annotation_choice *choice)
{
	const struct profile *profile = index->profile;
	/* Counted from 1; 0 for an event that is not shown. */
	autofree uint32_t *column_of = xcalloc(profile->events.count + 1, sizeof(*column_of));
	uint32_t columns = 0;

	if (!choice->events) {
		table_for_each(id, &profile->events)
			column_of[id] = ++columns;
	} else if (choose_events(profile, choice, column_of, &columns) < 0) {
		return -1;
	}
	while (index->columns.count < columns)
		vec_push(&index->columns, (struct annotation_column){ .kind = COLUMN_EVENT });
	table_for_each(id, &profile->events)
		if (column_of[id])
			index->columns.items[column_of[id] - 1].name =
				profile_text(profile, profile->events.rows[id].name);
	table_for_each(id, &profile->hits) {
		const struct hit *hit = &profile->hits.rows[id];

		if (column_of[hit->event])
			count(index, hit->code, column_of[hit->event] - 1,
			      (struct weighed){ hit->samples, hit_weight(hit) });
	}
	return 0;
}

static const char *contention_name(uint32_t metric, enum display display)
{
	static const char *const names[] = {
		[DISPLAY_TOTAL] = "HITM",
		[DISPLAY_LOCAL] = "Lcl HITM",
		[DISPLAY_REMOTE] = "Rmt HITM",
		[DISPLAY_PEER] = "Peer",
	};

	if (!metric)
		return "Handoffs";
	return metric == MEM_BIT(MEM_TRANSFER) ? "Transfers" : names[display];
}

static struct weighed access_weight(const struct access *access)
{
	uint64_t samples = access->seen[SEEN_SAMPLES];

	return (struct weighed){ samples, access_due(access, access->period ?: samples) };
}

struct weighed access_contention(const struct annotation_index *index, const struct access *access)
{
	uint64_t handoffs = access->seen[SEEN_HANDOFFS];

	if (!index->contention)
		return (struct weighed){ handoffs, access_due(access, handoffs) };
	return access->mem_class & index->contention ? access_weight(access) : (struct weighed){};
}

static void count_accesses(struct annotation_index *index, enum display display)
{
	const struct profile *profile = index->profile;
	uint32_t metric = ranking_metric(profile, display);
	const char *name = contention_name(metric, display);
	uint32_t contention = index->columns.count, loads = contention + 1, stores = loads + 1;

	index->contention = metric;
	vec_push(&index->columns, (struct annotation_column){ name, .kind = COLUMN_CONTENTION });
	vec_push(&index->columns, (struct annotation_column){ "Loads", .kind = COLUMN_LOADS });
	vec_push(&index->columns, (struct annotation_column){ "Stores", .kind = COLUMN_STORES });
	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		count(index, access->code, contention, access_contention(index, access));
		if (access->kind & ACCESS_LOAD)
			count(index, access->code, loads, access_weight(access));
		if (access->kind & ACCESS_STORE)
			count(index, access->code, stores, access_weight(access));
	}
	/* A site also counts the handoffs on lines that were too cool to keep. */
	for (uint32_t id = 1; !index->contention && id <= profile->sites.count; id++) {
		const struct site *site = &profile->sites.rows[id];
		uint64_t all = site->seen[SEEN_HANDOFFS];
		uint64_t kept = column_count(&index->by_code, site->code, contention).samples;

		if (all > kept)
			count(index, site->code, contention,
			      (struct weighed){ all - kept, all - kept });
	}
}

static uint64_t function_start(const struct annotation_index *index, const struct code *code)
{
	uint64_t start, end;

	if (code->symbol)
		return code->offset - code->symbol_offset;
	if (!code->address || !index->machine)
		return 0;

	struct binary *binary = machine_binary_of(index->machine, index->profile, code->dso);

	if (!binary || !binary_function(binary, code->address, &start, &end))
		return 0;
	return code->offset - (code->address - start);
}

static void count_functions(struct annotation_index *index)
{
	table_for_each(id, &index->by_code) {
		const struct column_count *counted = &index->by_code.rows[id];
		const struct code *code = &index->profile->codes.rows[counted->owner];
		uint32_t *function = &index->function_of[counted->owner];

		if (!*function)
			*function = table_id(&index->functions, function_start(index, code),
					     code->dso, code->symbol, counted->owner);

		struct column_count *total = table_get(&index->by_function, .owner = *function,
						       .column = counted->column);

		total->sum.samples += counted->sum.samples;
		total->sum.weight += counted->sum.weight;
	}
}

static int hottest_first(const void *left, const void *right, void *context)
{
	const struct annotation_index *index = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	for (uint32_t column = 0; column < index->columns.count; column++) {
		uint64_t first = column_count(&index->by_function, a, column).weight;
		uint64_t second = column_count(&index->by_function, b, column).weight;

		if (first != second)
			return COMPARE(second, first);
	}
	return COMPARE(a, b);
}

int annotation_index_init(struct annotation_index *index, const struct profile *profile,
			  struct machine *machine, const struct annotation_choice *choice)
{
	bool memory = profile->info.contents & CONTENT_CACHELINES && !choice->events;
	/* The events of a hardware memory profile would only repeat its loads and stores. */
	bool repeats = memory && profile->info.contents & CONTENT_MEM_CLASSES &&
		       profile->accesses.count && !choice->group;
	bool events = !memory || (profile->hits.count && !repeats);

	*index = (struct annotation_index){ .profile = profile, .machine = machine };
	table_init(&index->functions.table, sizeof(struct sampled_function),
		   offsetof(struct sampled_function, code));
	table_init(&index->by_code.table, sizeof(struct column_count),
		   offsetof(struct column_count, sum));
	table_init(&index->by_function.table, sizeof(struct column_count),
		   offsetof(struct column_count, sum));
	index->function_of = xcalloc(profile->codes.count + 1, sizeof(*index->function_of));
	if (events && count_events(index, choice) < 0)
		return -1;
	if (memory)
		count_accesses(index, choice->display);
	count_functions(index);
	index->ranking = table_ranking(&index->functions.table, hottest_first, index);
	return 0;
}

void annotation_index_deinit(struct annotation_index *index)
{
	vec_free(&index->columns);
	table_deinit(&index->functions.table);
	table_deinit(&index->by_code.table);
	table_deinit(&index->by_function.table);
	free(take(index->function_of));
	free(take(index->ranking));
}

uint32_t annotation_index_function(struct annotation_index *index, uint32_t code)
{
	const struct code *row = &index->profile->codes.rows[code];
	uint32_t count = index->functions.count;
	uint32_t id = table_id(&index->functions, function_start(index, row), row->dso, row->symbol,
			       code);

	if (id > count) {
		index->ranking = xreallocarray(index->ranking, id, sizeof(*index->ranking));
		index->ranking[count] = id;
	}
	return id;
}

uint64_t sampled_function_address(const struct annotation_index *index, uint32_t function)
{
	const struct sampled_function *row = &index->functions.rows[function];
	const struct code *code = &index->profile->codes.rows[row->code];

	return (code->address ?: code->ip) - (code->offset - row->start);
}

char *sampled_function_name(const struct annotation_index *index, uint32_t function)
{
	const struct profile *profile = index->profile;
	const struct sampled_function *row = &index->functions.rows[function];
	const char *dso = profile_text(profile, profile->dsos.rows[row->dso].name);

	if (row->symbol)
		return xstrdup(profile_text(profile, row->symbol));
	if (!row->start)
		return xasprintf("the unnamed code of %s", *dso ? dso : "an unknown mapping");
	return xasprintf("%s+0x%" PRIx64, dso, sampled_function_address(index, function));
}

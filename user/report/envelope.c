#include "report/envelope.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "report/location.h"

#define JSON_VERSION 1

static const char *const fate_names[FATE_COUNT] = {
	[FATE_SHARED] = "shared",
	[FATE_PRIVATE] = "private",
	[FATE_NO_ACCESS] = "no_access",
	[FATE_UNDECODED] = "undecoded",
	[FATE_ADDRESS_LOST] = "address_lost",
	[FATE_DROPPED] = "dropped",
	[FATE_CODE] = "code",
};

const char *fate_name(enum fate fate)
{
	return fate_names[fate];
}

json_t *address_json(const struct report *report, uint64_t address)
{
	char text[sizeof("0x") + 16];

	if (report->options->hide_addresses)
		return json_null();
	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	return json_string_nocheck(text);
}

json_t *string_json(const struct report *report, string_id string)
{
	return string ? json_string_nocheck(profile_text(report->profile, string)) : json_null();
}

json_t *count_json(uint64_t count)
{
	return json_integer(MIN(count, INT64_MAX));
}

json_t *decimal_json(double value)
{
	return json_real(round(value * 1000) / 1000) ?: json_null();
}

json_t *measured_json(double value)
{
	return value ? decimal_json(value) : json_null();
}

json_t *sentence_json(char *text)
{
	autofree char *owned = text;

	return owned && *owned ? json_string(owned) ?: json_null() : json_null();
}

/* RFC 3339; null for 0. */
static json_t *time_json(uint64_t unix_ns)
{
	time_t seconds = unix_ns / NS_PER_S;
	struct tm parts;
	char text[32];

	if (!unix_ns || !gmtime_r(&seconds, &parts))
		return json_null();
	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
	return json_string(text);
}

static json_t *seconds_json(uint64_t ns)
{
	return measured_json((double)ns / NS_PER_S);
}

static json_t *samples_json(const uint64_t fates[FATE_COUNT], uint64_t total)
{
	json_t *samples = json_object();

	json_put(samples, "total", count_json(total));
	for (int fate = 0; fate < FATE_COUNT; fate++)
		json_put(samples, fate_names[fate], count_json(fates[fate]));
	return samples;
}

static json_t *caveats_json(const struct report *report)
{
	cleanup(caveats_free) caveat_list caveats = report_caveats(report);
	json_t *list = json_array();

	vec_for_each(caveat, &caveats)
		json_array_append_new(list, json_pack("{ss ss sb}", "kind", caveat->kind, "text",
						      caveat->text, "blind", caveat->blind));
	return list;
}

json_t *envelope_json(const struct report *report, const char *view)
{
	const struct profile *profile = report->profile;
	const struct profile_info *info = &profile->info;
	json_t *root = json_object(), *events = json_array();

	table_for_each(id, &profile->events)
		json_array_append_new(events, string_json(report, profile->events.rows[id].name));

	json_put(root, "version", json_integer(JSON_VERSION));
	json_put(root, "view", json_string(view));
	json_put(root, "host", string_json(report, info->host));
	json_put(root, "start", time_json(info->start_ns));
	json_put(root, "duration_s", seconds_json(info->duration_ns));
	json_put(root, "sampled_s", seconds_json(info->sampled_ns));
	json_put(root, "cpu_time_s", seconds_json(info->cpu_time_ns));
	json_put(root, "engine", string_json(report, info->engine));
	json_put(root, "engine_reason", string_json(report, info->reason));
	json_put(root, "events", events);
	json_put(root, "samples", samples_json(info->fates, profile_samples(profile)));
	json_put(root, "hardware_samples",
		 has_both_sources(profile)
			 ? samples_json(info->hardware_fates, profile_hardware_samples(profile))
			 : json_null());
	json_put(root, "lost", count_json(info->lost));
	json_put(root, "unplaced", count_json(info->unplaced));
	json_put(root, "cut_stacks", count_json(info->cut_stacks));
	json_put(root, "caveats", caveats_json(report));
	return root;
}

int envelope_print(FILE *out, const struct report *report, json_t *root)
{
	size_t layout = report->options->compact ? JSON_COMPACT : JSON_INDENT(2);

	/* Only a write can fail here, and the caller checks `out`. */
	json_dumpf(root, out, layout | JSON_REAL_PRECISION(15));
	fputc('\n', out);
	json_decref(root);
	return 0;
}

void source_json_add(json_t *object, const struct report *report, string_id function,
		     string_id file, uint32_t line)
{
	json_put(object, "function", string_json(report, function));
	json_put(object, "file", string_json(report, file));
	json_put(object, "line", line ? json_integer(line) : json_null());
}

static json_t *frames_json(const struct report *report, uint32_t code)
{
	const struct frame *frames = report->profile->frames.rows;
	bool source = !report->options->no_source;
	json_t *list = json_array();

	for (uint32_t id = report->profile->codes.rows[code].frame; id; id = frames[id].outer) {
		const struct frame *frame = &frames[id];

		if (frame->outer && report->options->no_inline)
			continue;

		json_t *object = json_object();

		source_json_add(object, report, frame->function, source ? frame->file : 0,
				source ? frame->line : 0);
		json_put(object, "inlined", json_boolean(frame->outer));
		if (frame->approximate)
			json_put(object, "approximate", json_true());
		json_array_append_new(list, object);
	}
	return list;
}

void code_json_add(json_t *object, const struct report *report, uint32_t code, uint64_t ip)
{
	const struct code *row = &report->profile->codes.rows[code];
	const struct dso *dso = &report->profile->dsos.rows[row->dso];
	autofree char *location = code_label(report, code);

	json_put(object, "ip", address_json(report, ip ?: row->ip));
	json_put(object, "dso", string_json(report, dso->name));
	json_put(object, "build_id", string_json(report, dso->build_id));
	json_put(object, "symbol", string_json(report, row->symbol));
	json_put(object, "location", json_string(location));
	json_put(object, "frames", frames_json(report, code));
}

json_t *code_json(const struct report *report, uint32_t code, uint64_t ip)
{
	json_t *object = json_object();

	code_json_add(object, report, code, ip);
	return object;
}

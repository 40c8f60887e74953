/* `bpfc2c agent`: each interval's profile is saved, counted, rendered and published. */
#include <malloc.h>

#include "agent/archive.h"
#include "agent/listener.h"
#include "agent/metrics.h"
#include "agent/redact.h"
#include "agent/server.h"
#include "base/clock.h"
#include "base/diag.h"
#include "cli/run.h"
#include "cli/source.h"

#define DEFAULT_MAX_SERIES 500
#define DEFAULT_HISTORY_AGE_NS (NS_PER_S * 7 * 24 * 3600)
#define DEFAULT_HISTORY_BYTES (256ULL << 20)
/* Bounds the size of the pages. Metrics and the history have every finding. */
#define DEFAULT_TOP 50
/* The agent is unwell once a report is late by a whole interval, and by at least this. */
#define LEAST_PATIENCE_NS (10 * NS_PER_S)

struct agent {
	const struct options *options;
	struct source *source;
	struct server *server;
	struct archive archive;
	struct metrics metrics;
};

/* A page that is being written. */
struct draft {
	FILE *file;
	char *bytes;
	size_t size;
};

static int draft_init(struct draft *draft)
{
	*draft = (struct draft){};
	draft->file = open_memstream(&draft->bytes, &draft->size);
	return draft->file ? 0 : fail("cannot build a page: %m");
}

static void draft_deinit(struct draft *draft)
{
	fclose_indirect(&draft->file);
	free(draft->bytes);
}

static int draft_finish(struct draft *draft)
{
	if (ferror(draft->file) || fclose(take(draft->file)))
		return fail("cannot build a page: %m");
	return 0;
}

static int draft_render(struct draft *draft, const struct format *format,
			const struct report *report)
{
	return draft_init(draft) ?: format_render(format, draft->file, report) ?: draft_finish(draft);
}

static int publish_metrics(struct agent *agent)
{
	cleanup(draft_deinit) struct draft draft;
	struct metrics *metrics = &agent->metrics;
	struct source_status status;

	if (draft_init(&draft))
		return -1;
	source_status(agent->source, &status);
	metrics->cost_ns = status.collector.cost_ns;
	metrics->budget = agent->options->collect.max_overhead / 100;
	metrics->cpu_count = status.collector.cpu_count;
	metrics->map_bytes = status.collector.map_bytes;
	metrics->symbol_fallbacks = status.symbol_fallbacks;
	metrics->history_failures = agent->archive.failures;
	metrics->history_bytes = agent->archive.bytes;
	metrics_print(draft.file, metrics);
	if (draft_finish(&draft))
		return -1;
	server_publish(agent->server, PAGE_METRICS, METRICS_MEDIA_TYPE, take(draft.bytes),
		       draft.size);
	return 0;
}

static int publish_report(struct server *server, enum page_id page, const char *format_name,
			  const struct report *report)
{
	const struct format *format = format_find(format_name);
	cleanup(draft_deinit) struct draft draft;

	if (draft_render(&draft, format, report))
		return -1;
	if (page == PAGE_PPROF)
		server_add_interval(server, (struct pprof_file){ draft.bytes, draft.size });
	server_publish(server, page, format->media_type, take(draft.bytes), draft.size);
	return 0;
}

/* A scrape that ends before the first interval needs the header of a profile too. */
static int add_empty_interval(const struct agent *agent)
{
	cleanup(profile_deinit) struct profile profile;
	cleanup(draft_deinit) struct draft draft;

	profile_init(&profile);

	cleanup(report_destroy) struct report report =
		report_create(&profile, &agent->options->report, NULL);

	if (draft_render(&draft, format_find("pprof"), &report))
		return -1;
	server_add_interval(agent->server, (struct pprof_file){ draft.bytes, draft.size });
	return 0;
}

/* The metrics count the findings first, while the profile's names are whole. */
static int publish_reports(struct agent *agent, struct profile *profile)
{
	const struct agent_options *wanted = &agent->options->agent;
	struct report_options shape = agent->options->report;
	cleanup(report_destroy) struct report report = report_create(
		profile, &shape, wanted->expose_source ? source_machine(agent->source) : NULL);

	metrics_add(&agent->metrics, report.findings, now_ns());
	shape.top = shape.top ?: DEFAULT_TOP;
	shape.hide_addresses = !wanted->expose_addresses;
	shape.hide_source_text = !wanted->expose_source;
	if (shape.hide_addresses)
		profile_redact(profile);
	return publish_report(agent->server, PAGE_JSON, "json", &report)	 ?:
		       publish_report(agent->server, PAGE_HTML, "html", &report) ?:
			       publish_report(agent->server, PAGE_PPROF, "pprof", &report);
}

static void expect_report(const struct agent *agent)
{
	uint64_t interval = agent->options->interval_ns;

	server_expect_report(agent->server, now_ns() + interval + MAX(interval, LEAST_PATIENCE_NS));
}

/* Nothing that fails here ends the agent: /healthz tells, and the next interval tries again. */
static enum source_event serve_interval(struct agent *agent)
{
	cleanup(profile_deinit) struct profile profile;

	profile_init(&profile);

	enum source_event event = source_next(agent->source, &profile);

	if (event != SOURCE_PROFILE)
		return event;
	if (agent->archive.folder)
		archive_add(&agent->archive, &profile);
	/* Metrics come last, so that an interval that they count can be fetched. */
	int failed = publish_reports(agent, &profile);

	if (!publish_metrics(agent) && !failed)
		expect_report(agent);
	return event;
}

static void announce(const struct options *options, const union endpoint *endpoint)
{
	autofree char *address = endpoint_text(endpoint);

	if (!options->quiet)
		note("serving on http://%s/", address);
	if (!endpoint_is_loopback(endpoint))
		warning("any other host or container that can reach %s can read the reports: only "
			"local users are checked",
			address);
	vec_for_each(name, &options->agent.allowed_users)
		if (!user_find(*name, &(uid_t){ 0 }))
			note("--allow-user: there is no user %s; one that is created will be served",
			     *name);
}

/* Takes over `listener`. */
static int serve(struct agent *agent, int listener, const union endpoint *endpoint)
{
	enum source_event event;

	expect_report(agent);
	publish_metrics(agent);
	if (add_empty_interval(agent) || server_start(agent->server, listener))
		return STATUS_FAILED;
	announce(agent->options, endpoint);
	while ((event = serve_interval(agent)) > SOURCE_ENDED)
		malloc_trim(0);
	return event == SOURCE_ENDED ? STATUS_OK : STATUS_FAILED;
}

static void agent_deinit(struct agent *agent)
{
	if (agent->server)
		server_destroy(agent->server);
	archive_deinit(&agent->archive);
	metrics_deinit(&agent->metrics);
}

int agent_run(const struct options *options)
{
	const struct agent_options *wanted = &options->agent;
	cleanup(agent_deinit) struct agent agent = { .options = options };
	union endpoint endpoint;

	metrics_init(&agent.metrics, wanted->max_series ?: DEFAULT_MAX_SERIES,
		     options->interval_ns);
	if (endpoint_parse(&endpoint, wanted->listen ?: DEFAULT_PORT))
		return STATUS_USAGE;
	agent.server = server_create(
		(struct user_list){ wanted->allowed_users.items, wanted->allowed_users.count });
	if (!agent.server)
		return STATUS_FAILED;

	/* What can be refused comes first, before a command is started. */
	autoclose int listener = listener_open(&endpoint);

	if (listener < 0 ||
	    (wanted->history && archive_init(&agent.archive, wanted->history,
					     wanted->history_age_ns ?: DEFAULT_HISTORY_AGE_NS,
					     wanted->history_bytes ?: DEFAULT_HISTORY_BYTES)))
		return STATUS_FAILED;
	agent.source = source_open(options);
	if (!agent.source)
		return STATUS_FAILED;
	return source_close(agent.source, serve(&agent, take_fd(listener), &endpoint));
}

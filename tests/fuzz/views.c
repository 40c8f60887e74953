#include "fuzz/views.h"

#include <zlib.h>

#include "base/diag.h"
#include "profile/merge.h"
#include "profile/storage/validate.h"
#include "report/formats/formats.h"

static void ignore_message(enum diag_level level, const char *message, void *context)
{
	(void)level, (void)message, (void)context;
}

uint64_t begin_input(const uint8_t *data, size_t size)
{
	diag_redirect(ignore_message, NULL);
	return crc32(0, data, size) * 0x9e3779b97f4a7c15;
}

static unsigned int choose(uint64_t *choices, unsigned int count)
{
	unsigned int choice = *choices % count;

	*choices /= count;
	return choice;
}

static void render(const struct profile *profile, uint64_t choices)
{
	static const char *const formats[] = { "text", "json",	"text",	 "json",
					       "html", "pprof", "folded" };
	const struct format *format = format_find(formats[choose(&choices, ARRAY_SIZE(formats))]);
	struct report_options options = { .view = choose(&choices, VIEW_COUNT) };
	autofclose FILE *out = fopen("/dev/null", "we");

	options.findings.display = choose(&choices, DISPLAY_PEER + 1);
	options.findings.show_all = choose(&choices, 2);
	options.findings.double_lines = choose(&choices, 2);
	options.node_info = choose(&choices, 3);
	options.order = choose(&choices, ORDER_CALLEE + 1);
	options.branch_history = choose(&choices, 2);
	options.stats = choose(&choices, 2);
	options.no_inline = choose(&choices, 2);
	options.group = choose(&choices, 2);

	cleanup(report_destroy) struct report report = report_create(profile, &options, NULL);

	format_render(format, out, &report);
}

static void require_valid(const struct profile *profile)
{
	char *flaw = profile_flaw(profile);

	if (flaw) {
		fprintf(stderr, "invalid profile: %s\n", flaw);
		abort();
	}
}

void exercise_profile(struct profile *profile, uint64_t choices)
{
	cleanup(profile_deinit) struct profile merged;

	require_valid(profile);
	render(profile, choices);

	profile_init(&merged);
	profile_merge(&merged, profile, MATCH_NAME);
	profile_merge(&merged, profile, choose(&choices, MATCH_NAME + 1));
	profile_prune(&merged, choose(&choices, 32));
	render(&merged, choices);
}

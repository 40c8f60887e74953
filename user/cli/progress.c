#include "cli/progress.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/options/commands.h"
#include "cli/output.h"

#define CLEAR_LINE "\r\033[K"

void progress_init(struct progress *progress, const struct options *options, uint64_t now)
{
	bool wanted = !options->quiet && !(1U << options->command & (IN(TOP) | IN(AGENT))) &&
		      is_smart_terminal(STDERR_FILENO);

	*progress = (struct progress){
		.options = options,
		.start = now,
		.due = wanted ? now + NS_PER_S : UINT64_MAX,
	};
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

void progress_update(struct progress *progress, const struct collector *collector, uint64_t now)
{
	uint64_t elapsed = now - progress->start, duration = progress->options->duration_ns;
	struct collector_status status;

	if (now < progress->due)
		return;
	progress->due = now + NS_PER_S - elapsed % NS_PER_S;
	if (is_in_background())
		return;
	collector_status(collector, &status);
	fprintf(stderr, CLEAR_LINE "Sampling: %llu", elapsed / NS_PER_S);
	if (duration)
		fprintf(stderr, " of %g", (double)duration / NS_PER_S);
	fprintf(stderr, " s, %" PRIu64 " samples", status.samples);
	if (status.dropped)
		fprintf(stderr, ", %" PRIu64 " dropped", status.dropped);
	fputs(". Ctrl-C ends it. ", stderr);
	progress->shown = true;
}

void progress_clear(struct progress *progress)
{
	if (take_or(progress->shown, false))
		fputs(CLEAR_LINE, stderr);
}

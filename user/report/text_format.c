#include "report/text_format.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

static const char *const style_codes[] = {
	[STYLE_BOLD] = "1",   [STYLE_DIM] = "2",   [STYLE_RED] = "31",	   [STYLE_YELLOW] = "33",
	[STYLE_GREEN] = "32", [STYLE_CYAN] = "36", [STYLE_MAGENTA] = "35",
};

enum style percent_style(double percent)
{
	if (percent >= 5)
		return STYLE_RED;
	return percent >= 0.5 ? STYLE_GREEN : STYLE_PLAIN;
}

void print_styled(FILE *out, const struct report_options *options, enum style style,
		  const char *text)
{
	if (options->color && style != STYLE_PLAIN && *text)
		fprintf(out, "\033[%sm%s\033[0m", style_codes[style], text);
	else
		fputs(text, out);
}

struct number_text number_with_commas(uint64_t number)
{
	struct number_text result = {};
	char digits[24], *end = result.text;
	int count = snprintf(digits, sizeof(digits), "%" PRIu64, number);

	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	return result;
}

struct number_text number_as_percentage(double percent)
{
	struct number_text result = { "<0.1%" };

	if (percent <= 0 || percent >= 0.05)
		snprintf(result.text, sizeof(result.text), "%.1f%%", percent);
	return result;
}

void print_paragraph(FILE *out, const struct report_options *options, size_t indent,
		     enum style style, const char *label, const char *text)
{
	size_t margin = indent + text_width(label);
	size_t width = options->width ?: REPORT_WIDTH;
	size_t columns = width - MIN(margin, width / 2);

	fprintf(out, "%*s", (int)indent, "");
	print_styled(out, options, style, label);
	for (;;) {
		size_t length = text_fit(text, columns);

		if (text[length]) {
			const char *space = memrchr(text, ' ', length + 1);

			length = space ? (size_t)(space - text) : strcspn(text, " ");
		}
		fprintf(out, "%.*s\n", (int)length, text);
		text += length + strspn(text + length, " ");
		if (!*text)
			return;
		fprintf(out, "%*s", (int)margin, "");
	}
}

void print_remark(FILE *out, const struct report_options *options, size_t indent, enum style style,
		  const char *label, const char *text)
{
	if (text && *text)
		print_paragraph(out, options, indent, style, label, text);
}

static char *describe_source(const struct profile *profile)
{
	const char *engine = profile_text(profile, profile->info.engine);
	const char *reason = profile_text(profile, profile->info.reason);
	const char *noun = strcmp(engine, "perf.data") != 0 ? " engine" : "";

	if (has_both_sources(profile))
		noun = " and timer engines";
	if (!*engine)
		engine = "unknown";
	return *reason ? xasprintf("%s%s (%s)", engine, noun, reason)
		       : xasprintf("%s%s", engine, noun);
}

static char *describe_duration(const struct profile_info *info)
{
	double seconds = (double)info->duration_ns / NS_PER_S;

	if (!info->duration_ns)
		return xstrdup("");
	if (info->longest_rest_ns)
		return xasprintf(", %.1f s (%.1f s sampled)", seconds,
				 (double)info->sampled_ns / NS_PER_S);
	return xasprintf(", %.*f s", seconds < 0.1 ? 3 : 1, seconds);
}

static char *describe_parts(const struct profile *profile)
{
	if (!has_both_sources(profile))
		return xstrdup("");
	return xasprintf(" (%s from the hardware, %s from the timer)",
			 commas(profile_hardware_samples(profile)),
			 commas(profile_leading_samples(profile)));
}

static char *describe_losses(const struct profile_info *info)
{
	uint64_t dropped = info->fates[FATE_DROPPED];
	autofree char *start = xasprintf("%s dropped", dropped ? commas(dropped) : "none");

	return info->lost ? xasprintf("%s, %s more lost", start, commas(info->lost)) : take(start);
}

void print_caveats(FILE *out, const struct report *report)
{
	cleanup(caveats_free) caveat_list caveats = report_caveats(report);

	vec_for_each(caveat, &caveats)
		print_paragraph(out, report->options, 0, STYLE_YELLOW, "Warning: ", caveat->text);
}

void print_header(FILE *out, const struct report *report)
{
	const struct profile *profile = report->profile;
	uint64_t samples = profile_samples(profile);
	autofree char *source = describe_source(profile);
	autofree char *duration = describe_duration(&profile->info);
	autofree char *losses = describe_losses(&profile->info);
	autofree char *parts = describe_parts(profile);
	autofree char *text = xasprintf("%s%s, %s sample%s%s, %s", source, duration,
					commas(samples), plural(samples), parts, losses);

	print_paragraph(out, report->options, 0, STYLE_BOLD, "bpfc2c: ", text);
	print_caveats(out, report);
}

static void add_clock_time(struct sentence *text, bool dated, uint64_t unix_ns, bool fine)
{
	time_t seconds = unix_ns / NS_PER_S;
	struct tm parts = {};
	char clock[32];

	localtime_r(&seconds, &parts);
	strftime(clock, sizeof(clock), "%F %T", &parts);
	sentence_add(text, "%s", dated ? clock : strchr(clock, ' ') + 1);
	if (fine)
		sentence_add(text, ".%03u", (unsigned int)(unix_ns % NS_PER_S / NS_PER_MS));
}

void print_period(FILE *out, const struct report *report, uint64_t interval_ns)
{
	const struct profile_info *info = &report->profile->info;
	bool fine = interval_ns % NS_PER_S;
	struct sentence text = {};

	sentence_add(&text, "--- ");
	add_clock_time(&text, true, info->start_ns, fine);
	sentence_add(&text, " to ");
	add_clock_time(&text, false, info->start_ns + info->duration_ns, fine);
	sentence_add(&text, " ---");

	autofree char *line = sentence_finish(&text);

	print_paragraph(out, report->options, 0, STYLE_BOLD, line, "");
}

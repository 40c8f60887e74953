#include "report/cost_format.h"

#include <math.h>

#include "report/envelope.h"
#include "report/text_format.h"

/* Keeps an end that is a round figure but for its last bits from being moved a whole step. */
#define SLACK 1e-9

/* In tenths if `scale` is under 10, and else whole. */
static char *spell_figure(double percent, double scale, double (*to_whole)(double))
{
	double steps = scale < 10 ? 10 : 1;

	return xasprintf("%g", to_whole(percent * steps) / steps + 0.0);
}

char *spell_cost(double percent)
{
	autofree char *figure = spell_figure(percent, percent, round);

	return percent < 0.05 ? xstrdup("<0.1%") : xasprintf("%s%%", figure);
}

char *spell_cost_range(const struct cost *cost)
{
	autofree char *low = spell_figure(cost->low + SLACK, cost->high, floor);
	autofree char *high = spell_figure(cost->high - SLACK, cost->high, ceil);

	return xasprintf("%s to %s%%", low, high);
}

char *spell_cores(double cores)
{
	if (cores < 0.005)
		return xstrdup("under 0.01 cores");
	return xasprintf("%.*f cores", cores < 0.995 ? 2 : cores < 9.95, cores);
}

char *describe_cost(const struct cost *cost, double cores)
{
	if (cost->reason)
		return xstrdup("unknown");

	autofree char *estimate = spell_cost(cost->estimate), *range = spell_cost_range(cost);
	autofree char *lost = cores > 0 ? spell_cores(cores * cost->estimate / 100) : NULL;
	bool tiny = *estimate == '<';

	return xasprintf("%s %s (%s)%s%s", tiny ? "under" : "about", estimate + tiny, range,
			 lost ? ", " : "", lost ?: "");
}

/* To two digits, downwards, as it follows "at least". */
static void add_rate(struct sentence *text, double rate)
{
	double unit = pow(10, floor(log10(rate)) - 1), rounded = floor(rate / unit) * unit;

	if (rounded >= 1e6)
		sentence_add(text, "%g million", rounded / 1e6);
	else if (rounded >= 10)
		sentence_add(text, "%s", commas(llround(rounded)));
	else
		sentence_add(text, "%g", rounded);
}

char *describe_cost_basis(const struct cost_basis *basis)
{
	struct sentence text = {};

	if (basis->stalled > 0)
		sentence_add(&text, "These accesses take %s of the CPU time.",
			     percentage(basis->stalled));
	if (basis->futex > 0)
		sentence_add(&text, "%sPutting threads to sleep on it and waking them takes %s.",
			     text.length ? " " : "", percentage(basis->futex));
	if (basis->transfers > 0) {
		sentence_add(&text, "%sThe data moves between CPUs at least ",
			     text.length ? " " : "");
		add_rate(&text, basis->transfers);
		sentence_add(&text, " times a second.");
	}
	if (basis->transfer_ns > 0)
		sentence_add(&text, "%sOne move%s takes about %.0f ns.", text.length ? " " : "",
			     basis->transfers > 0 ? "" : " between CPUs", basis->transfer_ns);
	return sentence_finish(&text);
}

json_t *cost_json(const struct cost *cost)
{
	if (cost->reason)
		return json_null();
	return json_pack("{so so so}", "estimate", decimal_json(cost->estimate), "low",
			 decimal_json(cost->low), "high", decimal_json(cost->high));
}

void cost_json_add(json_t *object, const struct cost *cost, double cores)
{
	json_put(object, "cost", cost_json(cost));
	json_put(object, "cost_reason", json_string(cost->reason) ?: json_null());
	json_put(object, "cost_text",
		 sentence_json(cost->reason ? NULL : describe_cost(cost, cores)));
}

json_t *cost_basis_json(const struct cost_basis *basis)
{
	return json_pack("{so so so so so}", "stalled_percent", measured_json(basis->stalled),
			 "futex_percent", measured_json(basis->futex), "transfers_per_s",
			 measured_json(basis->transfers), "transfer_ns",
			 measured_json(basis->transfer_ns), "summary",
			 sentence_json(describe_cost_basis(basis)));
}

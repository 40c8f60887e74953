#include "cli/options/units.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

#define DIGITS "0123456789"
#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

struct quantity_unit {
	const char *names; /* each between two spaces */
	uint64_t scale;
};

static const struct quantity_unit time_units[] = {
	{ " us usec ", 1000 },
	{ " ms msec msecs ", NS_PER_MS },
	{ " s sec secs second seconds ", NS_PER_S },
	{ " m min mins minute minutes ", NS_PER_MINUTE },
	{ " h hr hrs hour hours ", NS_PER_HOUR },
	{ " d day days ", NS_PER_DAY },
	{ " w week weeks ", 7 * NS_PER_DAY },
	{},
};

static const struct quantity_unit size_units[] = {
	{ " b ", 1 },
	{ " k kb kib ", 1ULL << 10 },
	{ " m mb mib ", 1ULL << 20 },
	{ " g gb gib ", 1ULL << 30 },
	{ " t tb tib ", 1ULL << 40 },
	{},
};

static const struct quantity_unit number_units[] = {
	{ " hz ", 1 },
	{ " k khz ", 1000 },
	{ " m ", 1000000 },
	{},
};

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Takes a word, and the spaces around it, if it comes next. */
static bool take_word(const char **text, const char *word)
{
	const char *at = skip_spaces(*text);

	if (strncasecmp(at, word, strlen(word)) != 0)
		return false;
	*text = skip_spaces(at + strlen(word));
	return true;
}

/* Plain decimals only: strtold() would also take "inf", "0x10" and "1e3", and follows the locale.
 */
static bool take_decimal(const char **text, long double *value)
{
	const char *at = skip_spaces(*text);
	long double digits = 0, scale = 1;
	bool seen = false, fraction = false;

	for (; isdigit((unsigned char)*at) || (*at == '.' && !fraction); at++) {
		if (*at == '.') {
			fraction = true;
			continue;
		}
		seen = true;
		digits = digits * 10 + (*at - '0');
		scale *= fraction ? 10 : 1;
	}
	*value = digits / scale;
	*text = skip_spaces(at);
	return seen;
}

/* Takes a number and its unit. Without a unit it is scaled by `bare`, or refused if that is 0. */
static bool take_quantity(const char **text, const struct quantity_unit *units, uint64_t bare,
			  long double *value)
{
	size_t length = 0;

	if (!take_decimal(text, value))
		return false;
	while (isalpha((unsigned char)(*text)[length]))
		length++;
	if (!length) {
		*value *= bare;
		return bare && !**text;
	}

	autofree char *name = xasprintf(" %.*s ", (int)length, *text);

	while (units->names && !strcasestr(units->names, name))
		units++;
	*value *= units->scale;
	*text = skip_spaces(*text + length);
	return units->names;
}

/* What is too large saturates, so that the caller's range check names the limit. */
static uint64_t rounded(long double value)
{
	return value < 0x1p63L ? (uint64_t)(value + 0.5L) : UINT64_MAX;
}

static bool take_time(const char **text, uint64_t bare, uint64_t *ns)
{
	long double total = 0, part;

	do {
		if (!take_quantity(text, time_units, bare, &part))
			return false;
		total += part;
		bare = 0;
	} while (isdigit((unsigned char)**text));
	*ns = rounded(total);
	return true;
}

bool scan_time(const char *text, uint64_t *ns)
{
	return take_time(&text, NS_PER_S, ns) && !*text;
}

bool scan_size(const char *text, uint64_t *bytes)
{
	long double value;

	if (!take_quantity(&text, size_units, 1, &value) || *text)
		return false;
	*bytes = rounded(value);
	return true;
}

bool scan_number(const char *text, uint64_t *number)
{
	autofree char *plain = xstrdup(text);
	size_t length = 0;
	long double value;

	/* Only a comma before exactly three digits is taken for a thousands separator. */
	for (const char *at = text; *at; at++)
		if (*at != ',' || at == text || strspn(at + 1, DIGITS) != 3)
			plain[length++] = *at;
	plain[length] = '\0';
	text = plain;
	if (!take_quantity(&text, number_units, 1, &value) || *text)
		return false;
	*number = rounded(value);
	return *number == UINT64_MAX || __builtin_fabsl(value - *number) < 1e-6L;
}

bool scan_percent(const char *text, double *percent)
{
	autofree char *plain = xstrdup(text);
	char *comma = strchr(plain, ',');
	long double value;

	/* No percentage has thousands, so a comma between digits can only be a decimal one. */
	if (comma && isdigit((unsigned char)comma[1]))
		*comma = '.';
	text = plain;
	if (!take_decimal(&text, &value))
		return false;
	take_word(&text, "%");
	*percent = value <= 1e9L ? value : 1e9;
	return !*text;
}

static bool take_fields(const char **text, const char *format, struct tm *tm)
{
	struct tm parsed = *tm;
	const char *end = strptime(*text, format, &parsed);

	if (!end)
		return false;
	*tm = parsed;
	*text = end;
	return true;
}

static bool take_date(const char **text, struct tm *tm)
{
	if (take_word(text, "yesterday")) {
		tm->tm_mday--;
		return true;
	}
	if (take_word(text, "today"))
		return true;
	/* Without hyphens it is the stamp in the name of a history's file. */
	if (!take_fields(text, "%Y-%m-%d", tm) && !(strspn(*text, DIGITS) == strlen("20260131") &&
						    take_fields(text, "%Y%m%dT%H%M%S", tm)))
		return false;

	struct tm normal = *tm;

	/* strptime() accepts the 31st of any month. */
	timegm(&normal);
	take_word(text, "T");
	return normal.tm_mday == tm->tm_mday;
}

static bool scan_calendar(const char *text, time_t now, time_t *seconds)
{
	const char *start = text;
	struct tm tm;

	localtime_r(&now, &tm);
	tm.tm_hour = tm.tm_min = tm.tm_sec = 0;

	bool dated = take_date(&text, &tm);

	if (!dated && text != start)
		return false;
	if (!take_fields(&text, " %H:%M:%S", &tm) && !take_fields(&text, " %H:%M", &tm) && !dated)
		return false;
	if (*text == '.' || *text == ',')
		text += 1 + strspn(text + 1, DIGITS);
	tm.tm_gmtoff = 0;
	tm.tm_isdst = -1;

	bool zoned =
		take_word(&text, "UTC") || take_word(&text, "Z") || take_fields(&text, " %z", &tm);
	long offset = tm.tm_gmtoff;

	*seconds = zoned ? timegm(&tm) - offset : mktime(&tm);
	if (!dated && *seconds > now)
		*seconds -= NS_PER_DAY / NS_PER_S;
	return !*skip_spaces(text);
}

bool scan_timestamp(const char *text, uint64_t now_ns, uint64_t *ns)
{
	const char *rest = text;
	time_t seconds;
	uint64_t ago;

	if (take_word(&rest, "now")) {
		*ns = now_ns;
		return !*rest;
	}
	if (take_word(&rest, "@"))
		return scan_time(rest, ns) && *ns && *ns != UINT64_MAX;
	take_word(&rest, "-");
	if (take_time(&rest, 0, &ago)) {
		take_word(&rest, "ago");
		*ns = ago < now_ns ? now_ns - ago : 1;
		return !*rest;
	}
	if (!scan_calendar(text, now_ns / NS_PER_S, &seconds))
		return false;
	*ns = seconds > 0 ? rounded((long double)seconds * NS_PER_S) : 1;
	return true;
}

char *timestamp_text(uint64_t ns)
{
	time_t seconds = ns / NS_PER_S;
	char text[sizeof("2026-01-31T09:30:00Z")];
	struct tm tm;

	strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&seconds, &tm));
	return xstrdup(text);
}

#include "collect/pmu/pmu.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"

/* The first line of one of the PMU's files, which the caller frees; NULL if there is no file. */
static char *read_line(const struct pmu *pmu, const char *folder, const char *name)
{
	autofree char *path = xasprintf("%s/%s/%s/%s", pmu->root, pmu->name, folder, name);
	autofclose FILE *file = fopen(path, "re");
	char line[4096];

	if (!file)
		return NULL;
	return fgets(line, sizeof(line), file) ? xstrndup(line, strcspn(line, "\n")) : xstrdup("");
}

static bool parse_number(const char *text, uint64_t *value)
{
	char *end;

	*value = strtoull(text, &end, 0);
	return isdigit((unsigned char)*text) && !*end;
}

bool pmu_find(struct pmu *pmu, const char *root, const char *name)
{
	*pmu = (struct pmu){ .root = root, .name = name };

	autofree char *type = read_line(pmu, ".", "type");
	autofree char *cpus = read_line(pmu, ".", "cpus");
	uint64_t number;

	if (!type || !parse_number(type, &number))
		return false;
	pmu->type = number;
	pmu->some_cpus = cpus != NULL;
	return !cpus || (*cpus && cpulist_parse(&pmu->cpus, cpus));
}

size_t pmu_find_cores(struct pmu cores[MAX_CORE_PMUS], const char *root)
{
	static const char *const hybrids[MAX_CORE_PMUS] = { "cpu_core", "cpu_atom",
							    "cpu_lowpower" };
	size_t count = 0;

	if (pmu_find(&cores[0], root, "cpu"))
		return 1;
	for (size_t i = 0; i < ARRAY_SIZE(hybrids); i++)
		count += pmu_find(&cores[count], root, hybrids[i]);
	return count;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return !strcmp(name, "config2") ? &attr->config2 : NULL;
}

/* A format reads "config:0-7,32-35": the value's bits fill those places, lowest first. */
bool pmu_set_field(const struct pmu *pmu, const char *field, uint64_t value,
		   struct perf_event_attr *attr)
{
	autofree char *format = read_line(pmu, "format", field);
	char *ranges = format;
	__u64 *word = format ? config_word(attr, strsep(&ranges, ":")) : NULL;
	struct cpulist places;
	uint64_t bits = 0;

	if (!word || !ranges || !cpulist_parse(&places, ranges))
		return false;
	for (unsigned int place = 0; place < 64; place++) {
		if (cpulist_has(&places, place)) {
			bits |= (value & 1) << place;
			value >>= 1;
		}
	}
	if (value)
		return false;
	*word = (*word & ~places.words[0]) | bits;
	return true;
}

/* An event reads "event=0xcd,umask=0x1,ldlat=3"; a field with no value is set to 1. */
bool pmu_set_event(const struct pmu *pmu, const char *event, struct perf_event_attr *attr)
{
	autofree char *terms = read_line(pmu, "events", event);

	if (!terms)
		return false;
	attr->type = pmu->type;
	attr->config = attr->config1 = attr->config2 = 0;
	for (char *rest = terms; rest;) {
		char *text = strsep(&rest, ",");
		const char *field = strsep(&text, "=");
		uint64_t value = 1;

		if ((text && !parse_number(text, &value)) ||
		    !pmu_set_field(pmu, field, value, attr))
			return false;
	}
	return true;
}

unsigned long pmu_capability(const struct pmu *pmu, const char *name)
{
	autofree char *text = read_line(pmu, "caps", name);
	uint64_t value;

	return text && parse_number(text, &value) ? value : 0;
}

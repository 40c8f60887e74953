/* /proc/PID/maps, and the machine that is fed from it: each line is a mapping at the next moment.
 */
#include <string.h>

#include "symbols/machine/machine.h"
#include "symbols/proc/procmaps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct machine *machine = machine_create(&(struct machine_options){});
	autofree char *text = xstrndup((const char *)data, size);
	struct mapping mapping;
	uint64_t time = 0;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (!procmaps_parse(line, &mapping))
			continue;
		machine_mmap(machine, 1, ++time, &mapping);

		const struct mapping *found = machine_find(machine, 1, time, mapping.end - 1);

		if (!found || found->start != mapping.start)
			abort();
	}
	machine_expire(machine, time / 2);
	machine_destroy(machine);
	return 0;
}

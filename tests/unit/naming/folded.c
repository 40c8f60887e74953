/* For a linker that merges identical functions. probe.h explains the output. */
#include "probe.h"

struct reader {
	long id, reads;
};

struct writer {
	long id, writes;
};

OPAQUE void count_read(struct reader *reader)
{
	reader->reads++;
}

OPAQUE void count_write(struct writer *writer)
{
	writer->writes++;
}

#ifndef __cplusplus
OPAQUE void reset(struct reader *reader)
{
	reader->reads = 0;
}

void other_name(struct reader *reader) __attribute__((alias("reset")));

static void resets(void)
{
	other_name(trap_page());
}
#endif

static void reads(void)
{
	count_read((struct reader *)trap_page());
}

static void writes(void)
{
	count_write((struct writer *)trap_page());
}

int main(void)
{
	expect_access(reads, "-");
	expect_access(writes, "-");
#ifndef __cplusplus
	expect_access(resets, "(struct reader).reads");
#endif
	wait_to_be_examined();
	return 0;
}

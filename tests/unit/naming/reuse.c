/* Memory that code reaches under more than one name or type. probe.h explains the output. */
#include "probe.h"

struct link {
	struct link *next;
};

struct chunk {
	long size, forward;
};

volatile int one = 1;

OPAQUE void write_column(double *v, int i)
{
	v[i] = i;
}

OPAQUE double read_column(const double *u, int i)
{
	return u[i];
}

OPAQUE void give_back(struct link *block)
{
	block->next = block;
}

OPAQUE void write_byte(char *text)
{
	*text = 1;
}

OPAQUE void write_word(long *word)
{
	*word = 1;
}

#line 1 "library/malloc.c"
OPAQUE void release(struct chunk *chunk)
{
	chunk->forward = 0;
}
#line 45 "reuse.c"

#define CASE(name, call)       \
	static void name(void) \
	{                      \
		call;          \
	}

CASE(writes, write_column(trap_page(), one))
CASE(reads, one = read_column(trap_page(), one))
CASE(pools, give_back(trap_page()))
CASE(bytes, write_byte(trap_page()))
CASE(words, write_word((long *)trap_page() + 1))
CASE(frees, release(trap_page()))

int main(void)
{
	expect_access(writes, "v[]");
	expect_access(reads, "u[]");
	expect_access(pools, "(struct link).next");
	expect_access(bytes, "a byte");
	expect_access(words, "a word");
	expect_access(frees, "(struct chunk).forward");
	wait_to_be_examined();
	return 0;
}

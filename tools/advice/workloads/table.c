/* Both threads look things up in a table, beside which one of them counts. */
/* Fix: split-struct, Move `misses` away from `classes`, which is only read */
#include "workload.h"

struct lexer {
	long misses;
	volatile unsigned char classes[48];
};

struct lexer lexer LINE_START;

static void step(int id)
{
	static __thread unsigned int next;

	next = (next + 7 + lexer.classes[next]) % sizeof(lexer.classes);
	if (id)
		BUMP(lexer.misses);
}

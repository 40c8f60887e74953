/* Spins in main -> outer -> inner. It is built without frame pointers. */

#define APART __attribute__((noinline))

static volatile unsigned long spins;

static APART void inner(void)
{
	for (int i = 0; i < 100000; i++)
		spins++;
}

static APART void outer(void)
{
	inner();
	spins++;
}

int main(void)
{
	for (;;)
		outer();
}

/* A function with a label inside it, and then code that has only a label. */
#include <time.h>

void sized(int count);
void unsized(int count);

__asm__(".text\n"
	"before: nop\n"
	".type sized, @function\n"
	"sized: nop\n"
	"inside: dec %edi; jnz inside; ret\n"
	".size sized, . - sized\n"
	"unsized: dec %edi; jnz unsized; ret\n");

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 8) {
		sized(100000);
		unsized(100000);
	}
	return 0;
}

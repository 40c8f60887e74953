/* Runs enter(): once; or, with "forever", until it is killed; or once and then another program. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void enter(void);

int main(int argc, char **argv)
{
	int forever = argc > 1 && !strcmp(argv[1], "forever");

	if (forever) {
		puts("ready");
		fflush(stdout);
	}
	do
		enter();
	while (forever);
	return argc > 1 ? execv(argv[1], argv + 1) : 0;
}

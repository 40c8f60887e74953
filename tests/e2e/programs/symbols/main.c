/* Runs enter(): once; or, with "forever", until it is killed; or once and then another program. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void enter(void);

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "forever")) {
		puts("ready");
		fflush(stdout);
		for (;;)
			enter();
	}
	enter();
	return argc > 1 ? execv(argv[1], argv + 1) : 0;
}

/* Spends its time in main() and in the kernel. Without an argument, it first says that it runs. */
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 2) {
		puts(argv[0]);
		fflush(stdout);
	}
	for (;;) {
		for (volatile int i = 0; i < 200; i++)
			continue;
		getppid();
	}
}

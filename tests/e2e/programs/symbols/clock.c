/* Spends its time in the vDSO, in one of the functions that it exports. */
#include <time.h>

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 8)
		for (int i = 0; i < 100000; i++)
			time(NULL);
	return 0;
}

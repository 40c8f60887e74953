/* Loads, runs and unloads each library in turn. Fails unless they all land at one address. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	void (*first)(void) = NULL;

	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*enter)(void) = library ? dlsym(library, "enter") : NULL;

		if (!enter || (first && enter != first))
			return 1;
		first = enter;
		enter();
		dlclose(library);
	}
	return 0;
}

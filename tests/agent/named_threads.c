/* Linked with --wrap=pthread_create, this gives threads a name that differs from run to run. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

typeof(pthread_create) real_create __asm__("__real_pthread_create");
typeof(pthread_create) named_create __asm__("__wrap_pthread_create");

int named_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *),
		 void *argument)
{
	char name[16];

	snprintf(name, sizeof(name), "worker-%d", getpid());
	return real_create(thread, attributes, work, argument) ?: pthread_setname_np(*thread, name);
}

/* `rivals SECONDS`: two threads, on a CPU each, make system calls that share the kernel's data. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static int shared_file;

static void *work(void *cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET((intptr_t)cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	for (;;)
		lseek(shared_file, 0, SEEK_CUR);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	shared_file = open("/proc/self/exe", O_RDONLY);
	if (argc != 2 || shared_file < 0)
		return 2;
	pthread_create(&thread, NULL, work, (void *)0);
	pthread_create(&thread, NULL, work, (void *)1);
	sleep(atoi(argv[1]));
	return 0;
}

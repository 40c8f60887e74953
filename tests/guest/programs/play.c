/*
 * Plays a script of samples through the simulated PMU, one thread for each CPU.
 *
 *   play SCRIPT [CPU CPU]
 *
 * The two CPUs, if given, play the parts of the script's CPUs 0 and 1.
 *
 * Each line is hexadecimal: a CPU, a repeat count, then the words of a struct sim_sample up to its
 * last branch. The samples name the functions and the data below. The threads run freely, unless
 * the first line is "in order": then each line waits for those before it.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../module/script.h"

#define CPUS 2

struct pair {
	long left;
	int right;
} __attribute__((aligned(64)));

struct pair apart, together, alone, arena[64];

/* Each one's first instruction is the access. */
#define ACCESSOR __attribute__((noinline, used))

ACCESSOR static long read_left(const struct pair *pair)
{
	return pair->left;
}

ACCESSOR static int read_right(const struct pair *pair)
{
	return pair->right;
}

ACCESSOR static void write_left(struct pair *pair, long value)
{
	pair->left = value;
}

ACCESSOR static void write_right(struct pair *pair, int value)
{
	pair->right = value;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ACCESSORS(size, type)                                    \
	ACCESSOR static type load_##size(const type *at)         \
	{                                                        \
		return *at;                                      \
	}                                                        \
	ACCESSOR static void store_##size(type *at, type value)  \
	{                                                        \
		*at = value;                                     \
	}                                                        \
	ACCESSOR static void update_##size(type *at, type value) \
	{                                                        \
		*at += value;                                    \
	}

ACCESSORS(1, char)
ACCESSORS(2, short)
ACCESSORS(4, int)
ACCESSORS(8, long)
/* NOLINTEND(bugprone-macro-parentheses) */

static sem_t turns[CPUS];

struct player {
	pthread_t thread;
	unsigned int part, cpu;
	const char *script;
};

static void play_line(const struct player *player, int device, char *line)
{
	unsigned long cpu = strtoul(line, &line, 16);
	unsigned long repeats = strtoul(line, &line, 16);
	__u64 words[sizeof(struct sim_sample) / sizeof(__u64)];

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		words[i] = strtoull(line, &line, 16);
	while (cpu == player->part && repeats--)
		if (write(device, words, sizeof(words)) < 0)
			err(1, "/dev/simpmu");
}

static void *play(void *argument)
{
	const struct player *player = argument;
	int device = open("/dev/simpmu", O_WRONLY);
	FILE *script = fopen(player->script, "r");
	char line[8192];
	bool in_order = false;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(player->cpu, &cpus);
	if (device < 0 || !script || sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot play %s on CPU %u", player->script, player->cpu);
	for (unsigned long last = 0; fgets(line, sizeof(line), script);) {
		unsigned long part = strtoul(line, NULL, 16) % CPUS;

		in_order |= !strcmp(line, "in order\n");
		if (in_order && part != last)
			(part == player->part ? sem_wait : sem_post)(&turns[part]);
		last = part;
		play_line(player, device, line);
	}
	fclose(script);
	close(device);
	return NULL;
}

int main(int argc, char **argv)
{
	struct player players[CPUS];

	if (argc != 2 && argc != 2 + CPUS)
		errx(2, "usage: play SCRIPT [CPU CPU]");
	/* A page has a physical address only once it has been written. */
	apart.left = together.left = alone.left = 1;
	for (unsigned int cpu = 0; cpu < CPUS; cpu++)
		sem_init(&turns[cpu], 0, 0);
	for (unsigned int cpu = 0; cpu < CPUS; cpu++) {
		players[cpu] = (struct player){
			.part = cpu,
			.cpu = argc > 2 ? strtoul(argv[2 + cpu], NULL, 10) : cpu,
			.script = argv[1],
		};
		if (pthread_create(&players[cpu].thread, NULL, play, &players[cpu]))
			errx(1, "cannot start a thread");
	}
	for (unsigned int cpu = 0; cpu < CPUS; cpu++)
		pthread_join(players[cpu].thread, NULL);
	return 0;
}

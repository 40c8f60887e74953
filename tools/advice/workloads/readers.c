/* Both threads take one read-write lock, to read. */
/* Fix: read-write-lock */
#include "workload.h"

pthread_rwlock_t guard LINE_START = PTHREAD_RWLOCK_INITIALIZER;

static void step(int id)
{
	(void)id;
	pthread_rwlock_rdlock(&guard);
	pthread_rwlock_unlock(&guard);
}

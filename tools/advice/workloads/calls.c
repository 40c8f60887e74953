/* Both threads make a system call on one file, whose reference count is the kernel's. */
/* Fix: kernel, the system call `fcntl` */
#include <fcntl.h>

#include "workload.h"

static void step(int id)
{
	(void)id;
	fcntl(STDIN_FILENO, F_GETFD);
}

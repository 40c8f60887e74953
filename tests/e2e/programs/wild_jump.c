/* Jumps to a kernel address over and over, so that some interrupts find it there in user mode. */
#include <setjmp.h>
#include <signal.h>
#include <time.h>

static sigjmp_buf back;

static void recover(int signal)
{
	siglongjmp(back, signal);
}

int main(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = recover, .sa_flags = SA_NODEFER },
		  NULL);
	sigsetjmp(back, 0);
	if (clock() < CLOCKS_PER_SEC)
		((void (*)(void))0xffffff0012345678)();
	return 0;
}

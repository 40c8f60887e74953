/* The product's search for a mapping, in a form that Linux 5.10 accepts. */
#include "../../bpf/sampler.h"

/* libbpf passes hidden functions off as static, and those could always take pointers. */
#pragma GCC visibility push(hidden)
#include "../../bpf/vma.bpf.c" /* NOLINT(bugprone-suspicious-include) */
#pragma GCC visibility pop

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct settings settings = {};

__u64 address;
__u64 start, end, object, offset;
bool ordinary;

SEC("raw_tp")
int search(void *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct sample sample = { .mm = (__u64)BPF_CORE_READ(task, mm) };
	struct vma vma = {};
	int found = find_vma(&sample, address, &vma);

	start = vma.start;
	end = vma.end;
	object = vma.object;
	offset = vma.offset;
	ordinary = vma.ordinary;
	return found;
}

/* Reads kernel code for the decoder: many kernels have no /proc/kcore. */
#include "sampler.h"

__u8 kernel_text[KERNEL_READ_SIZE] OWN_LINES;

SEC("raw_tp")
int read_kernel_text(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 size = ctx->args[1];

	return size > sizeof(kernel_text) ||
	       bpf_probe_read_kernel(kernel_text, size, (void *)ctx->args[0]);
}

/* Gives "function+0x1c/0x80 [module]" at once, where /proc/kallsyms takes a tenth of a second. */
SEC("raw_tp")
int describe_kernel_ip(struct bpf_raw_tracepoint_args *ctx)
{
	static const char format[] = "%pS";
	__u64 ip = ctx->args[0];

	return bpf_snprintf((char *)kernel_text, sizeof(kernel_text), format, &ip, sizeof(ip)) < 0;
}

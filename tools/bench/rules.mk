include tools/bench/bpf_time.mk

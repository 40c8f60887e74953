# The time that the hardware engines spend in BPF for each sample.

.PHONY: bench-bpf

$(BUILD)/gen/bpf_time.skel.h: $(BUILD)/tools/bench/bpf_time.bpf.o \
			      $(filter-out %/timer.bpf.o,$(BPF_OBJECTS))
	$(call say,SKELETON,$@)
	$(Q)$(BPFTOOL) gen object $(BUILD)/bpf/bpf_time.o $^
	@printf '#include "%s"\n' $(notdir $(wildcard include/*.h)) > $@
	$(Q)$(BPFTOOL) gen skeleton $(BUILD)/bpf/bpf_time.o name bpf_time >> $@

$(BUILD)/bpf_time: tools/bench/bpf_time.c $(BUILD)/gen/bpf_time.skel.h
	$(call say,CC,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $< -lbpf -o $@

lint: $(BUILD)/gen/bpf_time.skel.h

bench-bpf: $(BUILD)/bpf_time ## time the BPF code of the hardware engines (root)
	@$<

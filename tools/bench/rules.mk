include tools/bench/bpf_time.mk

.PHONY: bench bench-programs

$(BUILD)/spin: $(BUILD)/obj/tools/bench/spin.o
	$(Q)$(CC) $^ -pthread -o $@

$(BUILD)/pingpong: $(BUILD)/obj/tests/e2e/programs/pingpong.o
	$(Q)$(CC) $^ -o $@

$(BUILD)/phases: $(BUILD)/obj/tests/e2e/programs/phases.o
	$(Q)$(CC) $^ -pthread -o $@

$(BUILD)/rbd_options: $(BUILD)/obj/tools/bench/rbd_options.o
	$(Q)$(CC) $^ -pthread -o $@

$(BUILD)/map_sizes: $(BUILD)/obj/tools/bench/map_sizes.o $(BUILD)/libbpfc2c.a
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

bench-programs: $(addprefix $(BUILD)/,bpfc2c spin pingpong phases rbd_options map_sizes bpf_time demo/demo)

bench: ## measure speed and memory beside perf 6.12 (root)
	@tools/install-packages tools/packages/build.txt tools/packages/bench-*.txt \
		tools/packages/accuracy-real.txt
	@$(SUBMAKE) -s bench-programs >/dev/null
	@printf '| Work | Result | Target | Met |\n|---|---|---|---|\n'
	@tools/bench/live.py $(BUILD)
	@PYTHONPATH=tools $(PYTHON) -B -m accuracy.throughput $(BUILD)
	@tools/bench/naming.py $(BUILD)
	@$(BUILD)/bpf_time
	@$(BUILD)/map_sizes
	@tools/bench/files.py --build $(BUILD)

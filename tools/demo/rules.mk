DEMO_PROGRAMS := $(BUILD)/demo/demo $(BUILD)/demo/demo-fixed

.PHONY: demo

$(BUILD)/demo/demo-fixed: DEMO_FLAGS := -DFIXED

$(DEMO_PROGRAMS): tools/demo/demo.c
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -O2 -g -pthread $(WARNINGS) $(DEMO_FLAGS) $< -o $@

demo: ## install what the build needs, build, and show a report on an example (root)
	@[ "$$(id -u)" = 0 ] || { echo "Sampling needs root: run 'sudo make demo'." >&2; exit 1; }
	@tools/install-packages tools/packages/build.txt
	@$(SUBMAKE) all $(DEMO_PROGRAMS)
	@tools/demo/run $(BUILD)

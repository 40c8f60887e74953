# The HTML report, in headless Chromium. `scenes` writes the saved profiles that the tests show.

TEST_FILES += $(BUILD)/html/scenes
PARALLEL_SUITES += test-html

.PHONY: test-html bench-page

$(BUILD)/obj/tests/html/scenes.o $(BUILD)/obj/tests/unit/builder.o: ALL_CPPFLAGS += -Itests

$(BUILD)/html/scenes: $(BUILD)/obj/tests/html/scenes.o $(BUILD)/obj/tests/unit/builder.o \
		$(BUILD)/libbpfc2c.a
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

test-html: $(BUILD)/bpfc2c $(BUILD)/html/scenes ## drive the HTML report in headless Chromium
	@BPFC2C_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -m pytest -q tests/html $(PYTEST_ARGS)

bench-page: $(BUILD)/bpfc2c $(BUILD)/html/scenes ## time a report of 10,000 lines, and its page
	@tools/bench/page $(BUILD)

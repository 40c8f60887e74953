# Each test_*.c is one cmocka program, under ASan and UBSan. Other files here are shared by them.

UNIT_PROGRAMS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
TEST_FILES += unit-programs
BACKGROUND_SUITES += test-unit

.PHONY: unit-programs test-unit

$(BUILD)/asan/obj/tests/%.o: ALL_CPPFLAGS += -Itests
$(BUILD)/asan/obj/tests/%.o: WARNINGS += -Wno-unused-parameter

$(BUILD)/unit/support.a: $(UNIT_SUPPORT:%.c=$(BUILD)/asan/obj/%.o)
	@mkdir -p $(@D) && rm -f $@
	$(Q)$(AR) qcsT $@ $^

$(BUILD)/unit/%: $(BUILD)/asan/obj/tests/unit/%.o $(BUILD)/unit/support.a $(BUILD)/asan/libbpfc2c.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(SANITIZE) $(LDFLAGS) $^ $(LDLIBS) -lcmocka -o $@

unit-programs: $(UNIT_PROGRAMS) $(BUILD)/asan/bpfc2c

test-unit: $(UNIT_PROGRAMS) ## run the unit and property tests
	@status=0; for program in $^; do \
		$$program > $$program.log 2>&1 || { status=1; cat $$program.log; }; \
		grep -E '^\[ +(PASSED|SKIPPED) +\]' $$program.log | sed "s|$$| ($${program##*/})|"; \
	done; exit $$status

$(BUILD)/unit/test_arm64: | $(BUILD)/unit/test_arm64.o

$(BUILD)/unit/test_arm64.o: tests/unit/arm64_code.s
	@mkdir -p $(@D)
	$(Q)$(CLANG) --target=aarch64-linux-gnu -c $< -o $@

# Each fuzz_NAME.c is one libFuzzer target, under ASan and UBSan. Other files here are shared by
# them. A test gives a target a seed by writing a file to $FUZZ_SEEDS/NAME/ when that is set.

FUZZ_SECONDS ?= 600
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c))
FUZZ_CORPUS := $(abspath $(BUILD)/fuzz/corpus)
FUZZ_LIMITS := -max_len=16384 -timeout=10 -rss_limit_mb=2048

.PHONY: fuzz $(FUZZ_NAMES:%=fuzz-%)

$(BUILD)/fuzz/obj/tests/%.o: ALL_CPPFLAGS += -Itests
# clang, unlike gcc, wants every member of a nested initializer.
$(BUILD)/fuzz/obj/%.o: WARNINGS += -Wno-missing-field-initializers

$(BUILD)/fuzz/fuzz_%: $(BUILD)/fuzz/obj/tests/fuzz/fuzz_%.o \
		$(FUZZ_SUPPORT:%.c=$(BUILD)/fuzz/obj/%.o) $(BUILD)/fuzz/libbpfc2c.a
	$(call say,LINK,$@)
	$(Q)$(CLANG) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/fuzz/seeded: tests/e2e/test_perfdata.py tests/unit/test_profile_file.c \
		| $(BUILD)/asan/bpfc2c $(BUILD)/unit/test_profile_file
	@mkdir -p $(FUZZ_NAMES:%=$(FUZZ_CORPUS)/%)
	$(Q)FUZZ_SEEDS=$(FUZZ_CORPUS) $(BUILD)/unit/test_profile_file
	$(Q)FUZZ_SEEDS=$(FUZZ_CORPUS) BPFC2C_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q $<
	@touch $@

fuzz: $(FUZZ_NAMES:%=fuzz-%) ## fuzz each parser for FUZZ_SECONDS; fuzz-NAME takes one

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(BUILD)/fuzz/fuzz_% $(BUILD)/fuzz/seeded
	@mkdir -p $(FUZZ_CORPUS)/$*
	$< $(FUZZ_LIMITS) -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$<- $(FUZZ_CORPUS)/$*

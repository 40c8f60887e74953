# Seeds for the fuzz targets of this folder's parsers.
$(BUILD)/fuzz/symbols-seeded: $(BUILD)/unit/test_symbols_parsers
	@mkdir -p $(FUZZ_CORPUS)/maps $(FUZZ_CORPUS)/names
	$(Q)FUZZ_SEEDS=$(FUZZ_CORPUS) $<
	@touch $@

fuzz-maps fuzz-names: $(BUILD)/fuzz/symbols-seeded

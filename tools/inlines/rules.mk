.PHONY: check-inlines

$(BUILD)/chains: $(BUILD)/obj/tools/inlines/chains.o $(BUILD)/libbpfc2c.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

check-inlines: $(BUILD)/chains ## compare inline chains with llvm-symbolizer's, on FILES or on large programs
	@$(PYTHON) tools/inlines/compare.py $(BUILD) $(FILES)

.PHONY: soak

# soak.py finds this build-id, and replaces it to make new builds.
$(BUILD)/soak/load: tools/soak/load.c
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) -O2 -g -pthread $(WARNINGS) \
		-Wl,--build-id=0x50a450a450a450a450a450a450a450a450a450a4 $< -o $@

soak: $(BUILD)/bpfc2c $(BUILD)/spin $(BUILD)/soak/load ## run an agent for 30 minutes; SOAK=--help lists options (root)
	@PYTHONPATH=tools $(PYTHON) -B -m soak.soak --bpfc2c $(BUILD)/bpfc2c \
		--load $(BUILD)/soak/load --spin $(BUILD)/spin $(SOAK)

TEST_FILES += $(BUILD)/describe_arm64

test-e2e test-e2e-busy: $(BUILD)/describe_arm64

$(BUILD)/describe_arm64: $(BUILD)/obj/tools/decoder/describe_arm64.o $(BUILD)/libbpfc2c.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

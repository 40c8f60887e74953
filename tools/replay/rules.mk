REPLAY_SOURCES := $(wildcard tools/replay/*.c)

$(BUILD)/replay: $(REPLAY_SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/libbpfc2c.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

REPLAY_SOURCES := $(wildcard tools/replay/*.c)

$(BUILD)/replay: $(REPLAY_SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/libbpfc2c.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

# For tests/unit/simulator.c.
$(BUILD)/unit/support.a: $(BUILD)/asan/obj/tools/replay/replay.o

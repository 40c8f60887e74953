# The pprof messages, as C.

GENERATED += $(BUILD)/gen/pprof.pb-c.h
GENERATED_SOURCES += $(BUILD)/gen/pprof.pb-c.c

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: user/report/pprof/%.proto | $(BUILD)/gen/ready
	$(call say,PROTOC,$@)
	$(Q)$(PROTOC) --proto_path=$(<D) --c_out=$(@D) $<

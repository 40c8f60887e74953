# Debian packages no Linux 5.15, the oldest that bpfc2c is written for. These tests show what they can
# with Debian 11's 5.10, which is too old to sample on.

OLDEST := $(BUILD)/oldest
TEST_FILES += $(BUILD)/guest/5.10/vmlinux $(BUILD)/guest/initramfs-oldest
PARALLEL_SUITES += test-oldest

.PHONY: test-oldest

$(BUILD)/guest/5.10/vmlinux:
	$(call say,FETCH,$@)
	$(Q)tests/guest/fetch-kernel linux-image-cloud-amd64 $(@D) bullseye

$(BUILD)/gen/find_mappings.skel.h: $(BUILD)/tests/oldest/find_mappings.bpf.o
	$(call say,SKELETON,$@)
	@printf '#include "maps.h"\n' > $@
	$(Q)$(BPFTOOL) gen skeleton $< name find_mappings >> $@

$(BUILD)/obj/tests/oldest/find_mappings.o lint: $(BUILD)/gen/find_mappings.skel.h

$(OLDEST)/%: $(BUILD)/obj/tests/oldest/%.o $(BUILD)/libbpfc2c.a
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LDFLAGS) -s $^ $(LDLIBS) -o $@

$(BUILD)/guest/initramfs-oldest: $(BUILD)/bpfc2c $(OLDEST)/find_mappings $(OLDEST)/verify_functions \
				 tests/guest/init tests/guest/make-initramfs
	$(call say,CPIO,$@)
	$(Q)tests/guest/make-initramfs $@ $(filter-out tests/%,$^)

test-oldest: $(BUILD)/guest/5.10/vmlinux $(BUILD)/guest/initramfs-oldest ## check for anything that Linux 5.15 lacks
	@BPFC2C_BUILD=$(abspath $(BUILD)) BPFTOOL=$(BPFTOOL) PYTHONPATH=tests/guest:tools/bench \
		$(PYTHON) -m pytest -q tests/oldest $(PYTEST_ARGS)

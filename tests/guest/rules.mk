# Tests that need a kernel of their own: Debian's, under QEMU, with a simulated PMU. Each C file in
# programs/ is built into the guest's /usr/bin, beside GUEST_TOOLS.

GUEST := $(BUILD)/guest
GUEST_KERNELS := 6.1 6.12
GUEST_HEADERS_6.1 := linux-headers-cloud-amd64
GUEST_HEADERS_6.12 := linux-headers-6.12-cloud-amd64
GUEST_TOOLS := /usr/bin/perf /usr/bin/setpriv
GUEST_PROGRAMS := $(patsubst tests/guest/%.c,$(GUEST)/%,$(wildcard tests/guest/programs/*.c))
TEST_SUITES += test-guest

.PHONY: test-guest $(GUEST_KERNELS:%=test-guest-%)

$(GUEST)/%/vmlinux:
	$(call say,FETCH,$@)
	$(Q)tests/guest/fetch-kernel $(GUEST_HEADERS_$*) $(@D)

# Kbuild writes beside the sources, and must not see this make's flags.
$(GUEST)/%/module/simpmu.ko $(GUEST)/%/module/fakedev.ko: $(GUEST)/%/vmlinux $(wildcard tests/guest/module/*)
	$(call say,MODULE,$@)
	@mkdir -p $(@D) && cp -p tests/guest/module/* $(@D)
	$(Q)env -i PATH="$$PATH" make -s -C $(GUEST)/$*/headers M=$(abspath $(@D)) \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules

# Scripts name addresses in these programs, so they are not position-independent.
$(GUEST)/programs/%: tests/guest/programs/%.c $(wildcard tests/guest/module/*.h)
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread -no-pie -fcf-protection=none \
		$< -o $@

$(GUEST)/initramfs: $(BUILD)/bpfc2c $(GUEST_PROGRAMS) $(GUEST_TOOLS) \
		    $(GUEST_KERNELS:%=$(GUEST)/%/module/simpmu.ko) \
		    $(GUEST_KERNELS:%=$(GUEST)/%/module/fakedev.ko) \
		    tests/guest/init tests/guest/make-initramfs
	$(call say,CPIO,$@)
	$(Q)tests/guest/make-initramfs $@ $(filter-out tests/%,$^)

$(GUEST)/initramfs-systemd: $(GUEST)/initramfs $(BUILD)/demo/demo tests/guest/add-systemd \
			    tools/package/bpfc2c.service.in
	$(call say,CPIO,$@)
	@rm -rf $@.root
	@$(MAKE) -s install PREFIX=/usr DESTDIR=$(abspath $@.root)
	@install $(BUILD)/demo/demo $@.root/usr/bin
	$(Q)tests/guest/add-systemd $@ $< $@.root

test-guest-6.1: $(GUEST)/initramfs-systemd

# Before 8.1, QEMU can run a stale translation of code that the kernel is patching, and the guest
# dies on the breakpoint that stood there. That failure alone is tried again.
$(GUEST_KERNELS:%=test-guest-%): test-guest-%: $(GUEST)/initramfs
	@BPFC2C_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q tests/guest --kernel $* \
		-r fEsR --reruns 3 --only-rerun 'Oops: int3' $(PYTEST_ARGS)

test-guest: ## run the tests in QEMU, on Debian's 6.1 and 6.12 kernels
	@$(SUBMAKE) -k --output-sync $(GUEST_KERNELS:%=test-guest-%)

# Tests that need a kernel of their own: Debian's, under QEMU, with a simulated PMU. Each C file in
# programs/ is built into the guest's /usr/bin, beside GUEST_TOOLS.

GUEST := $(BUILD)/guest
GUEST_KERNELS := 6.1 6.12
GUEST_HEADERS_6.1 := linux-headers-cloud-amd64
GUEST_HEADERS_6.12 := linux-headers-6.12-cloud-amd64
GUEST_MODULES := simpmu.ko fakedev.ko retranslate.ko
GUEST_TOOLS := /usr/bin/perf /usr/bin/setpriv /usr/bin/unshare
GUEST_PROGRAMS := $(patsubst tests/guest/%.c,$(GUEST)/%,$(wildcard tests/guest/programs/*.c))
TEST_FILES += $(GUEST)/initramfs
# They take longest, so they start first.
PARALLEL_SUITES := $(GUEST_KERNELS:%=test-guest-%) $(PARALLEL_SUITES)

.PHONY: test-guest test-guest-all $(GUEST_KERNELS:%=test-guest-%)

$(GUEST)/%/vmlinux:
	$(call say,FETCH,$@)
	$(Q)tests/guest/fetch-kernel $(GUEST_HEADERS_$*) $(@D)

# Kbuild writes beside the sources, and must not see this make's flags.
$(addprefix $(GUEST)/%/module/,$(GUEST_MODULES)): $(GUEST)/%/vmlinux $(wildcard tests/guest/module/*)
	$(call say,MODULE,$@)
	@mkdir -p $(@D) && cp -p tests/guest/module/* $(@D)
	$(Q)env -i PATH="$$PATH" make -s -C $(GUEST)/$*/headers M=$(abspath $(@D)) \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	@touch $(@D)/*.ko

# Scripts name addresses in these programs, so they are not position-independent.
$(GUEST)/programs/%: tests/guest/programs/%.c $(wildcard tests/guest/*/*.h)
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread -no-pie -fcf-protection=none \
		$< -o $@

$(GUEST)/initramfs: $(BUILD)/bpfc2c $(GUEST_PROGRAMS) $(GUEST_TOOLS) \
		    $(foreach kernel,$(GUEST_KERNELS),$(GUEST_MODULES:%=$(GUEST)/$(kernel)/module/%)) \
		    tests/guest/init $(wildcard tests/guest/bin/*) tests/guest/make-initramfs
	$(call say,CPIO,$@)
	$(Q)tests/guest/make-initramfs $@ $(filter-out tests/%,$^)

$(GUEST)/initramfs-systemd: $(GUEST)/initramfs tests/guest/add-systemd tools/package/bpfc2c.service.in
	$(call say,CPIO,$@)
	@rm -rf $@.root
	@$(MAKE) -s install PREFIX=/usr DESTDIR=$(abspath $@.root)
	$(Q)tests/guest/add-systemd $@ $< $@.root

# As a prerequisite, systemd's image would send this suite to the back of make's queue.
$(GUEST_KERNELS:%=test-guest-%): test-guest-%: $(GUEST)/initramfs $(BUILD)/replay
	@[ $* != 6.1 ] || $(MAKE) -s $(GUEST)/initramfs-systemd
	@BPFC2C_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q tests/guest --kernel $* \
		$(GUEST_ARGS) $(PYTEST_ARGS)

test test-guest: export GUEST_ARGS := --quick

test-guest: ## run the tests in QEMU, on Debian's 6.1 and 6.12 kernels; some need only one
	@$(SUBMAKE) test-guest-all

test-guest-all: ## run all of them on both kernels
	@$(SUBMAKE) -k --output-sync $(GUEST_KERNELS:%=test-guest-%)

# Live sampling on arm64, under QEMU. The short form has one boot, and a bpfc2c that is not
# optimized, since that compiles much faster.

ARM64_GUEST = $(BUILD)/arm64/guest
ARM64_KERNEL_6.1 := linux-image-cloud-arm64
ARM64_KERNEL_6.12-16k := linux-image-6.12-arm64-16k
ARM64_IMAGES = $(ARM64_GUEST)/6.1/Image $(ARM64_GUEST)/6.12-16k/Image
# For the workloads. Debian's aarch64-linux-gnu-gcc serves too.
ARM64_WORKLOAD_CC ?= $(ARM64_CC) -fuse-ld=lld
ARM64_FLAGS_outline := -moutline-atomics
ARM64_FLAGS_lse := -march=armv8.1-a
ARM64_FLAGS_exclusive := -mno-outline-atomics
ARM64_FLAGS_tables := -mbranch-protection=standard -fomit-frame-pointer
ARM64_FLAGS_frames := -mbranch-protection=standard -fno-asynchronous-unwind-tables -fno-unwind-tables
ARM64_CASES := $(wildcard ../shared/cases/sharing.c)
ARM64_WORKLOADS := $(addprefix $(ARM64_GUEST)/,pointers-tables pointers-frames \
	$(foreach atomics,outline lse exclusive,demo-$(atomics) $(if $(ARM64_CASES),sharing-$(atomics))))
ARM64_PYTEST = BPFC2C_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/guest $(PYTHON) -m pytest -q \
	$(PYTEST_ARGS)

TEST_FILES += $(ARM64_GUEST)/short.cpio $(ARM64_GUEST)/6.1/Image
PARALLEL_SUITES += test-guest-arm64-short

.PHONY: test-guest-arm64 test-guest-arm64-short arm64-unoptimized

$(ARM64_GUEST)/%/Image: | $(BUILD)/arm64/sysroot.ready
	$(call say,FETCH,$@)
	$(Q)tests/arm64/unpack $(ARM64) $(ARM64_KERNEL_$*) './boot/vmlinuz-*' $@

$(ARM64_GUEST)/busybox: | $(BUILD)/arm64/sysroot.ready
	$(call say,FETCH,$@)
	$(Q)tests/arm64/unpack $(ARM64) busybox-static ./bin/busybox $@

# Two of its cases are in x86-64 assembly. Their lines stay, so that the others keep their numbers.
$(ARM64_GUEST)/sharing.c: $(ARM64_CASES)
	@mkdir -p $(@D)
	$(Q)sed 's/__asm__ volatile(/NOTHING(/' $< > $@

define arm64_workload
$(ARM64_GUEST)/$(basename $(notdir $(1)))-%: $(1) | $(BUILD)/arm64/sysroot.ready
	$$(call say,CC,$$@)
	@mkdir -p $$(@D)
	$(Q)$$(ARM64_WORKLOAD_CC) -w -O2 -g -pthread -D_GNU_SOURCE '-DNOTHING(...)=' \
		$$(ARM64_FLAGS_$$*) $$< -o $$@
endef

$(foreach source,tools/demo/demo.c tests/arm64/pointers.c $(ARM64_GUEST)/sharing.c,\
	$(eval $(call arm64_workload,$(source))))

arm64-unoptimized: $(BUILD)/arm64/sysroot.ready
	+@$(ARM64_MAKE) BUILD=$(ARM64_GUEST) CFLAGS=-O0 $(ARM64_GUEST)/bpfc2c

$(ARM64_GUEST)/short.cpio: ARM64_TESTED = $(ARM64_GUEST)/bpfc2c
$(ARM64_GUEST)/short.cpio: arm64-unoptimized
$(ARM64_GUEST)/full.cpio: ARM64_TESTED = $(ARM64)/bpfc2c
$(ARM64_GUEST)/full.cpio: arm64
$(ARM64_GUEST)/short.cpio $(ARM64_GUEST)/full.cpio: $(ARM64_GUEST)/busybox $(ARM64_WORKLOADS)
	$(call say,CPIO,$@)
	$(Q)SYSROOT=$(ARM64_SYSROOT) BUSYBOX=$(ARM64_GUEST)/busybox \
		tests/guest/make-initramfs $@ $(ARM64_TESTED) $(ARM64_WORKLOADS)

test-guest-arm64-short: $(BUILD)/bpfc2c $(ARM64_GUEST)/short.cpio $(ARM64_GUEST)/6.1/Image
	@$(ARM64_PYTEST) tests/arm64/test_short.py

test-guest-arm64: $(BUILD)/bpfc2c $(ARM64_GUEST)/full.cpio $(ARM64_IMAGES) ## sample on arm64, in QEMU
	@$(ARM64_PYTEST) tests/arm64/test_full.py

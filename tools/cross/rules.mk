# A build for arm64 on a Debian machine of another architecture, by clang and lld. The libraries
# are Debian 12's. $(ARM64_MAKE) makes any target of this Makefile in that way, under $(ARM64).

ARM64 := $(BUILD)/arm64
ARM64_SYSROOT := $(abspath $(ARM64))/sysroot
ARM64_CC = $(CLANG) --target=aarch64-linux-gnu --sysroot=$(ARM64_SYSROOT)
ARM64_PACKAGES = $(filter %-dev,$(file <tools/packages/build.txt)) libgcc-12-dev
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR=$(ARM64_SYSROOT) PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$(ARM64_SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
	$(SUBMAKE) BUILD=$(ARM64) CC='$(ARM64_CC)' LDFLAGS=-fuse-ld=lld

.PHONY: arm64

$(ARM64)/sysroot.ready: tools/packages/build.txt tools/cross/make-sysroot
	$(call say,FETCH,$(ARM64)/sysroot)
	$(Q)tools/cross/make-sysroot $(ARM64) $(ARM64_PACKAGES)
	@touch $@

arm64: $(ARM64)/sysroot.ready ## cross-build build/arm64/bpfc2c
	+@$(ARM64_MAKE) $(ARM64)/bpfc2c

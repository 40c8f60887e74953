# `make` builds build/bpfc2c and installs nothing. `make help` lists the other targets.

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CLANG ?= clang
PKG_CONFIG ?= pkg-config
PROTOC ?= protoc-c
# Some distributions keep bpftool in a folder that only root's PATH has.
BPFTOOL ?= $(shell PATH="$$PATH:/usr/local/sbin:/usr/sbin:/sbin"; command -v bpftool || echo bpftool)
# Only the tests use Python. They need the distribution's modules, which a private one lacks.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
CFLAGS ?= -O2 -g
# A newer compiler's new warning must not stop a user's build. `make check` sets this.
WERROR ?=

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-8s %s\n' $(1) $(2))
SUBMAKE = $(MAKE) --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))

LIBRARIES := libbpf libdw libelf jansson libzstd zlib liblzma libprotobuf-c libmicrohttpd ncursesw \
	libseccomp libmd capstone
# tools/check-build-packages reports what is missing, so these keep quiet.
LIBRARY_CPPFLAGS := $(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null)
TRIPLET := $(shell $(CC) -dumpmachine 2>/dev/null)
MACHINE := $(firstword $(subst -, ,$(TRIPLET)))

WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror) -Wshadow -Wmissing-prototypes
ALL_CPPFLAGS = -D_GNU_SOURCE -DBPFC2C_VERSION='"$(VERSION)"' -Iuser -Iinclude \
	-isystem $(BUILD)/gen $(LIBRARY_CPPFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(ALL_CPPFLAGS) $(CFLAGS)
LDLIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lZydis -liberty -lm -pthread

# BPF code takes the kernel's and libbpf's headers from wherever the C compiler finds them.
HEADER_FOLDERS = $(shell LC_ALL=C $(CC) $(LIBRARY_CPPFLAGS) $(CPPFLAGS) -E -v -x c /dev/null 2>&1 | \
	sed -n '/<...> search starts/,/^End of search/s/^ //p')
BPF_CFLAGS = -std=gnu11 -O2 -g -target bpf -mcpu=v3 -Wall -Wextra $(if $(WERROR),-Werror) \
	-Wno-unused-parameter -Iinclude -Ivmlinux -nostdlibinc $(HEADER_FOLDERS:%=-idirafter %) \
	-DARCH_HEADER=\"arch/$(MACHINE).h\"
# Newer clang warns inside libbpf's BPF_CORE_READ() wherever it reads through a pointer to const.
BPF_CFLAGS += -Wno-unknown-warning-option -Wno-default-const-init-var-unsafe

SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES := $(sort $(wildcard user/*/*.c user/*/*/*.c))
LIBRARY_SOURCES := $(filter-out user/cli/main.c,$(SOURCES))
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard bpf/*.bpf.c)))

# A folder's rules.mk may add targets, headers to GENERATED, sources under $(BUILD)/gen to
# GENERATED_SOURCES, and what the tests need to TEST_FILES. A suite goes in PARALLEL_SUITES if it
# passes on a busy machine, in BACKGROUND_SUITES if it also waits for nothing, and otherwise in
# TEST_SUITES.
GENERATED := $(if $(BPF_OBJECTS),$(BUILD)/gen/sampler.skel.h)
GENERATED_SOURCES :=
TEST_FILES :=
PARALLEL_SUITES :=
BACKGROUND_SUITES :=
TEST_SUITES :=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all install test check lint clean help

# These goals clean, or start a make of their own, so no other goal may build beside them.
SOLO_GOALS := clean demo test check test-guest bench check-package
ifneq ($(and $(word 2,$(MAKECMDGOALS)),$(filter $(SOLO_GOALS),$(MAKECMDGOALS))),)
.NOTPARALLEL:
endif

include $(sort $(wildcard user/*/rules.mk user/*/*/rules.mk tests/*/rules.mk tools/*/rules.mk))

all: $(BUILD)/bpfc2c ## build build/bpfc2c

# $(call flavour,FOLDER,COMPILER,FLAGS): build objects, libbpfc2c.a and bpfc2c under FOLDER.
define flavour
$(1)/obj/%.o: %.c | $(BUILD)/gen/ready $$(GENERATED)
	$$(call say,CC,$$@)
	@mkdir -p $$(@D)
	$(Q)$(2) $$(ALL_CFLAGS) $(3) -MD -MP -c $$< -o $$@

$(1)/libbpfc2c.a: $$(patsubst %.c,$(1)/obj/%.o,$$(LIBRARY_SOURCES) $$(GENERATED_SOURCES))
	@rm -f $$@
	$(Q)$$(AR) qcsT $$@ $$^

$(1)/bpfc2c: $(1)/obj/user/cli/main.o $(1)/libbpfc2c.a
	$$(call say,LINK,$$@)
	$(Q)$(2) $(3) $$(LDFLAGS) $$^ $$(LDLIBS) -o $$@
endef

$(eval $(call flavour,$(BUILD),$(CC),))
$(eval $(call flavour,$(BUILD)/asan,$(CC),$$(SANITIZE)))
$(eval $(call flavour,$(BUILD)/fuzz,$(CLANG),$$(SANITIZE) -fsanitize=fuzzer-no-link))

$(BUILD)/gen/ready: tools/check-build-packages
	@$(foreach name,CC CLANG BPFTOOL PROTOC PKG_CONFIG CPPFLAGS LDFLAGS,$(name)='$($(name))') $<
	@mkdir -p $(@D) && touch $@

$(BUILD)/%.bpf.o: %.bpf.c | $(BUILD)/gen/ready
	$(call say,BPF,$@)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -c $< -o $@

# The skeleton names the shared types, but does not include them.
$(BUILD)/gen/sampler.skel.h: $(BPF_OBJECTS)
	$(call say,SKELETON,$@)
	$(Q)$(BPFTOOL) gen object $(BUILD)/bpf/sampler.o $^
	@printf '#include "%s"\n' $(notdir $(wildcard include/*.h)) > $@
	$(Q)$(BPFTOOL) gen skeleton $(BUILD)/bpf/sampler.o name sampler >> $@

install: all ## install under $(DESTDIR)$(PREFIX)
	install -D -m 755 $(BUILD)/bpfc2c $(DESTDIR)$(PREFIX)/bin/bpfc2c

test: ## install what the tests need, and run them (root)
	@tools/install-packages tools/packages/build.txt tools/packages/test*.txt
	@$(SUBMAKE) -s --output-sync $(BESIDE_BUILD) all $(TEST_FILES)
	@status=0; $(SUBMAKE) -s -k --output-sync $(PARALLEL_SUITES) || status=1; \
		nice -n 19 $(MAKE) -s -k $(BACKGROUND_SUITES) > $(BUILD)/background.log 2>&1 & \
		$(MAKE) -s test-e2e-root || status=1; wait $$! || status=1; cat $(BUILD)/background.log; \
		for suite in $(TEST_SUITES); do $(MAKE) -s $$suite || status=1; done; exit $$status

check: export WERROR := 1
check: ## the same, with the linters, and with warnings as errors (root)
	@tools/install-packages tools/packages/build.txt tools/packages/lint.txt tools/packages/test*.txt
	@$(MAKE) --no-print-directory test BESIDE_BUILD=lint

lint: $(GENERATED) ## run the linters, on FILES or on everything
	@TIDY_FLAGS='-std=gnu11 $(subst ',,$(ALL_CPPFLAGS)) -Itests' TIDY_BPF_FLAGS='$(subst \,,$(BPF_CFLAGS))' \
		tools/lint $(FILES)

clean: ## remove everything that was built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.* ## /\1|/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | \
		awk -F'|' '{ printf "  %-16s %s\n", $$1, $$2 }'

-include $(shell find $(BUILD) -maxdepth 6 -name '*.d' -type f \( -path '*/obj/*' -o -name '*.bpf.d' \) 2>/dev/null)

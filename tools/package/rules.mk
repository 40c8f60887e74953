PACKAGE := $(BUILD)/package
PACKAGE_FILES := $(PACKAGE)/bpfc2c.1 $(PACKAGE)/completion.bash
STATIC := $(BUILD)/static
STATIC_ARCHIVES := $(STATIC)/libZydis.a $(STATIC)/libmicrohttpd.a
DEB_ARCH := $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(MACHINE)))
DEB := $(BUILD)/bpfc2c_$(VERSION)_$(DEB_ARCH).deb
STATIC_DEB := $(STATIC)/bpfc2c_$(VERSION)+static_$(DEB_ARCH).deb
RPM := $(STATIC)/bpfc2c-$(VERSION)-1.$(MACHINE).rpm

# A cross build sets these two: a describe that runs on this machine, and a root that
# tools/cross/make-sysroot made.
DESCRIBE := $(PACKAGE)/describe
PACKAGE_SYSROOT :=

# What is installed besides the binary, under $(DESTDIR)$(PREFIX).
MAN_PAGE := share/man/man1/bpfc2c.1
COMPLETION := share/bash-completion/completions/bpfc2c
UNIT := lib/systemd/system/bpfc2c.service
MANUAL := share/doc/bpfc2c
DATA := share/bpfc2c

.PHONY: install-support uninstall deb static static-deb rpm packages packages-arm64 check-package

$(PACKAGE)/describe: $(BUILD)/obj/tools/package/describe.o $(BUILD)/libbpfc2c.a
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(PACKAGE_FILES): $(PACKAGE)/%: tools/package/%.in $(DESCRIBE)
	$(call say,GEN,$@)
	@mkdir -p $(@D)
	$(Q)$(DESCRIBE) < $< > $@

all: $(PACKAGE_FILES)
install: install-support

install-support: $(PACKAGE_FILES)
	install -D -m 644 $(PACKAGE)/bpfc2c.1 "$(DESTDIR)$(PREFIX)/$(MAN_PAGE)"
	install -D -m 644 $(PACKAGE)/completion.bash "$(DESTDIR)$(PREFIX)/$(COMPLETION)"
	sed 's|@PREFIX@|$(PREFIX)|' tools/package/bpfc2c.service.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(PREFIX)/$(UNIT)"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(DATA)" tools/package/prometheus-rules.yml \
		tools/package/grafana-dashboard.json
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(MANUAL)" LICENSE README.md CHANGELOG.md CONTRIBUTING.md
	find docs -type f -exec install -D -m 644 {} "$(DESTDIR)$(PREFIX)/$(MANUAL)/{}" ';'

uninstall: ## remove what `make install` put under $(DESTDIR)$(PREFIX)
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/bpfc2c $(MAN_PAGE) $(COMPLETION) $(UNIT) $(MANUAL) $(DATA)

$(PACKAGE)/bpfc2c: $(BUILD)/obj/user/cli/main.o $(BUILD)/libbpfc2c.a
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) -s $(LDFLAGS) $^ $(LDLIBS) -o $@

$(STATIC_ARCHIVES) &: tools/package/static-libraries
	$(call say,FETCH,$(STATIC))
	$(Q)CC='$(CC)' LDFLAGS='$(LDFLAGS)' $< $(STATIC) $(PACKAGE_SYSROOT)

# libdw's archive needs bzip2's, which its package does not bring.
ARM64_PACKAGES += libbz2-dev

# The linker warns of each name service call; static.c makes them safe, so its output is for failures.
$(STATIC)/bpfc2c: $(BUILD)/obj/user/cli/main.o $(BUILD)/obj/tools/package/static.o \
		$(BUILD)/libbpfc2c.a $(STATIC_ARCHIVES)
	$(call say,LINK,$@)
	$(Q)$(CC) -static-pie -s -Wl,--wrap=dlopen $(LDFLAGS) $^ \
		$$($(PKG_CONFIG) --static --libs $(filter-out libmicrohttpd,$(LIBRARIES))) \
		-liberty -lm -pthread -o $@ 2> $@.log || { cat $@.log >&2; exit 1; }

static: $(STATIC)/bpfc2c ## build build/static/bpfc2c, one file that runs on any host

# $(call pack,SCRIPT,VERSION ARCHITECTURE,OUTPUT): pack the first prerequisite with the other installed files.
define pack
$(call say,PACK,$(3))
@rm -rf $(PACKAGE)/$@
+@$(MAKE) -s install-support PREFIX=/usr DESTDIR=$(abspath $(PACKAGE)/$@)
@install -D -m 755 $< $(PACKAGE)/$@/usr/bin/bpfc2c
@gzip -9n $(PACKAGE)/$@/usr/$(MAN_PAGE) && chmod -R u=rwX,go=rX $(PACKAGE)/$@
$(Q)tools/package/$(1) $(PACKAGE)/$@ $(2) $(3)
endef

deb: $(PACKAGE)/bpfc2c $(PACKAGE_FILES) ## build a Debian package for this release, in build/
	$(call pack,make-deb,$(VERSION) $(DEB_ARCH),$(DEB)) $(PACKAGE_SYSROOT)

static-deb: $(STATIC)/bpfc2c $(PACKAGE_FILES) ## pack the static binary for any Debian or Ubuntu
	$(call pack,make-deb,$(VERSION)+static $(DEB_ARCH),$(STATIC_DEB))

rpm: $(STATIC)/bpfc2c $(PACKAGE_FILES) ## pack the static binary for RHEL, Fedora and their like
	$(call pack,make-rpm,$(VERSION) $(MACHINE),$(RPM))

packages: deb static-deb rpm ## build the static binary and the three packages

packages-arm64: $(DESCRIBE) $(ARM64)/sysroot.ready ## cross-build the same, in build/arm64/
	+@$(ARM64_MAKE) DESCRIBE=$(DESCRIBE) PACKAGE_SYSROOT=$(ARM64_SYSROOT) packages

check-package: ## try the packages and a clone in bare Debian 12 and 13 roots (root; ONLY=)
	@tools/install-packages tools/packages/build.txt tools/packages/test-package.txt \
		tools/packages/check-package.txt
	@$(SUBMAKE) all packages $(BUILD)/demo/demo \
		$(if $(findstring arm64,$(or $(ONLY),arm64)),packages-arm64)
	@tools/package/check-package $(BUILD) $(VERSION) $(subst $(comma), ,$(ONLY))

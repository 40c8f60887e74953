PACKAGE := $(BUILD)/package
PACKAGE_FILES := $(PACKAGE)/bpfc2c.1 $(PACKAGE)/completion.bash
DEB := $(BUILD)/bpfc2c_$(VERSION)_amd64.deb
STATIC := $(BUILD)/static
STATIC_ARCHIVES := $(STATIC)/libZydis.a $(STATIC)/libmicrohttpd.a

# What is installed besides the binary, under $(DESTDIR)$(PREFIX).
MAN_PAGE := share/man/man1/bpfc2c.1
COMPLETION := share/bash-completion/completions/bpfc2c
UNIT := lib/systemd/system/bpfc2c.service
MANUAL := share/doc/bpfc2c
DATA := share/bpfc2c

.PHONY: install-support uninstall deb static check-package

$(PACKAGE)/describe: $(BUILD)/obj/tools/package/describe.o $(BUILD)/libbpfc2c.a
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(PACKAGE_FILES): $(PACKAGE)/%: tools/package/%.in $(PACKAGE)/describe
	$(call say,GEN,$@)
	$(Q)$(PACKAGE)/describe < $< > $@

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

deb: all ## build a Debian package in build/
	$(call say,DEB,$(DEB))
	@rm -rf $(PACKAGE)/stage
	@$(MAKE) -s install PREFIX=/usr DESTDIR=$(abspath $(PACKAGE)/stage)
	$(Q)tools/package/make-deb $(PACKAGE)/stage $(VERSION) $(DEB)

$(STATIC_ARCHIVES) &: tools/package/static-libraries
	$(call say,FETCH,$(STATIC))
	$(Q)CC='$(CC)' $< $(STATIC)

# The linker warns of each name service call; static.c makes them safe, so its output is for failures.
$(STATIC)/bpfc2c: $(BUILD)/obj/user/cli/main.o $(BUILD)/obj/tools/package/static.o \
		$(BUILD)/libbpfc2c.a $(STATIC_ARCHIVES)
	$(call say,LINK,$@)
	$(Q)$(CC) -static-pie -s -Wl,--wrap=dlopen $(LDFLAGS) $^ \
		$$(pkg-config --static --libs $(filter-out libmicrohttpd,$(LIBRARIES))) \
		-liberty -lm -pthread -o $@ 2> $@.log || { cat $@.log >&2; exit 1; }

static: $(STATIC)/bpfc2c ## build build/static/bpfc2c, one file that runs on any host

check-package: ## try the package, the static binary and a clone in a clean Debian root (root)
	@tools/install-packages tools/packages/build.txt tools/packages/test-package.txt \
		tools/packages/check-package.txt
	@$(SUBMAKE) deb static $(BUILD)/demo/demo
	@tools/package/check-package $(DEB) $(STATIC)/bpfc2c $(BUILD)/demo/demo

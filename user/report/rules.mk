# The HTML page is written as separate files in page/, and compiled in as one string.

# The scripts share one scope, so each comes after those that it uses.
PAGE_SCRIPTS := $(patsubst %,user/report/page/%.js,dom labels state table code annotation bytes \
	timeline flame finding cachelines flow main)
PAGE_STYLES := $(sort $(wildcard user/report/page/*.css))
GENERATED += $(BUILD)/gen/page.inc

$(BUILD)/gen/page.inc: tools/embed-page user/report/page/page.html $(PAGE_STYLES) $(PAGE_SCRIPTS)
	$(call say,PAGE,$@)
	@mkdir -p $(@D)
	$(Q)$^ > $@

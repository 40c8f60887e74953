# The HTML page is written as separate files in page/, and compiled in as one string.

PAGE_SCRIPTS := $(filter-out %/main.js,$(sort $(wildcard user/report/page/*.js))) user/report/page/main.js
PAGE_STYLES := $(sort $(wildcard user/report/page/*.css))
GENERATED += $(BUILD)/gen/page.inc

$(BUILD)/gen/page.inc: tools/embed-page user/report/page/page.html $(PAGE_STYLES) $(PAGE_SCRIPTS)
	$(call say,PAGE,$@)
	@mkdir -p $(@D)
	$(Q)$^ > $@

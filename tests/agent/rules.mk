# The agent, its history, and a real Prometheus that scrapes it.

TEST_SUITES += test-agent
PROMETHEUS := $(BUILD)/prometheus
TEST_FILES += $(PROMETHEUS)/usr/bin/promtool

.PHONY: test-agent

# Unpacked, since installing the package would start a server that listens on every address.
$(PROMETHEUS)/usr/bin/promtool:
	$(call say,FETCH,$@)
	@rm -rf $(PROMETHEUS) && mkdir -p $(PROMETHEUS)
	$(Q)cd $(PROMETHEUS) && download='apt-get download -qq -o APT::Sandbox::User=root prometheus' && \
		{ $$download || { apt-get update -qq && $$download; }; } && dpkg -x prometheus_*.deb .

test-agent: $(BUILD)/bpfc2c $(BUILD)/asan/bpfc2c $(BUILD)/demo/demo $(PROMETHEUS)/usr/bin/promtool ## test the agent, with Prometheus (root)
	@BPFC2C_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -m pytest -q tests/agent $(PYTEST_ARGS)

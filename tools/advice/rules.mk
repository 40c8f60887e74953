TEST_SUITES += test-advice

ADVICE = PYTHONPATH=tools $(PYTHON) -B -m advice.check --bpfc2c $(BUILD)/bpfc2c

.PHONY: check-advice test-advice

check-advice: $(BUILD)/bpfc2c ## apply the printed advice to workloads, and see it work (root)
	@tools/install-packages tools/packages/test-naming.txt
	@$(ADVICE)

test-advice: $(BUILD)/bpfc2c
	@tools/install-packages tools/packages/test-naming.txt
	@$(ADVICE) demo.c neighbours.c scalars.c account.cc crew.rs gauges.go

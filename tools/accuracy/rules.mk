TEST_SUITES += test-accuracy

ACCURACY = PYTHONPATH=tools $(PYTHON) -B -m
comma := ,
ACCURACY_OPTIONS = --build $(BUILD) $(ARGS) $(subst $(comma), ,$(ONLY))

.PHONY: accuracy accuracy-gains accuracy-real test-accuracy

accuracy: $(BUILD)/bpfc2c ## score verdicts and names on known workloads (root; ONLY=, ARGS=)
	@tools/install-packages tools/packages/test-accuracy.txt
	@$(ACCURACY) accuracy.suite $(ACCURACY_OPTIONS)

accuracy-real: $(BUILD)/bpfc2c ## check PostgreSQL, memcached, CPython, Go and xz (root; ONLY=, ARGS=)
	@tools/install-packages tools/packages/accuracy-real.txt
	@$(ACCURACY) accuracy.real $(ACCURACY_OPTIONS)

accuracy-gains: $(BUILD)/bpfc2c ## set estimated costs beside measured gains (root; ONLY=, ARGS=)
	@tools/install-packages tools/packages/accuracy-gains.txt
	@$(ACCURACY) accuracy.gains $(ACCURACY_OPTIONS)

test-accuracy: $(BUILD)/bpfc2c ## test the scorer, and run the quick accuracy subset (root)
	@$(ACCURACY) unittest -q accuracy.test_score
	@$(ACCURACY) accuracy.suite --build $(BUILD) --quick --verbose --seconds 0.6

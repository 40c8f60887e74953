# The benchmark of `bpfc2c top` shows the made-up profiles of tests/html/scenes.c.

.PHONY: bench-top

bench-top: $(BUILD)/bpfc2c $(BUILD)/html/scenes ## time the keys of `top` with 10,000 lines
	@tools/bench/top-keys $(BUILD)

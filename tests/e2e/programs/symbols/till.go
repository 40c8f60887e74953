package main

type till struct{ total uint64 }

//go:noinline
func (t *till) ring(times uint64) {
	for ; times > 0; times-- { t.total += t.total / times + 1 } // HOT
}

func main() {
	new(till).ring(40000000)
}

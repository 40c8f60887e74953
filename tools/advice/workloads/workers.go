// Each goroutine has its own element of a slice, and writes both fields of it.
// Fix: pad-struct, keep its fields together
package main

import (
	"os"
	"sync/atomic"
	"time"
)

type progress struct {
	jobs  atomic.Int64
	bytes uint64
}

//go:noinline
func (p *progress) finish() {
	p.jobs.Add(1)
	atomic.AddUint64(&p.bytes, 512)
}

func main() {
	all := make([]progress, 4)
	for i := range all {
		go func(own *progress) {
			for {
				own.finish()
			}
		}(&all[i])
	}
	duration, _ := time.ParseDuration(os.Args[1] + "s")
	time.Sleep(duration)
}

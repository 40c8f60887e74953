// Two goroutines write two fields of one object.
// Fix: split-struct
package main

import (
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

type gauges struct {
	reads  atomic.Int64
	writes atomic.Int64
}

//go:noinline
func (g *gauges) read() { g.reads.Add(1) }

//go:noinline
func (g *gauges) write() { g.writes.Add(1) }

func main() {
	shared := new(gauges)
	for _, step := range []func(){shared.read, shared.write} {
		go func(step func()) {
			runtime.LockOSThread()
			for {
				step()
			}
		}(step)
	}
	duration, _ := time.ParseDuration(os.Args[1] + "s")
	time.Sleep(duration)
}

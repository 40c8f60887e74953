// Each goroutine has its own counter in an array.
// Fix: pad-elements
package main

import (
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

var totals [2]atomic.Int64

func main() {
	for i := range totals {
		go func(id int) {
			runtime.LockOSThread()
			for {
				totals[id].Add(1)
			}
		}(i)
	}
	duration, _ := time.ParseDuration(os.Args[1] + "s")
	time.Sleep(duration)
}

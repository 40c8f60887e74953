// Two goroutines write neighbouring fields, and change threads all the time. Each prints its id.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

type traffic struct {
	sent, received uint64
	_              [48]byte
}

var totals = new(traffic)

//go:noinline
func (t *traffic) send() { atomic.AddUint64(&t.sent, 1) }

//go:noinline
func (t *traffic) receive() { atomic.AddUint64(&t.received, 1) }

func work(field string, step func(*traffic), done *sync.WaitGroup) {
	trace := make([]byte, 32)
	fmt.Fprintln(os.Stderr, field, strings.Fields(string(trace[:runtime.Stack(trace, false)]))[1])
	for end := time.Now().Add(time.Second); time.Now().Before(end); {
		for i := 0; i < 200000; i++ {
			step(totals)
		}
		// A goroutine that ends while it is locked takes its thread with it.
		go runtime.LockOSThread()
		runtime.Gosched()
	}
	done.Done()
}

func main() {
	var done sync.WaitGroup
	done.Add(2)
	go work("sent", (*traffic).send, &done)
	go work("received", (*traffic).receive, &done)
	done.Wait()
}

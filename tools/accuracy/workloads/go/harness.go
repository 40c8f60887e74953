// The harness of the Go workloads. The tag `fixed` builds the twin.
package main

import (
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"time"
	"unsafe"
)

var control struct {
	_    [64]byte
	stop atomic.Bool
	_    [64]byte
}

func describe[T any](path string, field *T) {
	fmt.Printf("field %p %d 1 0 %s\n", field, unsafe.Sizeof(*field), path)
}

// A workload describes its data, and returns how many goroutines repeat which step.
type workload func() (workers int, step func(id int))

func main() {
	if len(os.Args) != 3 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: workloads WORKLOAD SECONDS")
	}
	duration, err := time.ParseDuration(os.Args[2] + "s")
	if err != nil {
		log.Fatal(err)
	}
	workers, step := workloads[os.Args[1]]()
	counts := make(chan int)
	start := time.Now()
	for id := 0; id < workers; id++ {
		go func(id int) {
			count := 0
			for ; !control.stop.Load(); count++ {
				step(id)
			}
			counts <- count
		}(id)
	}
	time.Sleep(duration)
	control.stop.Store(true)
	total := 0
	for id := 0; id < workers; id++ {
		total += <-counts
	}
	fmt.Printf("rate %f\n", float64(total)/time.Since(start).Seconds())
}

// Short-lived goroutines whose stacks grow, move and are reused: `goroutines SECONDS`.
// They share no data. At the end, it prints each page that was seen to hold a stack.
package main

import (
	"fmt"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// The runtime gives out stacks in spans of whole pages of this size.
const pageSize = 8192

// A slot is written once for each page, so the table is only read after the first moments.
var stackPages [1 << 16]atomic.Uintptr

func descend(depth int) uint64 {
	var frame [32]uint64
	page := uintptr(unsafe.Pointer(&frame)) / pageSize
	if slot := &stackPages[page%uintptr(len(stackPages))]; slot.Load() != page {
		slot.Store(page)
	}
	for i := range frame {
		frame[i] = uint64(i * depth)
	}
	if depth > 0 {
		frame[depth%len(frame)] += descend(depth - 1)
	}
	return frame[(depth+1)%len(frame)]
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: goroutines SECONDS")
	}
	duration, err := time.ParseDuration(os.Args[1] + "s")
	if err != nil {
		log.Fatal(err)
	}
	for end := time.Now().Add(duration); time.Now().Before(end); {
		var batch sync.WaitGroup
		for i := 0; i < 256; i++ {
			batch.Add(1)
			go func(depth int) {
				descend(depth)
				batch.Done()
			}(i * 37 % 200)
		}
		batch.Wait()
	}
	for i := range stackPages {
		if page := stackPages[i].Load(); page != 0 {
			fmt.Printf("stack %#x %d\n", page*pageSize, pageSize)
		}
	}
}

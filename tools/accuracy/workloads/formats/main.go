// Two goroutines format log lines. Package fmt takes its buffers from a sync.Pool.
package main

import (
	"fmt"
	"io"
	"sync"
)

const lines = 10000000

func main() {
	var done sync.WaitGroup

	for worker := 0; worker < 2; worker++ {
		done.Add(1)
		go func() {
			defer done.Done()
			for i := 0; i < lines; i++ {
				fmt.Fprintf(io.Discard, "%s %s: %d\n", "GET", "/index.html", 200)
			}
		}()
	}
	done.Wait()
}

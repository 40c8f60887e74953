// Two threads that each count in their own field, of a global and of an object on the heap.
package main

import (
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

type ledger struct {
	credits, debits atomic.Int64
	notes           [48]byte
}

var totals ledger

//go:noinline
func (account *ledger) credit() {
	account.credits.Add(1) // HOT
	totals.credits.Add(1)
}

//go:noinline
func (account *ledger) debit() {
	account.debits.Add(2)
	totals.debits.Add(2)
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "ms")
	end, account, done := time.Now().Add(length), new(ledger), make(chan bool, 2)
	repeat := func(step func(*ledger)) {
		runtime.LockOSThread()
		for time.Now().Before(end) {
			for i := 0; i < 10000; i++ {
				step(account)
			}
		}
		done <- true
	}

	go repeat((*ledger).credit)
	go repeat((*ledger).debit)
	<-done
	<-done
}

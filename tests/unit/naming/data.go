// Go's ways to lay data out and to reach it. probe.h explains the output.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"
)

type shard struct {
	lock  sync.Mutex
	hits  atomic.Int64
	plain int64
}

type pool struct {
	name   string
	shards []shard
	counts []int64
}

var shards [4]shard

//go:noinline
func (s *shard) hit() { s.hits.Add(1) }

//go:noinline
func (p *pool) touch(i int) { atomic.AddInt64(&p.shards[i].plain, 1) }

//go:noinline
func (p *pool) count(i int) { p.counts[i]++ }

func expectAccess(code func(), name string) {
	defer func() {
		address := recover().(interface{ Addr() uintptr }).Addr()
		callers := make([]uintptr, 16)
		frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
		for frame, more := frames.Next(); more; frame, more = frames.Next() {
			if frame.Function == "runtime.sigpanic" {
				frame, _ = frames.Next()
				fmt.Printf("%x %x 0 %s\n", frame.PC, address, name)
				return
			}
		}
	}()
	code()
}

func main() {
	bytes, _ := syscall.Mmap(-1, 0, 4096, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	page := unsafe.Pointer(&bytes[0])
	all := &pool{"all", unsafe.Slice((*shard)(page), 4), unsafe.Slice((*int64)(page), 4)}

	debug.SetPanicOnFault(true)
	fmt.Printf("0 %x 8 main.shards[2].hits\n", unsafe.Pointer(&shards[2].hits))
	fmt.Printf("0 %x 4 main.shards[1].lock\n", unsafe.Pointer(&shards[1].lock))
	expectAccess(func() { (*shard)(unsafe.Add(page, 0)).hit() }, "(main.shard).hits")
	expectAccess(func() { all.touch(1) }, "(main.shard).plain")
	expectAccess(func() { all.count(2) }, "(main.pool).counts[]")
	fmt.Println("end")
	os.Stdin.Read(make([]byte, 1))
}

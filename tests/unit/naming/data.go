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

type tally int64

type counter interface{ add(i int) }

//go:noinline
func (t *tally) add(i int) { atomic.AddInt64((*int64)(t), 1) }

//go:noinline
func (s *shard) add(i int) { s.plain++ }

type box struct {
	value  interface{}
	method counter
}

//go:noinline
func (b *box) inField(i int) { b.value.([]shard)[i].plain++ }

//go:noinline
func (b *box) ofMethods() { b.method.(*shard).plain++ }

//go:noinline
func inArgument(value interface{}, i int) { value.([]atomic.Int64)[i].Add(1) }

//go:noinline
func inSwitch(value interface{}, i int) {
	switch value.(type) {
	case []pool:
		value.([]pool)[i].name = ""
	case []shard:
		value.([]shard)[i].hits.Add(1)
	}
}

var adder interface{ Add(int64) int64 }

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

	atomics := unsafe.Slice((*atomic.Int64)(page), 4)
	boxed := &box{all.shards, &unsafe.Slice((*tally)(page), 4)[1]}
	adder = &atomics[1]
	expectAccess(func() { boxed.method.add(1) }, "(main.tally)")
	expectAccess(func() { adder.Add(1) }, "(sync/atomic.Int64)")
	expectAccess(func() { boxed.inField(1) }, "(main.shard).plain")
	expectAccess(func() { (&box{nil, (*shard)(page)}).ofMethods() }, "(main.shard).plain")
	expectAccess(func() { inArgument(atomics, 1) }, "(sync/atomic.Int64)[]")
	expectAccess(func() { inSwitch(all.shards, 1) }, "(main.shard).hits")
	fmt.Println("end")
	os.Stdin.Read(make([]byte, 1))
}

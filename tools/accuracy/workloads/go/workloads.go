package main

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

var workloads = map[string]workload{
	"globals": globals,
	"pool":    pool,
	"results": results,
	"shards":  func() (int, func(int)) { return lockShards(func(id int) int { return id }) },
	"mutex":   func() (int, func(int)) { return lockShards(shardOf) },
}

type serverStats struct {
	_        gap
	accepted atomic.Uint64
	_        gap
	closed   atomic.Uint64
	_        gap
}

var stats serverStats

// Two counters in one global.
func globals() (int, func(int)) {
	describe("stats(serverStats).accepted", &stats.accepted)
	describe("stats(serverStats).closed", &stats.closed)
	return 2, func(id int) {
		if id == 0 {
			stats.accepted.Add(1)
		} else {
			stats.closed.Add(1)
		}
	}
}

type job struct {
	_    gap
	done uint64
}

// More goroutines than threads, so that each counter's writer moves from thread to thread.
func pool() (int, func(int)) {
	jobs := make([]job, 8)
	for i := range jobs {
		describe("(job).done", &jobs[i].done)
	}
	return len(jobs), func(id int) {
		current := &jobs[id]
		for i := 0; i < 20000; i++ {
			atomic.AddUint64(&current.done, 1)
		}
		runtime.Gosched()
	}
}

// The gap comes last: unoptimized code checks a pointer by reading the first byte behind it.
type result struct {
	sum, count int
	_          gap
}

func (r *result) add(values []int) {
	for _, value := range values {
		r.sum += value
		r.count++
	}
}

// Each goroutine adds into its own element of a slice, with no atomics.
func results() (int, func(int)) {
	values := make([]int, 1024)
	partial := make([]result, 2)
	for i := range partial {
		describe("(result).sum", &partial[i].sum)
		describe("(result).count", &partial[i].count)
	}
	return len(partial), func(id int) { partial[id].add(values) }
}

type shard struct {
	_       gap
	lock    sync.Mutex
	entries int
}

type cache struct {
	shards [2]shard
}

func (s *shard) insert() {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.entries++
}

// A sharded cache, with a shard for each goroutine or one for both.
func lockShards(choose func(id int) int) (int, func(int)) {
	store := new(cache)
	for i := range store.shards {
		owner := fmt.Sprintf("(cache).shards[%d](shard)", i)
		describe(owner+".lock(Mutex).*", &store.shards[i].lock)
		describe(owner+".entries", &store.shards[i].entries)
	}
	return 2, func(id int) { store.shards[choose(id)].insert() }
}

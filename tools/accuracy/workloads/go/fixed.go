//go:build fixed

package main

// The cure for false sharing. Go cannot align to a line, so this is a whole one.
type gap [64]byte

// The cure for true sharing: each goroutine has its own copy.
func shardOf(id int) int { return id }

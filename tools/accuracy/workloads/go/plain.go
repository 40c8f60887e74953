//go:build !fixed

package main

type gap [0]byte

func shardOf(id int) int { return 0 }

// Spends its time in the way that its argument names, under main.main and main.work.
package main

import (
	"crypto/sha256"
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink uint64
var text [4096]byte

func square(x uint64) uint64 {
	return x*x + 3 // the innermost line
}

func twice(x uint64) uint64 {
	return square(square(x)) // the middle line
}

//go:noinline
func spin(x uint64) uint64 { // where spin starts
	for i := 0; i < 1000000; i++ {
		x = twice(x) // the outer line
	}
	return x
}

//go:noinline
func descend(depth int, spins bool) uint64 {
	var frame [128]uint64
	if depth > 0 {
		frame[depth%128] = descend(depth-1, spins)
	} else if spins {
		frame[0] = spin(sink)
	}
	return frame[sink%128]
}

//go:noinline
func work(shape string) {
	for i := 0; i < 20; i++ {
		switch shape {
		case "spin":
			sink = spin(sink)
		case "deep": // more than the copy of the stack holds
			sink = descend(50, true)
		case "assembly":
			text[0] = sha256.Sum256(text[:])[0]
		case "systemstack":
			runtime.Stack(text[:], false)
		case "vdso":
			for j := 0; j < 1000; j++ {
				sink += uint64(time.Now().UnixNano())
			}
		case "signal":
			syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGWINCH)
		case "mcall":
			runtime.Gosched()
		case "morestack":
			done := make(chan uint64)
			go func() { done <- descend(200, false) }()
			sink = <-done
		case "collect":
			runtime.GC()
		}
	}
}

func userMilliseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() / 1000000
}

func main() {
	for userMilliseconds() < 200 {
		for i := 0; i < 5; i++ {
			work(os.Args[1])
		}
	}
}

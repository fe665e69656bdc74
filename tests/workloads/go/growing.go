// Each goroutine outgrows its stack several times. There are 8 * 2001 calls of descend.
package main

import "fmt"

//go:noinline
func descend(depth int) int {
	var room [40]int
	room[depth%40] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + room[depth%40]
}

func main() {
	sums := make(chan int)
	for i := 0; i < 8; i++ {
		go func() { sums <- descend(2000) }()
	}
	total := 0
	for i := 0; i < 8; i++ {
		total += <-sums
	}
	fmt.Println(total)
}

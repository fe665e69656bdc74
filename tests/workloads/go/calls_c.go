// main.main calls C, which spins, and then calls back into Go, which spins as well.
package main

/*
extern void backInGo(void);

__attribute__((noinline)) static void spin_in_c(void) {
	for (volatile int i = 0; i < 1000000; i++) {}
}
__attribute__((noinline)) static void enter_c(void) {
	spin_in_c();
	backInGo();
	__asm__ volatile("");
}
*/
import "C"

var sink uint64

//go:noinline
func spinInGo() {
	for i := 0; i < 1000000; i++ {
		sink = sink*sink + 3
	}
}

//export backInGo
func backInGo() {
	spinInGo()
}

func main() {
	for i := 0; i < 100; i++ {
		C.enter_c()
	}
}

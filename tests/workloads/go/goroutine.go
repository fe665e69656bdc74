// main -> outer -> leaf. Go gives a leaf no frame pointer.
package main

//go:noinline
func leaf(x uint32) uint32 {
	for i := 0; i < 1000000; i++ {
		x = (x ^ x>>7) * 2654435761
	}
	return x
}

//go:noinline
func outer(x uint32) uint32 {
	return leaf(x) + 1
}

func main() {
	for i := uint32(0); i < 150; i++ {
		outer(i)
	}
}

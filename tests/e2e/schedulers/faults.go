// Faults for test_schedulers.c, which finds each marked line by its comment.
package main

import (
	"fmt"
	"os"
	"sync"
)

//go:noinline
func work(turns int) float64 {
	x := 1.0
	for i := 0; i < turns; i++ {
		x = x*1.0000001 + 1e-9
	}
	return x
}

func inParallel(count int, body func()) {
	var group sync.WaitGroup
	group.Add(count)
	for i := 0; i < count; i++ {
		go func() { defer group.Done(); body() }()
	}
	group.Wait()
}

var kept []*[8]int

func main() {
	total := 0.0
	switch os.Args[1] {
	case "mutex":
		var guard sync.Mutex
		inParallel(4, func() {
			for i := 0; i < 100; i++ {
				guard.Lock() // mutex
				total += work(500000)
				guard.Unlock()
			}
		})
	case "channel":
		results := make(chan float64)
		go func() {
			for i := 0; i < 400; i++ {
				results <- 1 // channel
			}
			close(results)
		}()
		for result := range results {
			total += result * work(500000)
		}
	case "garbage":
		kept = make([]*[8]int, 200000)
		for i := 0; i < 8000000; i++ {
			kept[i%len(kept)] = new([8]int) // garbage
		}
	}
	fmt.Println(total)
}

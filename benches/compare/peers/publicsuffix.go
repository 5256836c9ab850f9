// Go's x/net/publicsuffix, by the protocol in ../lookups.py.
package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"
)

const run, passes = 64, 4

func main() {
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		panic(err)
	}
	values := strings.Fields(string(text))
	answers := make([]string, len(values))
	for pass := 0; pass < passes; pass++ {
		times := []any{}
		for first := 0; first < len(values); first += run {
			start := time.Now()
			for at := first; at < first+run; at++ {
				answers[at], _ = publicsuffix.EffectiveTLDPlusOne(values[at])
			}
			times = append(times, time.Since(start).Nanoseconds())
		}
		fmt.Println(times...)
	}
	fmt.Println(strings.Join(answers, "\n"))
}

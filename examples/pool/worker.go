package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

// maxNumber keeps the sieve within a worker's memory.
const maxNumber = 100_000_000

// work answers GET /primes/N on the port that Tender chose.
func work(host string) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, os.Getenv("PORT0")))
	if err != nil {
		return err
	}
	log.Printf("process %d listens at %s", os.Getpid(), listener.Addr())
	mux := http.NewServeMux()
	mux.HandleFunc("GET /primes/{below}", func(w http.ResponseWriter, r *http.Request) {
		if below, err := parseNumber(r.PathValue("below")); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			fmt.Fprint(w, countPrimes(below))
		}
	})
	return (&http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}).Serve(listener)
}

func parseNumber(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > maxNumber {
		return 0, fmt.Errorf("%q is not a whole number from 0 to %d", text, maxNumber)
	}
	return n, nil
}

func countPrimes(below int) (count int) {
	composite := make([]bool, below)
	for n := 2; n < below; n++ {
		if !composite[n] {
			count++
			for multiple := n * n; multiple < below; multiple += n {
				composite[multiple] = true
			}
		}
	}
	return count
}

// Pool counts the primes below each number of its input, on workers that Tender keeps.
//
//	tender dev &
//	seq 1000000 1000000 20000000 | go run ./examples/pool
//
// It ships itself to the agents, adds a worker whenever a number finds none idle, and
// gives the number of a worker that is lost to another.
package main

import (
	"cmp"
	"context"
	"flag"
	"log"
	"os"
	"os/signal"

	"github.com/tender-scheduler/tender/client"
)

func main() {
	log.SetFlags(0)
	var o owner
	server := flag.String("server", cmp.Or(os.Getenv("TENDER_SERVER"), client.DefaultAddress), "Tender's `address`")
	flag.IntVar(&o.most, "workers", 4, "the most workers to grow to")
	flag.BoolVar(&o.loopback, "loopback", true, "the agents are on this machine, as the local cluster's are")
	serveOn := flag.String("serve-on", "", "be a worker, and listen on this `host`")
	flag.Parse()

	if *serveOn != "" {
		log.Fatal(work(*serveOn))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx, *server)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

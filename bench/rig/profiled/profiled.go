// Package profiled makes a program that imports it profile its CPU from a SIGUSR1 to a
// SIGUSR2. The profile appears whole, at the path in $BENCH_PROFILE.
package profiled

import (
	"bytes"
	"errors"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

func init() {
	path := os.Getenv("BENCH_PROFILE")
	begin, end := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(begin, syscall.SIGUSR1)
	signal.Notify(end, syscall.SIGUSR2)
	go func() {
		for range begin {
			var profile bytes.Buffer
			err := pprof.StartCPUProfile(&profile)
			<-end
			pprof.StopCPUProfile()
			if err = errors.Join(err, os.WriteFile(path+".new", profile.Bytes(), 0o644), os.Rename(path+".new", path)); err != nil {
				log.Fatal("profiling: ", err)
			}
		}
	}()
}

// Launcher matches Tender's tasks with Mesos's offers.
package main

import "github.com/tender-scheduler/tender/internal/servers"

func main() { servers.Launcher() }

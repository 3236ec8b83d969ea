package jobqueue

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/services/job-queue/internal/api"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
)

const (
	defaultMaxUpload   = "256MiB"
	defaultUploadQuota = "16GiB"
	defaultMaxOutputs  = "16GiB"
	defaultLoadCPUs    = "1"
	defaultLoadMemory  = "1GiB"
)

// ArtifactConfig says how files go to agents and come back. What is empty
// has its default.
type ArtifactConfig struct {
	// Advertise is the URL at which agents reach the job-queue. Default: the Listener's address.
	Advertise string
	// MaxUpload and UploadQuota are sizes: of one upload, and of all of one user's.
	MaxUpload, UploadQuota string
	// Storage is an s3:// URL for outputs and logs. Default: Postgres.
	Storage string
	// MaxOutputs is the size of one task's outputs.
	MaxOutputs string
	// ExecutorBinary is a job-queue or tender for the agents' platform. Default: this program.
	ExecutorBinary string
}

// AddFlags defines the flags that fill c.
func (c *ArtifactConfig) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Advertise, "advertise", "", "the `URL` at which agents fetch uploads and secrets, and store outputs (default: the --listen address)")
	flags.StringVar(&c.MaxUpload, "max-upload", defaultMaxUpload, "the `size` limit of an upload")
	flags.StringVar(&c.UploadQuota, "upload-quota", defaultUploadQuota, "the `size` limit of all of one user's uploads")
	flags.StringVar(&c.Storage, "storage", "", "a `URL` for outputs and logs, as s3://BUCKET[/PREFIX][?endpoint=URL&region=NAME] (default: Postgres)")
	flags.StringVar(&c.MaxOutputs, "max-outputs", defaultMaxOutputs, "the `size` limit of one task's outputs")
	flags.StringVar(&c.ExecutorBinary, "executor-binary", "", "a `file`: tender or job-queue, built for the agents (default: this program)")
}

func (c ArtifactConfig) limits() (limits api.UploadLimits, err error) {
	if limits.Size, err = positiveSize("max-upload", cmp.Or(c.MaxUpload, defaultMaxUpload)); err == nil {
		limits.Quota, err = positiveSize("upload-quota", cmp.Or(c.UploadQuota, defaultUploadQuota))
	}
	return limits, err
}

// source opens the executor, which the caller must close.
func (c ArtifactConfig) source(listening net.Addr, secure bool) (source artifacts.Source, err error) {
	if source.URL, err = advertised(c.Advertise, listening, secure); err != nil {
		return source, fmt.Errorf("--advertise: %w", err)
	}
	outputs, err := positiveSize("max-outputs", cmp.Or(c.MaxOutputs, defaultMaxOutputs))
	if source.MaxOutputBytes = int64(outputs.Float() * (1 << 20)); err != nil {
		return source, err
	}
	if source.Executor, err = artifacts.OpenExecutable(c.ExecutorBinary); err != nil {
		return source, fmt.Errorf("--executor-binary: %w", err)
	}
	return source, nil
}

// plainFetching is what agents that were told to use plain text may ask a TLS port for.
func plainFetching(source artifacts.Source) (prefix string) {
	if strings.HasPrefix(source.URL, "http://") {
		return artifacts.Prefix
	}
	return ""
}

func advertised(given string, listening net.Addr, secure bool) (string, error) {
	if given == "" {
		scheme := "http://"
		if secure {
			scheme = "https://"
		}
		if tcp, ok := listening.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
			host, err := os.Hostname()
			return scheme + net.JoinHostPort(host, strconv.Itoa(tcp.Port)), err
		}
		return scheme + listening.String(), nil
	}
	u, err := url.Parse(given)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil || strings.ContainsAny(given, "?#'\\") {
		return "", errors.New("must be a URL such as http://tender.example:7070, with no password or query")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// LoadConfig is what a load of 1 stands for, as in a job file. What is empty has its default.
type LoadConfig struct {
	CPUs, Memory string
}

// AddFlags defines the flags that fill c.
func (c *LoadConfig) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.CPUs, "load-cpus", defaultLoadCPUs, "the `cpus` of a job's load of 1")
	flags.StringVar(&c.Memory, "load-memory", defaultLoadMemory, "the memory `size` of a job's load of 1")
}

func (c LoadConfig) unit() (load.Unit, error) {
	cpus, err := resources.ParseCPUs(cmp.Or(c.CPUs, defaultLoadCPUs))
	if inRange := cpus >= 0.001 && cpus <= 1e6; err != nil || !inRange {
		return load.Unit{}, fmt.Errorf("--load-cpus: %w", cmp.Or(err, errors.New("must be from 0.001 to 1000000")))
	}
	memory, err := positiveSize("load-memory", cmp.Or(c.Memory, defaultLoadMemory))
	return load.Unit{CPUs: resources.Round(cpus), Memory: memory}, err
}

func positiveSize(flag, text string) (resources.Milli, error) {
	size, err := resources.ParseSize(text)
	if err != nil || size == 0 {
		return 0, fmt.Errorf("--%s: %w", flag, cmp.Or(err, errors.New("must be at least 1KiB")))
	}
	return size, nil
}

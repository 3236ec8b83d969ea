package importer

import (
	"strconv"
	"unicode/utf8"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

// amounts takes sizes in MiB.
func amounts(cpus, memory, disk float64) *tenderv1.Resources {
	r := &tenderv1.Resources{Cpus: &cpus, Memory: decimal(memory) + "MiB"}
	if disk > 0 {
		r.Disk = decimal(disk) + "MiB"
	}
	return r
}

func uri(f field) *tenderv1.Uri {
	u := &tenderv1.Uri{Url: f.get("uri").required(), Executable: f.get("executable").flag(false), Cache: f.get("cache").flag(false)}
	if !f.get("extract").flag(true) {
		u.Extract = new(false)
	}
	return u
}

func volume(f field) *tenderv1.Volume {
	return &tenderv1.Volume{
		ContainerPath: f.get("containerPath").required(), HostPath: f.get("hostPath").text(), ReadOnly: f.get("mode").oneOf("RW", "RO") == "RO",
	}
}

func parameters(f field) (list []*tenderv1.Parameter) {
	for _, item := range f.items() {
		list = append(list, &tenderv1.Parameter{Key: item.get("key").required(), Value: item.get("value").text()})
	}
	return list
}

// setUser needs the container. Mesos leaves the user in a Docker container to its image, and Tender would not.
func (j *job) setUser(f field, fallback string) {
	if c := j.spec.GetContainer(); !jobspec.UsesDocker(c) || jobspec.HasParameter(c, "user") {
		j.spec.User = f.textOr(fallback)
	} else if f.text() != "" {
		f.warn("is not carried over: the container ran as its image's user, and `user` would change that")
	}
}

const maxLabelLength = 1024

// setLabel keeps a field that is only for people.
func (j *job) setLabel(key string, f field) {
	if f.text() == "" {
		return
	}
	if _, taken := j.spec.GetLabels()[key]; taken || utf8.RuneCountInString(f.text()) > maxLabelLength {
		f.warn("is not carried over: the label %s is taken, or would have over %d characters", key, maxLabelLength)
		return
	}
	j.spec.Labels[key] = f.text()
}

const (
	followsEntryPoint = "followed the image's entry point, which `args` replace under Mesos's containerizer: put it before them"
	noCommand         = "is missing or empty, and Tender cannot run an image's default command: write that out"
)

package access

import (
	"maps"
	"path"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// Volumes has each queue's allowed_volumes.
type Volumes map[string][]*tenderv1.AllowedVolume

// WithVolumes is needed before a spec with volumes is judged. Without it, a submitter may mount nothing.
func (c Caller) WithVolumes(volumes Volumes) Caller {
	c.volumes = volumes
	return c
}

// decideVolumes leaves a submitter no part of a path that a link could stand in. Root mounts a volume, and follows links
// at both its ends. So the source must be a listed path itself: below it, or in the sandbox, a task or an archive can
// put a link to /. Docker keeps the target within the image. Mesos's own containerizer does not, so there it must be the source.
func decideVolumes(container *tenderv1.Container, queue string, allowed []*tenderv1.AllowedVolume) error {
	for _, v := range container.GetVolumes() {
		source, target := v.GetHostPath(), v.GetContainerPath()
		listed := func(a *tenderv1.AllowedVolume) bool { return a.GetHostPath() == source }
		switch {
		case !slices.ContainsFunc(allowed, listed):
			return denied("only an admin may choose a host volume that the queue does not allow: %.128q is not among the allowed_volumes of queue %s, which `tender queue list` shows", source, queue)
		case !v.GetReadOnly() && !slices.ContainsFunc(allowed, func(a *tenderv1.AllowedVolume) bool { return listed(a) && !a.GetReadOnly() }):
			return denied("queue %s allows %s only read-only", queue, source)
		case !jobspec.UsesDocker(container) && (container.GetImage() != "" || target != source):
			return denied("under Mesos's containerizer, only an admin may mount a volume into an image, or at another path than its own")
		case !path.IsAbs(target) || path.Clean(target) != target || strings.Contains(target, ":"):
			return denied("only an admin may mount a volume at %.128q: give an absolute path with no . or .. and no colon", target)
		}
	}
	return nil
}

// CheckVolumes refuses a path below one that some queue may write to, where a task could put a link in its place.
func CheckVolumes(volumes Volumes) error {
	writers := map[string]string{} // by path
	queues := slices.Sorted(maps.Keys(volumes))
	for _, queue := range queues {
		for _, v := range volumes[queue] {
			if !v.GetReadOnly() {
				writers[v.GetHostPath()] = queue
			}
		}
	}
	for _, queue := range queues {
		for _, v := range volumes[queue] {
			for above := v.GetHostPath(); above != path.Dir(above); {
				if above = path.Dir(above); writers[above] != "" {
					return status.Errorf(codes.FailedPrecondition, "%s of queue %s lies below %s, where the tasks of queue %s could put a link in its place",
						v.GetHostPath(), queue, above, writers[above])
				}
			}
		}
	}
	return nil
}

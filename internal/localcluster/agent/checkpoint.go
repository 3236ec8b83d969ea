package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// A checkpoint is what to report of a task if the agent restarts now. The first,
// written before the task can run, says that it was cut short. The second has
// its true end.
type checkpoint struct {
	Framework mesos.FrameworkID `json:"framework_id"`
	End       mesos.TaskStatus  `json:"end"`
}

// checkpoints is a directory with a file for each run of a task and a line for
// each checkpoint. Nothing is synced: the files outlive the process, but maybe
// not a power cut.
type checkpoints string

func (dir checkpoints) path(run string) string { return filepath.Join(string(dir), run) }

func (dir checkpoints) save(run string, c checkpoint) error {
	line, err := json.Marshal(&c)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(dir.path(run), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	return cmp.Or(err, file.Close())
}

func (dir checkpoints) remove(run string) error { return os.RemoveAll(dir.path(run)) }

// load returns the last whole checkpoint of each run. A run without one never
// started, and is removed.
func (dir checkpoints) load() (map[string]checkpoint, error) {
	files, err := os.ReadDir(string(dir))
	if err != nil {
		return nil, err
	}
	latest := map[string]checkpoint{}
	for _, file := range files {
		run := file.Name()
		data, err := os.ReadFile(dir.path(run))
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(data) {
			if c := (checkpoint{}); json.Unmarshal(line, &c) == nil {
				latest[run] = c
			}
		}
		if _, ok := latest[run]; !ok {
			if err := dir.remove(run); err != nil {
				return nil, err
			}
		}
	}
	return latest, nil
}

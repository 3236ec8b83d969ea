package api

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

const (
	// titlesPerRead is how many neighbours are read at once for a watcher of many jobs, which tends to meet them together.
	titlesPerRead = 64
	maxTitleBytes = 4 << 20
	// bytesPerTitle is about what a title takes besides its text.
	bytesPerTitle = 256
)

// title is what every event tells of its job. It is not stored with each, since a job may have millions of events and 72 KiB of labels.
type title struct {
	name, owner string
	labels      map[string]string
}

// titles remembers those that a replica's watchers have needed lately. They never change.
type titles struct {
	store *store.Store
	reads reads

	mu    sync.Mutex
	byJob map[int64]title
	bytes int
}

// addTo returns a copy of an event that the feed has given, with its job's title. Titles are read in blocks of so many jobs.
func (t *titles) addTo(ctx context.Context, event *tenderv1.Event, jobs int64) (*tenderv1.Event, error) {
	id, _ := strconv.ParseInt(event.GetJobId(), 10, 64)
	if id == 0 { // a bookmark
		return event, nil
	}
	found, known := t.get(id)
	if !known {
		var err error
		if found, err = limited(ctx, t.reads, func() (title, error) { return t.read(ctx, id, jobs) }); err != nil {
			return nil, err
		}
	}
	titled := &tenderv1.Event{
		Cursor: event.GetCursor(), Time: event.GetTime(), JobId: event.GetJobId(), Queue: event.GetQueue(), Type: event.GetType(),
		Name: found.name, Owner: found.owner, Labels: found.labels,
	}
	titled.ProtoReflect().SetUnknown(event.ProtoReflect().GetUnknown())
	return titled, nil
}

func (t *titles) get(id int64) (title, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, known := t.byJob[id]
	return found, known
}

func (t *titles) read(ctx context.Context, id, jobs int64) (title, error) {
	if found, known := t.get(id); known { // Another watcher was first.
		return found, nil
	}
	rows, err := t.store.Queries().JobTitleListFrom(ctx, id-id%jobs, id-id%jobs+jobs)
	if err != nil {
		return title{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byJob == nil || t.bytes > maxTitleBytes {
		t.byJob, t.bytes = map[int64]title{}, 0
	}
	if _, known := t.byJob[id]; !known {
		t.byJob[id], t.bytes = title{}, t.bytes+bytesPerTitle // in case it has expired
	}
	for _, row := range rows {
		if t.byJob[row.JobID].owner != "" {
			continue
		}
		read := title{name: row.Name, owner: row.Owner}
		_ = json.Unmarshal(row.Labels, &read.labels) // Damaged labels must not stop the events.
		t.byJob[row.JobID], t.bytes = read, t.bytes+bytesPerTitle+len(row.Name)+len(row.Labels)
	}
	return t.byJob[id], nil
}

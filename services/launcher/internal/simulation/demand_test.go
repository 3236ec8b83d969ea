package simulation

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// demand gives only the lines that have changed, if the cursor is that of the last read.
func (s *store) demand(req *controlv1.GetDemandRequest) *controlv1.GetDemandResponse {
	resp, last := s.allLines(req), s.linesRead
	resp.ReplacesAll = req.GetCursor() == nil || req.GetCursor().GetVersion() != s.reads
	s.reads, s.linesRead = s.reads+1, map[int64]*controlv1.Line{}
	resp.Cursor = &controlv1.DemandCursor{Version: s.reads}
	resp.Lines = slices.DeleteFunc(resp.Lines, func(line *controlv1.Line) bool {
		s.linesRead[line.GetId()] = line
		return !resp.GetReplacesAll() && req.GetDepths()[line.GetId()] == 0 && proto.Equal(last[line.GetId()], line)
	})
	for _, id := range slices.Sorted(maps.Keys(last)) {
		if s.linesRead[id] == nil {
			resp.EmptyLines = append(resp.EmptyLines, id)
		}
	}
	return resp
}

// noteChangedLines reports whether a job's lines have changed, and if so has them read again.
func (s *store) noteChangedLines(jobs []*lifecycle.JobChange) (changed bool) {
	for _, change := range jobs {
		before := *s.job(change.Before.ID)
		after := before
		before.Job, after.Job = change.Before, change.After
		for _, retry := range []bool{false, true} {
			if before.line(retry) != after.line(retry) || before.startable(retry) != after.startable(retry) || retry && before.Ready != after.Ready {
				changed = changed || before.startable(retry)+after.startable(retry) > 0
				if s.linesRead[before.line(retry)] != nil {
					s.linesRead[before.line(retry)] = &controlv1.Line{}
				}
			}
		}
	}
	return changed
}

func (j *job) startable(retry bool) int32 {
	retries, fresh := j.Startable()
	if retry {
		return retries
	}
	return fresh
}

// allLines groups the jobs into lines as the real store does.
func (s *store) allLines(req *controlv1.GetDemandRequest) *controlv1.GetDemandResponse {
	resp := controlv1.GetDemandResponse{Cordoned: s.cordoned}
	for _, q := range s.queues {
		resp.Queues = append(resp.Queues, q.rules)
	}
	depth := func(line int64) int32 { return max(req.GetDepth(), req.GetDepths()[line]) }
	stand := func(j *job, retry bool, tasks int32) {
		if tasks == 0 || j.queue.paused {
			return
		}
		id := j.line(retry)
		i := slices.IndexFunc(resp.Lines, func(l *controlv1.Line) bool { return l.GetId() == id })
		if i < 0 {
			i = len(resp.Lines)
			resp.Lines = append(resp.Lines, &controlv1.Line{Id: id, Queue: j.queue.rules.GetName(), Shape: j.shape, Retry: retry})
			if retry && j.Suspects > 0 {
				resp.Lines[i].Shape = proto.CloneOf(j.shape)
				resp.Lines[i].Shape.Executor.Alone = true
			}
		}
		waiting := &controlv1.Waiting{JobId: int64(j.ID), Priority: j.priority, Tasks: tasks, Since: timestamppb.New(j.since)}
		for _, t := range j.tasks {
			if retry && t.Phase == lifecycle.Ready && len(waiting.Retries) < int(min(tasks, depth(id))) {
				waiting.Retries = append(waiting.Retries, &controlv1.Retry{Hostnames: []string{t.Attempt.Hostname}})
			}
		}
		resp.Lines[i].Jobs = append(resp.Lines[i].Jobs, waiting)
	}
	for _, j := range s.jobs {
		retries, fresh := j.Startable()
		stand(j, true, retries)
		stand(j, false, fresh)
	}
	for _, line := range resp.Lines {
		slices.SortStableFunc(line.Jobs, func(a, b *controlv1.Waiting) int { return cmp.Compare(b.GetPriority(), a.GetPriority()) })
		if depth := int(depth(line.GetId())); len(line.Jobs) > depth {
			line.Jobs, line.More = line.Jobs[:depth], true
		}
	}
	return &resp
}

// line is the id of the job's line. A job with max_per and running tasks shares it with no other.
func (j *job) line(retry bool) int64 {
	id := j.queue.number<<4 | int64(j.shapeIndex)<<1
	if retry {
		id |= 1
	}
	if retry && j.Suspects > 0 {
		id |= 1 << 6
	}
	if j.Policy.Timeout > 0 {
		id |= 1 << 7
	}
	if j.spread() && j.Counts.Running > 0 {
		id |= int64(j.ID) << 8
	}
	id |= int64(j.shape.GetGang()) << 32
	return id
}

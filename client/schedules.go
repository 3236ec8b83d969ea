package client

import (
	"context"
	"iter"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// ListSchedules yields the schedules by name, without their jobs. An error is the last thing that it yields.
func (c *Client) ListSchedules(ctx context.Context) iter.Seq2[*tenderv1.Schedule, error] {
	return pages("", func(token string) ([]*tenderv1.Schedule, string, error) {
		resp, err := c.Schedules.ListSchedules(ctx, &tenderv1.ListSchedulesRequest{PageSize: 1000, PageToken: token})
		return resp.GetSchedules(), resp.GetNextPageToken(), err
	})
}

// ListScheduleRuns yields a schedule's records, newest first. An error is the last thing that it yields.
func (c *Client) ListScheduleRuns(ctx context.Context, name string) iter.Seq2[*tenderv1.ScheduleRun, error] {
	return pages("", func(token string) ([]*tenderv1.ScheduleRun, string, error) {
		resp, err := c.Schedules.ListScheduleRuns(ctx, &tenderv1.ListScheduleRunsRequest{Name: name, PageToken: token})
		return resp.GetRuns(), resp.GetNextPageToken(), err
	})
}

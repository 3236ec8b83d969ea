package follow

import (
	"context"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const tasksPerPage, pagesKept = 100, 1000

// Parameters reads tasks' parameters, which events and outputs lack. It reads a page of tasks at a time.
type Parameters struct {
	Client *client.Client
	pages  map[taskPage][]*tenderv1.Task
}

type taskPage struct {
	job   string
	first int32
}

// Of returns none if they cannot be read, since an event can outlast its job.
func (p *Parameters) Of(ctx context.Context, job string, index int32) map[string]string {
	if p.pages == nil || len(p.pages) > pagesKept {
		p.pages = map[taskPage][]*tenderv1.Task{}
	}
	page, firstPage := taskPage{job, index - index%tasksPerPage}, p.pages[taskPage{job, 0}]
	if len(firstPage) > 0 && len(firstPage[0].GetParameters()) == 0 { // Then no task of the job has any.
		return nil
	}
	tasks, read := p.pages[page]
	if !read {
		resp, _ := p.Client.Jobs.ListTasks(ctx, &tenderv1.ListTasksRequest{Id: job, First: page.first, PageSize: tasksPerPage, View: tenderv1.TaskView_TASK_VIEW_BRIEF})
		tasks = resp.GetTasks()
		p.pages[page] = tasks
	}
	for _, task := range tasks {
		if task.GetIndex() == index {
			return task.GetParameters()
		}
	}
	return nil
}

// AddTo gives an event's task its parameters.
func (p *Parameters) AddTo(ctx context.Context, event *tenderv1.Event) {
	if task := event.GetTask(); task != nil {
		task.Parameters = p.Of(ctx, event.GetJobId(), task.GetIndex())
	}
}

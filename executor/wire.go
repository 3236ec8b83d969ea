package executor

import "encoding/json"

// These are the parts of Mesos's executor.proto that the package uses, as JSON.

type (
	callType  string
	eventType string
	taskState string
)

const (
	callSubscribe callType = "SUBSCRIBE"
	callUpdate    callType = "UPDATE"
	callMessage   callType = "MESSAGE"

	eventSubscribed   eventType = "SUBSCRIBED"
	eventLaunch       eventType = "LAUNCH"
	eventKill         eventType = "KILL"
	eventAcknowledged eventType = "ACKNOWLEDGED"
	eventMessage      eventType = "MESSAGE"
	eventShutdown     eventType = "SHUTDOWN"
	eventError        eventType = "ERROR"

	taskRunning  taskState = "TASK_RUNNING"
	taskFinished taskState = "TASK_FINISHED"
	taskFailed   taskState = "TASK_FAILED"
	taskKilled   taskState = "TASK_KILLED"
	taskDropped  taskState = "TASK_DROPPED"
)

type id struct {
	Value string `json:"value"`
}

type call struct {
	Type        callType   `json:"type"`
	FrameworkID id         `json:"framework_id"`
	ExecutorID  id         `json:"executor_id"`
	Subscribe   *subscribe `json:"subscribe,omitempty"`
	Update      *update    `json:"update,omitempty"`
	Message     *message   `json:"message,omitempty"`
}

type subscribe struct {
	Tasks   []json.RawMessage `json:"unacknowledged_tasks,omitempty"`
	Updates []update          `json:"unacknowledged_updates,omitempty"`
}

type update struct {
	Status status `json:"status"`
}

type status struct {
	TaskID id `json:"task_id"`
	// Mesos does not fill this in, and Tender takes a result only from a status that has it.
	ExecutorID id        `json:"executor_id"`
	State      taskState `json:"state"`
	Source     string    `json:"source"`
	UUID       []byte    `json:"uuid"`
	Message    string    `json:"message,omitempty"`
	Data       []byte    `json:"data,omitempty"`
	Labels     labels    `json:"labels,omitzero"`
}

type labels struct {
	Labels []label `json:"labels"`
}

type label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

type message struct {
	Data []byte `json:"data"`
}

type event struct {
	Type       eventType `json:"type"`
	Subscribed struct {
		Executor struct {
			Data []byte `json:"data"`
		} `json:"executor_info"`
		Agent struct {
			Hostname string `json:"hostname"`
		} `json:"agent_info"`
	} `json:"subscribed"`
	Launch struct {
		Task taskInfo `json:"task"`
	} `json:"launch"`
	Kill struct {
		TaskID id `json:"task_id"`
	} `json:"kill"`
	Acknowledged struct {
		TaskID id     `json:"task_id"`
		UUID   []byte `json:"uuid"`
	} `json:"acknowledged"`
	Message message `json:"message"`
	Error   struct {
		Message string `json:"message"`
	} `json:"error"`

	record record
}

// record is the JSON of an event.
type record []byte

// task is the whole task of a LAUNCH. Only a new subscription needs that, so a launch
// does not pay for cutting it out.
func (r record) task() json.RawMessage {
	var e struct {
		Launch struct {
			Task json.RawMessage `json:"task"`
		} `json:"launch"`
	}
	_ = json.Unmarshal(r, &e) // It has been read before.
	return e.Launch.Task
}

type taskInfo struct {
	TaskID id     `json:"task_id"`
	Data   []byte `json:"data"`
	Labels labels `json:"labels"`
}

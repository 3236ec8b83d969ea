package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"syscall"

	agentapi "github.com/mesos/mesos-go/api/v1/lib/agent"

	"github.com/tender-scheduler/tender/internal/local/localcluster/wire"
)

// maxRead is the most that one read returns, in bytes.
const maxRead = 64 << 10

// Handler serves the agent's READ_FILE and GET_CONTAINERS calls, and /files/read.
func (a *Agent) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /api/v1", operatorAPI(a.sandboxes.read, a.containers))
	mux.Handle("GET /files/read", wire.Handler(a.serveRead))
	return mux
}

// SimulatedHandler serves the files of simulated agents' tasks: an empty stdout and stderr.
func SimulatedHandler() http.Handler {
	read := fileReader(func(path string, _, _ uint64) (*agentapi.Response_ReadFile, *wire.Refusal) {
		if match := virtualPath.FindStringSubmatch(path); match == nil || (match[3] != "stdout" && match[3] != "stderr") {
			return nil, noSuchFile
		}
		return &agentapi.Response_ReadFile{}, nil
	})
	return operatorAPI(read, func() *agentapi.Response_GetContainers { return &agentapi.Response_GetContainers{} })
}

var noSuchFile = &wire.Refusal{Status: http.StatusNotFound, Text: "No such file in a sandbox"}

// A fileReader reads from a virtual path.
type fileReader func(path string, offset, length uint64) (*agentapi.Response_ReadFile, *wire.Refusal)

func operatorAPI(files fileReader, containers func() *agentapi.Response_GetContainers) http.Handler {
	return wire.Handler(func(w http.ResponseWriter, r *http.Request) *wire.Refusal {
		var call agentapi.Call
		switch refusal := wire.Read(r, &call); {
		case refusal != nil:
			return refusal
		case call.Type == agentapi.Call_GET_CONTAINERS:
			return wire.Reply(w, r, &agentapi.Response{Type: agentapi.Response_GET_CONTAINERS, GetContainers: containers()})
		case call.Type == agentapi.Call_READ_FILE:
			return files.serve(w, r, call.ReadFile)
		default:
			return wire.Unimplemented(call.Type)
		}
	})
}

func (readFile fileReader) serve(w http.ResponseWriter, r *http.Request, read *agentapi.Call_ReadFile) *wire.Refusal {
	if read == nil {
		return wire.BadRequest("Expecting 'read_file' to be present")
	}
	content, refusal := readFile(read.Path, read.Offset, *cmp.Or(read.Length, new(uint64(maxRead))))
	if refusal != nil {
		return refusal
	}
	return wire.Reply(w, r, &agentapi.Response{Type: agentapi.Response_READ_FILE, ReadFile: content})
}

// serveRead answers /files/read, in which an offset of -1 asks for
// the size and a length of -1 for as much as there is.
func (a *Agent) serveRead(w http.ResponseWriter, r *http.Request) *wire.Refusal {
	query := r.URL.Query()
	offset, offsetErr := strconv.ParseInt(cmp.Or(query.Get("offset"), "-1"), 10, 64)
	length, lengthErr := strconv.ParseInt(cmp.Or(query.Get("length"), "-1"), 10, 64)
	if offsetErr != nil || lengthErr != nil || min(offset, length) < -1 {
		return wire.BadRequest("Expecting 'offset' and 'length' to be integers of -1 or more")
	}
	// Unsigned, -1 lies beyond every size.
	content, refusal := a.sandboxes.read(query.Get("path"), uint64(offset), uint64(length))
	if refusal != nil {
		return refusal
	}
	if offset == -1 {
		offset = int64(content.Size_)
	}
	w.Header().Set("Content-Type", string(wire.JSON))
	_ = json.NewEncoder(w).Encode(struct { // The client has left if this fails.
		Data   string `json:"data"`
		Offset int64  `json:"offset"`
	}{string(content.Data), offset})
	return nil
}

var virtualPath = regexp.MustCompile(`^/frameworks/([^/]+)/executors/([^/]+)/runs/latest(?:/+(.*))?$`)

func (dir sandboxes) read(path string, offset, length uint64) (*agentapi.Response_ReadFile, *wire.Refusal) {
	file, err := dir.open(path)
	if err != nil {
		return nil, noSuchFile
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, wire.BadRequest("Only regular files can be read")
	}
	size := uint64(info.Size())
	offset = min(offset, size)
	data := make([]byte, min(length, size-offset, maxRead))
	n, err := file.ReadAt(data, int64(offset))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, &wire.Refusal{Status: http.StatusInternalServerError, Text: err.Error()}
	}
	return &agentapi.Response_ReadFile{Size_: size, Data: data[:n]}, nil
}

// open resolves a virtual path. Neither ".." nor a link can lead out of its sandbox.
func (dir sandboxes) open(path string) (*os.File, error) {
	match := virtualPath.FindStringSubmatch(path)
	if match == nil || wire.CheckID(match[1]) != nil || wire.CheckID(match[2]) != nil {
		return nil, os.ErrNotExist
	}
	all, err := os.OpenRoot(string(dir))
	if err != nil {
		return nil, err
	}
	defer all.Close()
	box, err := all.OpenRoot(match[1] + "/" + match[2])
	if err != nil {
		return nil, err
	}
	defer box.Close()
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	return box.OpenFile(cmp.Or(match[3], "."), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

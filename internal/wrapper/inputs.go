package wrapper

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"strconv"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/attemptclient"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// fetchInputs puts the outputs of parents, by their entries in after, into the sandbox.
func fetchInputs(ctx context.Context, queue *attemptclient.Client, sandbox string, parents map[int32]string) error {
	if len(parents) == 0 {
		return nil
	}
	root, err := os.OpenRoot(sandbox)
	if err != nil {
		return err
	}
	defer root.Close()
	for entry, name := range parents {
		p := parent{queue: queue, root: root, entry: entry, dir: path.Join(jobspec.InputsDir, name)}
		if err := p.fetch(ctx); err != nil {
			return fmt.Errorf("the outputs of %q cannot be fetched: %w", name, err)
		}
	}
	return nil
}

// parent fetches one parent's outputs.
type parent struct {
	queue *attemptclient.Client
	root  *os.Root
	entry int32
	dir   string
	// piece was the last to be fetched, from piecePath. The next file may lie in it too.
	piece     []byte
	piecePath string
}

func (p *parent) fetch(ctx context.Context) error {
	if err := p.root.MkdirAll(p.dir, 0o755); err != nil {
		return err
	}
	for last := (&controlv1.StoredFile{}); ; {
		reply, err := p.queue.Get(ctx, fmt.Sprintf("%s%d/files/%d?after=%s", ParentsPath, p.entry, last.GetIndex(), url.QueryEscape(last.GetPath())))
		var page controlv1.StoredFiles
		if err = cmp.Or(err, proto.Unmarshal(reply, &page)); err != nil {
			return err
		}
		for _, last = range page.GetFiles() {
			if err := p.write(ctx, last); err != nil {
				return err
			}
		}
		if len(page.GetFiles()) < FilesPerPage {
			return nil
		}
	}
}

func (p *parent) write(ctx context.Context, file *controlv1.StoredFile) (err error) {
	name := path.Join(p.dir, strconv.Itoa(int(file.GetIndex())), file.GetPath())
	if file.GetDirectory() {
		return p.root.MkdirAll(name, 0o755)
	} else if err := p.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	if file.GetExecutable() {
		mode = 0o755
	}
	out, err := p.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, out.Close()) }()
	for at, end := file.GetOffset(), file.GetOffset()+file.GetSize(); at < end; {
		if wanted := fmt.Sprintf("%s%d/%d/pieces/%d", ParentsPath, p.entry, file.GetIndex(), at/PieceBytes); wanted != p.piecePath {
			if p.piece, err = p.queue.Get(ctx, wanted); err != nil {
				return err
			}
			p.piecePath = wanted
		}
		from, length := at%PieceBytes, min(end-at, PieceBytes-at%PieceBytes)
		if int64(len(p.piece)) < from+length {
			return fmt.Errorf("%q is stored only in part", file.GetPath())
		} else if _, err := out.Write(p.piece[from : from+length]); err != nil {
			return err
		}
		at += length
	}
	return nil
}

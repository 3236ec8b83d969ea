package wrapper

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/attemptclient"
	"github.com/tender-scheduler/tender/internal/core/jobspec"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Outputs go between the wrapper and the job-queue in pieces of their bytes and pages of their names, under these paths of the attempt's URL.
const (
	// PiecesPath and FilesPath are followed by the number of a piece, and of a page.
	PiecesPath = "/outputs/pieces/"
	FilesPath  = "/outputs/files/"
	// ParentsPath is followed by ENTRY/INDEX/pieces/NUMBER, or by ENTRY/files/INDEX?after=PATH.
	ParentsPath = "/parents/"

	PieceBytes   = 1 << 20
	FilesPerPage = 500
)

// storeOutputs stores the bytes first, so that every name that is stored has them.
func storeOutputs(ctx context.Context, queue *attemptclient.Client, sandbox string, t *controlv1.Transfers, secrets []*tenderv1.Secret) error {
	root, err := os.OpenRoot(sandbox)
	if err != nil {
		return err
	}
	defer root.Close()
	var secretFiles []string
	for _, secret := range secrets {
		secretFiles = append(secretFiles, path.Clean(secret.GetFile()))
	}
	files, err := findOutputs(root, t.GetOutputs(), secretFiles)
	if err != nil {
		return err
	}
	var size int64
	for _, file := range files {
		file.Offset, size = size, size+file.GetSize()
	}
	if size > t.GetMaxBytes() {
		return fmt.Errorf("its outputs have %d bytes, and the job-queue's --max-outputs is %d", size, t.GetMaxBytes())
	}
	pieces := bufio.NewWriterSize(&pieceWriter{put: func(n int, piece []byte) error { return queue.Put(ctx, PiecesPath+strconv.Itoa(n), piece) }}, PieceBytes)
	for _, file := range files {
		if err := copyOutput(pieces, root, file); err != nil {
			return fmt.Errorf("its output %q cannot be stored: %w", file.GetPath(), err)
		}
	}
	err = pieces.Flush()
	for n := 0; err == nil && n*FilesPerPage < len(files); n++ {
		var page []byte
		if page, err = proto.Marshal(&controlv1.StoredFiles{Files: files[n*FilesPerPage : min((n+1)*FilesPerPage, len(files))]}); err == nil {
			err = queue.Put(ctx, FilesPath+strconv.Itoa(n), page)
		}
	}
	if err != nil {
		return fmt.Errorf("its outputs cannot be stored: %w", err)
	}
	return nil
}

// pieceWriter stores each write as a piece. Behind a buffer that gets smaller writes, all but the last are full.
type pieceWriter struct {
	put    func(n int, piece []byte) error
	stored int
}

func (w *pieceWriter) Write(piece []byte) (int, error) {
	w.stored++
	return len(piece), w.put(w.stored-1, piece)
}

func copyOutput(to io.Writer, root *os.Root, file *controlv1.StoredFile) error {
	if file.GetDirectory() {
		return nil
	}
	in, err := root.Open(file.GetPath())
	if err != nil {
		return err
	}
	defer in.Close()
	copied, err := io.Copy(to, io.LimitReader(in, file.GetSize()+1))
	if err == nil && copied != file.GetSize() {
		err = errors.New("it changed after the command had ended")
	}
	return err
}

// finder gathers the files below a sandbox's root, by path. It follows links, but not out of that.
type finder struct {
	root *os.Root
	// own are Tender's and Mesos's files, which count only if they are named.
	own   []string
	found map[string]*controlv1.StoredFile
}

// findOutputs lists them by path.
func findOutputs(root *os.Root, entries, secretFiles []string) ([]*controlv1.StoredFile, error) {
	f := finder{root, append(secretFiles, "stdout", "stderr", jobspec.InputsDir), map[string]*controlv1.StoredFile{}}
	for _, entry := range entries {
		entry = path.Clean(entry)
		names := []string{entry}
		if _, err := root.Lstat(entry); err != nil && strings.ContainsAny(entry, `*?[\`) {
			if names, err = fs.Glob(root.FS(), entry); err != nil {
				return nil, err
			}
			names = slices.DeleteFunc(names, func(name string) bool { return f.isOwn(name, entry) })
		}
		for _, name := range names {
			if err := f.add(name); err != nil {
				return nil, err
			}
		}
	}
	return slices.SortedFunc(maps.Values(f.found), func(a, b *controlv1.StoredFile) int { return strings.Compare(a.GetPath(), b.GetPath()) }), nil
}

// isOwn reports whether a pattern has come upon one of the own files, without naming it.
func (f finder) isOwn(name, pattern string) bool {
	return slices.ContainsFunc(f.own, func(own string) bool {
		return name == own || strings.HasPrefix(name, own+"/") && !strings.HasPrefix(pattern, own+"/")
	})
}

func (f finder) add(name string) error {
	info, err := f.root.Stat(name)
	_, absent := f.root.Lstat(name)
	switch {
	case errors.Is(absent, fs.ErrNotExist), errors.Is(absent, syscall.ENOTDIR):
		return fmt.Errorf("its output %q is missing", name)
	case err != nil:
		return fmt.Errorf("its output %q cannot be read, or is a link that is absolute, or leads round, nowhere or out of the sandbox: %w", name, errors.Unwrap(err))
	case len(name) > jobspec.MaxOutputPathBytes:
		return fmt.Errorf("the path of its output %.100q… has over %d bytes", name, jobspec.MaxOutputPathBytes)
	case !utf8.ValidString(name):
		return fmt.Errorf("the name of its output %q is not UTF-8", name)
	case len(f.found) >= jobspec.MaxOutputs && f.found[name] == nil:
		return fmt.Errorf("it has over %d outputs: pack them into an archive", jobspec.MaxOutputs)
	case info.IsDir():
		return f.addDir(name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("its output %q is neither a file nor a directory", name)
	}
	f.found[name] = &controlv1.StoredFile{Path: name, Size: info.Size(), Executable: info.Mode()&0o100 != 0}
	return nil
}

func (f finder) addDir(dir string) error {
	entries, err := fs.ReadDir(f.root.FS(), dir)
	if err != nil {
		return fmt.Errorf("its output %q cannot be read: %w", dir, err)
	} else if len(entries) == 0 {
		f.found[dir] = &controlv1.StoredFile{Path: dir, Directory: true}
	}
	for _, entry := range entries {
		if name := path.Join(dir, entry.Name()); !slices.Contains(f.own, name) {
			if err := f.add(name); err != nil {
				return err
			}
		}
	}
	return nil
}

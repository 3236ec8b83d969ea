package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/internal/archive"
	"github.com/tender-scheduler/tender/internal/validation"
)

// anchorFiles makes the files that a job file lists independent of where that is.
func (s source) anchorFiles() {
	dir, _ := filepath.Split(s.file)
	for i, path := range s.spec.GetFiles() {
		if path != "" && !filepath.IsAbs(path) {
			s.spec.Files[i] = dir + path // Join would turn . into the directory's name
		}
	}
}

// checkFiles finds a missing file before any is sent.
func (s source) checkFiles() error {
	var problems validation.Error
	for i, path := range s.spec.GetFiles() {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			problems.Add(validation.Index("files", i), "there is no file or directory "+path)
		}
	}
	return s.locate(problems)
}

// uploadFiles turns the specs' files into uploads.
func (a *app) uploadFiles(ctx context.Context, c *client.Client, sources []source) error {
	ids := map[string]string{}
	for _, s := range sources {
		if len(s.spec.GetFiles()) == 0 {
			continue
		}
		paths := strings.Join(s.spec.GetFiles(), "\x00")
		if ids[paths] == "" {
			upload, err := c.UploadFiles(ctx, s.spec.GetFiles()...)
			if err != nil {
				return err
			}
			ids[paths] = upload.GetId()
			if err := a.warnOfNames(ctx, s.spec.GetFiles()); err != nil {
				return err
			}
		}
		s.spec.Files, s.spec.Uploads = nil, append(s.spec.Uploads, ids[paths])
	}
	return nil
}

// warnOfNames does not refuse, since a local cluster unpacks any name.
func (a *app) warnOfNames(ctx context.Context, paths []string) error {
	if a.fixedCluster {
		return nil
	}
	files, err := archive.OutsideASCII(ctx, paths...)
	if len(files) > 0 {
		a.stderr.printf("warning: Mesos's fetcher cannot unpack a name outside ASCII, so on Mesos no task will start: rename %s\n",
			visible(someOf(files[:min(len(files), warnedFiles)], len(files))))
	}
	return err
}

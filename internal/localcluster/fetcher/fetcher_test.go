package fetcher

import (
	"archive/tar"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFetcher(t *testing.T, cacheBytes int64) *Fetcher {
	t.Helper()
	f, err := New(filepath.Join(t.TempDir(), "cache"), cacheBytes)
	check(t, err)
	return f
}

func newSandbox(t *testing.T) *os.Root {
	t.Helper()
	sandbox, err := os.OpenRoot(t.TempDir())
	check(t, err)
	t.Cleanup(func() { sandbox.Close() })
	return sandbox
}

func TestEachKindOfArchiveIsExtracted(t *testing.T) {
	for archive, want := range map[string]struct {
		name string
		mode os.FileMode
	}{
		"pkg.tar":     {"pkg/link", 0o755},
		"pkg.tgz":     {"pkg/link", 0o755},
		"pkg.tar.bz2": {"pkg/link", 0o755},
		"pkg.tar.xz":  {"pkg/link", 0o755},
		"pkg.zip":     {"pkg/link", 0o755},
		"run.sh.gz":   {"run.sh", 0o644},
	} {
		t.Run(archive, func(t *testing.T) {
			path, err := filepath.Abs(filepath.Join("testdata", archive))
			check(t, err)
			f, sandbox := newFetcher(t, 1<<20), newSandbox(t)
			for _, cache := range []bool{false, true} { // The second overwrites the first.
				check(t, f.Fetch(t.Context(), sandbox, mesos.CommandInfo_URI{Value: path, Cache: &cache}))
				content, err := sandbox.ReadFile(want.name)
				check(t, err)
				info, err := sandbox.Stat(want.name)
				check(t, err)
				if string(content) != "#!/bin/sh\n" || info.Mode() != want.mode {
					t.Errorf("got %q with mode %v", content, info.Mode())
				}
			}
		})
	}
}

func TestArchivesStayInTheSandbox(t *testing.T) {
	outside := t.TempDir()
	existing := filepath.Join(outside, "existing")
	check(t, os.WriteFile(existing, nil, 0o644))
	for name, headers := range map[string][]tar.Header{
		"dots":      {{Name: "../" + filepath.Base(outside) + "/new"}},
		"absolute":  {{Name: outside + "/new"}},
		"symlink":   {{Name: "door", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "door/new"}},
		"hard link": {{Name: "twin", Typeflag: tar.TypeLink, Linkname: existing}},
	} {
		var archive bytes.Buffer
		entries := tar.NewWriter(&archive)
		for _, header := range headers {
			check(t, entries.WriteHeader(&header))
		}
		check(t, entries.Close())
		path := filepath.Join(t.TempDir(), "a.tar")
		check(t, os.WriteFile(path, archive.Bytes(), 0o644))

		err := newFetcher(t, 0).Fetch(t.Context(), newSandbox(t), mesos.CommandInfo_URI{Value: path})
		if files, _ := os.ReadDir(outside); err == nil || len(files) != 1 {
			t.Errorf("%s: got %v, and outside are %v", name, err, files)
		}
	}
}

// fileServer serves ten bytes at every path and lists the paths asked for.
func fileServer(t *testing.T) (url string, requests func() []string) {
	t.Helper()
	var (
		mu    sync.Mutex
		paths []string
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		paths = append(paths, r.URL.Path)
		_, _ = io.WriteString(w, "0123456789")
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(paths)
	}
}

func TestCacheDownloadsOnceForManyTasks(t *testing.T) {
	url, requests := fileServer(t)
	f := newFetcher(t, 100)
	var tasks sync.WaitGroup
	for range 20 {
		sandbox := newSandbox(t)
		tasks.Go(func() {
			err := f.Fetch(t.Context(), sandbox, mesos.CommandInfo_URI{Value: url + "/a", Cache: new(true)})
			if content, _ := sandbox.ReadFile("a"); err != nil || len(content) != 10 {
				t.Errorf("got %q, %v", content, err)
			}
		})
	}
	tasks.Wait()
	if got := requests(); len(got) != 1 {
		t.Errorf("requests: %v", got)
	}
}

func TestCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	url, requests := fileServer(t)
	f, sandbox := newFetcher(t, 20), newSandbox(t)
	for _, path := range []string{"/a", "/b", "/a", "/c", "/a", "/b"} {
		check(t, f.Fetch(t.Context(), sandbox, mesos.CommandInfo_URI{Value: url + path, Cache: new(true)}))
	}
	if got, want := requests(), []string{"/a", "/b", "/c", "/b"}; !slices.Equal(got, want) {
		t.Errorf("got requests %v, want %v", got, want)
	}
	if files, _ := os.ReadDir(f.cache.dir); len(files) != 2 {
		t.Errorf("the cache holds %v", files)
	}
}

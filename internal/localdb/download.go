package localdb

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	embedded "github.com/fergusstrange/embedded-postgres"
)

// releases gives the release to download for each major version.
var releases = map[int]embedded.PostgresVersion{
	anyMajor: embedded.V18,
	15:       embedded.V15,
	16:       embedded.V16,
	17:       embedded.V17,
	18:       embedded.V18,
}

// cacheDir returns where downloads are kept. Root's must be outside its home,
// because Postgres finds its libraries by their real paths.
func cacheDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/cache/tender", nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "tender"), err
}

// download returns the directory of a major version's binaries in the cache,
// fetching them first if they are not there.
func (s sources) download(ctx context.Context, major int, logger *slog.Logger) (string, error) {
	release, ok := releases[major]
	if !ok {
		return "", fmt.Errorf("no download is known for version %d", major)
	}
	cache, err := s.cacheDir()
	if err != nil {
		return "", fmt.Errorf("find a place to download Postgres to: %w", err)
	}
	home := filepath.Join(cache, "postgres-"+string(release))

	// The library takes no context, so a cancelled fetch finishes unobserved.
	result := make(chan error, 1)
	go func() { result <- s.install(ctx, release, home, logger) }()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-result:
		if err != nil {
			return "", fmt.Errorf("download Postgres %s (or install it yourself): %w", release, err)
		}
		return filepath.Join(home, "bin"), nil
	}
}

// install puts a release at home, whole or not at all, unless it is there
// already. Processes that race to do so take turns.
func (s sources) install(ctx context.Context, release embedded.PostgresVersion, home string, logger *slog.Logger) error {
	if exists(home) {
		return nil
	}
	cache := filepath.Dir(home)
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return err
	}
	lock, err := openLocked(ctx, home+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if exists(home) {
		return nil
	}

	logger.Info("downloading Postgres", "version", release, "from", s.repository, "to", home)
	scratch := home + ".new"
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	tree, err := s.fetch(release, scratch)
	if err != nil {
		return err
	}
	// Whatever the umask, root's download must be open to the Postgres account.
	if err := os.Chmod(cache, 0o755); err != nil {
		return err
	}
	if err := filepath.WalkDir(tree, makeReadable); err != nil {
		return err
	}
	return os.Rename(tree, home)
}

// fetch unpacks a release somewhere under scratch and returns where.
//
// The library downloads only as a step of Start, so Start is made to fail at
// the step after: clearing the data path, which os.RemoveAll refuses to do for
// a path that ends in a dot. Between the two steps it creates the runtime path,
// which therefore shows that the download is complete.
func (s sources) fetch(release embedded.PostgresVersion, scratch string) (string, error) {
	tree, complete := filepath.Join(scratch, "tree"), filepath.Join(scratch, "complete")
	err := embedded.NewDatabase(embedded.DefaultConfig().
		Version(release).
		BinaryRepositoryURL(s.repository).
		CachePath(scratch).
		BinariesPath(tree).
		RuntimePath(complete).
		DataPath(complete + "/.").
		Port(0), // Start first checks that the port is free
	).Start()
	if !exists(complete) {
		return "", err
	}
	return tree, nil
}

// makeReadable is an [fs.WalkDirFunc] that lets everyone read and run whatever
// the owner can.
func makeReadable(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.Type() == fs.ModeSymlink {
		return err
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if info.Mode()&0o100 != 0 {
		return os.Chmod(path, 0o755)
	}
	return os.Chmod(path, 0o644)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

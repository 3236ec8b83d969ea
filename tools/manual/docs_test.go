package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

var (
	repository = os.DirFS("../..")

	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	headingLine = regexp.MustCompile(`(?m)^#+ (.*)`)
	linkTarget  = regexp.MustCompile(`\]\(([^):]+)\)`) // a URL has a colon
	pageMention = regexp.MustCompile(`\bdocs/[\w/-]+\.(?:md|svg)(?:#[\w-]+)?`)
)

func read(name string) string { return string(testkit.Must(fs.ReadFile(repository, name))) }

func prose(name string) string { return codeBlock.ReplaceAllString(read(name), "") }

// sources lists the repository's files whose names end in one of the suffixes.
func sources(t *testing.T, suffixes ...string) (names []string) {
	t.Helper()
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", ".bin", ".deps", "bin", "dist"}, name) {
			return fs.SkipDir
		}
		if slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
			names = append(names, name)
		}
		return err
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d files that end in %v: %v", len(names), suffixes, err)
	}
	return names
}

// follow checks a path from the repository's root, which may end in an anchor.
func follow(target string) error {
	name, fragment, anchored := strings.Cut(target, "#")
	if _, err := fs.Stat(repository, name); err != nil || !anchored {
		return err
	}
	for _, heading := range headingLine.FindAllStringSubmatch(prose(name), -1) {
		if anchor(heading[1]) == "#"+fragment {
			return nil
		}
	}
	return fmt.Errorf("%s has no heading for #%s", name, fragment)
}

func TestNoLinkIsBroken(t *testing.T) {
	for _, name := range sources(t, ".md") {
		for _, link := range linkTarget.FindAllStringSubmatch(prose(name), -1) {
			target := path.Join(path.Dir(name), link[1])
			if strings.HasPrefix(link[1], "#") {
				target = name + link[1]
			}
			if err := follow(target); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestThePagesThatCodeMentionsExist(t *testing.T) {
	for _, name := range sources(t, ".go", ".proto", ".yaml", ".js", "Makefile") {
		for _, target := range pageMention.FindAllString(read(name), -1) {
			if err := follow(target); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestTheManualListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	for _, name := range sources(t, ".md") {
		if page, isPage := strings.CutPrefix(name, "docs/"); isPage && name != index && !strings.Contains(read(index), "]("+page+")") {
			t.Errorf("%s has no link to %s", index, page)
		}
	}
}

func TestTheTutorialAndTheGuidesStayShort(t *testing.T) {
	words := 0
	for _, name := range append(testkit.Must(fs.Glob(repository, "docs/guides/*.md")), "docs/tutorial.md") {
		words += len(strings.Fields(read(name)))
	}
	if words >= 15000 {
		t.Errorf("they have %d words, and should stay under 15,000: move what is rare to the reference", words)
	}
}

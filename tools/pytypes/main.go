// Pytypes writes the public API's messages and enums as Python, with the REST route of each request.
//
//	buf build proto --output - | pytypes > api.py
package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

func main() {
	log.SetFlags(0)
	files, err := readFiles(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(module(files))
}

// readFiles finds the public API in a FileDescriptorSet.
func readFiles(r io.Reader) ([]protoreflect.FileDescriptor, error) {
	encoded, err := io.ReadAll(r)
	set := new(descriptorpb.FileDescriptorSet)
	if err := cmp.Or(err, proto.Unmarshal(encoded, set)); err != nil {
		return nil, err
	}
	registry, err := protodesc.NewFiles(set)
	if err != nil {
		return nil, err
	}
	public := func(yield func(protoreflect.FileDescriptor) bool) { registry.RangeFilesByPackage("tender.v1", yield) }
	return slices.SortedFunc(public, func(a, b protoreflect.FileDescriptor) int { return cmp.Compare(a.Path(), b.Path()) }), nil
}

// list is any of protoreflect's lists.
type list[T any] interface {
	Len() int
	Get(int) T
}

func all[T any](l list[T]) []T {
	items := make([]T, l.Len())
	for i := range items {
		items[i] = l.Get(i)
	}
	return items
}

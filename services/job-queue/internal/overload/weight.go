package overload

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	// fieldBytes is about what a field or a list's item takes in memory, besides its content.
	fieldBytes = 16
	maxWeight  = 64 << 20
	// maxUploadWeight is for each request of a stream, which takes no share of memory.
	maxUploadWeight = 6 << 20
)

var errTooManyParts = status.Errorf(codes.InvalidArgument,
	"the request has so many parts that it would take over %d MiB once decoded: split it, into batches of 10000 specs at most", maxWeight>>20)

var errTooManyChunks = status.Error(codes.InvalidArgument, "the request has too many chunks: send 100,000 at most in each")

// weigh estimates the bytes that a message takes once it is decoded. Its size says little:
// a spec of three bytes takes hundreds.
func weigh(wire []byte, message protoreflect.MessageDescriptor) int64 {
	fields := message.Fields()
	weight := int64(fields.Len()) * fieldBytes
	for len(wire) > 0 {
		number, wireType, size := protowire.ConsumeField(wire)
		if size < 0 {
			break // so will decoding
		}
		if field := fields.ByNumber(number); field != nil && field.Message() != nil && wireType == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(wire)
			inner, _ := protowire.ConsumeBytes(wire[tagSize:])
			weight += weigh(inner, field.Message())
		} else {
			weight += int64(size) + fieldBytes
		}
		wire = wire[size:]
	}
	return weight
}

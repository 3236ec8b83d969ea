package client

import (
	"context"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAStreamIsResumedOnlyIfItsTokenEndedAndThereIsAnother(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	held := token{source: func(context.Context) (string, error) { return "new", nil }}
	for code, want := range map[codes.Code]bool{codes.Unauthenticated: true, codes.Canceled: true, codes.PermissionDenied: false} {
		err := status.Error(code, "")
		if got := held.replaced(t.Context(), "old", err); got != want {
			t.Errorf("after %v: got %t", code, got)
		}
		if held.replaced(t.Context(), "new", err) || held.replaced(ended, "old", err) {
			t.Errorf("after %v, it is resumed with the same token, or for a caller who has left", code)
		}
	}
}

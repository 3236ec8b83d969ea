//go:build s3

package e2e

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// seaweedFlags give each of SeaweedFS's ports a free number. The last is that of S3.
func seaweedFlags(t *testing.T) (flags []string, address string) {
	t.Helper()
	for _, service := range []string{"master", "volume", "filer", "s3"} {
		for _, port := range []string{"port.grpc", "port"} {
			free := testkit.Listen(t)
			defer free.Close()
			flags, address = append(flags, fmt.Sprintf("-%s.%s=%d", service, port, free.Addr().(*net.TCPAddr).Port)), free.Addr().String()
		}
	}
	return flags, address
}

// startSeaweedFS starts an S3 server that has the bucket "tender".
func startSeaweedFS(t *testing.T) *minio.Client {
	t.Helper()
	flags, address := seaweedFlags(t)
	users := saved(t, "s3.json", `{"identities": [{"name": "tender", "credentials": [{"accessKey": "access", "secretKey": "hunter2"}], "actions": ["Admin"]}]}`)
	flags = append(flags, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir="+t.TempDir(), "-s3", "-s3.config="+users, "-s3.port.iceberg=0",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=20", "-volume.minFreeSpace=0")
	testkit.Background(t, func(ctx context.Context) error {
		if output, err := exec.CommandContext(ctx, "weed", append([]string{"server"}, flags...)...).CombinedOutput(); ctx.Err() == nil {
			return fmt.Errorf("weed: %w: %s", err, output)
		}
		return nil
	})
	client := testkit.Must(minio.New(address, &minio.Options{Creds: credentials.NewStaticV4("access", "hunter2", ""), Region: "us-east-1", MaxRetries: 1}))
	testkit.Eventually(t, func() error { return client.MakeBucket(t.Context(), "tender", minio.MakeBucketOptions{}) })
	return client
}

func TestS3KeepsOutputsAndLogsUntilTheyExpire(t *testing.T) {
	t.TempDir() // as in openWith
	bucket := startSeaweedFS(t)
	testkit.Must(bucket.PutObject(t.Context(), "tender", "ours/1/another's", strings.NewReader("x"), 1, minio.PutObjectOptions{}))
	storage := []string{"AWS_ACCESS_KEY_ID=access", "AWS_SECRET_ACCESS_KEY=hunter2", "TENDER_STORAGE=s3://tender/ours?region=us-east-1&endpoint=" + bucket.EndpointURL().String()}
	s := openOn(t, tapMesos(t), nil, storage...)
	s.checkOutputsTravel("")
	s.checkLogsOutliveSandboxes()
	objects := func() (keys []string) {
		for object := range bucket.ListObjectsIter(s.ctx, "tender", minio.ListObjectsOptions{Recursive: true}) {
			keys = append(keys, testkit.Must(object.Key, object.Err))
		}
		return keys
	}
	same(t, "objects: the other one, 3 pieces of each parent task, 1 of each child, and the long log", len(objects()), 10)

	spawn(t, append(storage, "TENDER_DATABASE="+s.database, "job-queue", "--listen", anyPort, "--control-listen", anyPort, "--retention", "1s")...)
	testkit.Eventually(t, func() error {
		if keys := objects(); len(keys) > 1 {
			return fmt.Errorf("the bucket has %q", keys)
		}
		return nil
	})
	same(t, "what is left", objects(), []string{"ours/1/another's"})
	same(t, "the key is logged", strings.Contains(s.queue.output.String(), "hunter2"), false)
}

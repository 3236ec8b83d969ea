package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// bucket is a part of an S3 bucket.
type bucket struct {
	client       *minio.Client
	name, prefix string
}

var errURL = errors.New("must be a URL such as s3://bucket/prefix, or s3://bucket?endpoint=https://s3.example&region=us-east-1, with no password")

// openBucket takes credentials where AWS's own tools do: from the environment, ~/.aws/credentials or the machine's role.
func openBucket(address string) (*bucket, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.User != nil {
		return nil, errURL
	}
	query := u.Query()
	endpoint, err := url.Parse(cmp.Or(query.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	region := cmp.Or(query.Get("region"), os.Getenv("AWS_REGION"))
	query.Del("endpoint")
	if query.Del("region"); err != nil || len(query) > 0 || endpoint.User != nil || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return nil, errURL
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}, &credentials.IAM{}}),
		Secure: endpoint.Scheme == "https", Region: region, MaxRetries: 3,
	})
	return &bucket{client, u.Host, strings.Trim(u.Path, "/")}, err
}

func (b *bucket) key(job int64, object string) string {
	return path.Join(b.prefix, strconv.FormatInt(job, 10), object)
}

func (b *bucket) put(ctx context.Context, job int64, object string, data []byte) error {
	_, err := b.client.PutObject(ctx, b.name, b.key(job, object), bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{DisableMultipart: true})
	return b.failure(err)
}

func (b *bucket) get(ctx context.Context, job int64, object string, offset, length int64) ([]byte, error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+length-1); err != nil {
		return nil, err
	}
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(job, object), options)
	if err != nil {
		return nil, b.failure(err)
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, length))
	return data, b.failure(err)
}

func (b *bucket) remove(ctx context.Context, job int64, object string) error {
	return b.failure(b.client.RemoveObject(ctx, b.name, b.key(job, object), minio.RemoveObjectOptions{}))
}

// failure is UNAVAILABLE for all that an operator can mend, so that tasks keep their outputs and try again.
func (b *bucket) failure(err error) error {
	if err == nil {
		return nil
	} else if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return status.Errorf(codes.NotFound, "a piece is missing from the bucket %s", b.name)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return status.Errorf(codes.Unavailable, "the job-queue cannot use the bucket %s: %.200v", b.name, err)
}

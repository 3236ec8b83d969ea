package wrapper

import (
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/platform/trust"
)

// Seal encrypts secrets with a key of 64 hexadecimal digits.
func Seal(key string, secrets *controlv1.FetchedSecrets) ([]byte, error) {
	cipher, err := trust.ParseSecretKey(key)
	if err != nil {
		return nil, err
	}
	plain, err := proto.Marshal(secrets)
	return cipher.Seal(nil, nil, plain, nil), err
}

// Open undoes Seal.
func Open(key string, sealed []byte) (*controlv1.FetchedSecrets, error) {
	cipher, err := trust.ParseSecretKey(key)
	if err != nil {
		return nil, err
	}
	plain, err := cipher.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, err
	}
	var fetched controlv1.FetchedSecrets
	return &fetched, proto.Unmarshal(plain, &fetched)
}

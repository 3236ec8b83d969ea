package secretexec

import (
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/trust"
)

// Seal encrypts secrets with a key of 64 hexadecimal digits.
func Seal(key string, secrets []*tenderv1.Secret) ([]byte, error) {
	cipher, err := trust.ParseSecretKey(key)
	if err != nil {
		return nil, err
	}
	plain, err := proto.Marshal(&controlv1.FetchedSecrets{Secrets: secrets})
	return cipher.Seal(nil, nil, plain, nil), err
}

// Open undoes Seal.
func Open(key string, sealed []byte) ([]*tenderv1.Secret, error) {
	cipher, err := trust.ParseSecretKey(key)
	if err != nil {
		return nil, err
	}
	plain, err := cipher.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, err
	}
	var fetched controlv1.FetchedSecrets
	err = proto.Unmarshal(plain, &fetched)
	return fetched.GetSecrets(), err
}

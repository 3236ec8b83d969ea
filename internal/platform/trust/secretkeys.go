package trust

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
)

const secretKeyBytes = 32

// SecretKeys are the lines of a file: the keys that encrypt jobs' secrets in Postgres.
type SecretKeys struct{ ring Reloaded[Keyring] }

// A Keyring is a file's keys. The first encrypts and all decrypt, so that one can be replaced with no gap.
type Keyring []SecretKey

// A SecretKey is an AES-256-GCM cipher that draws a random nonce for each value.
type SecretKey struct {
	// ID is stored beside what the key encrypts, and tells nothing of the key.
	ID string
	cipher.AEAD
}

// LoadSecretKeys reads a file. It returns nil if none is named.
func LoadSecretKeys(log *slog.Logger, file string) (*SecretKeys, error) {
	if file == "" {
		return nil, nil
	}
	k := new(SecretKeys)
	return k, k.ring.Start(log, func() (Keyring, error) { return readLines(file, "key", ParseSecretKey) })
}

// ParseSecretKey reads a key in hexadecimal.
func ParseSecretKey(text string) (SecretKey, error) {
	key, err := hex.DecodeString(text)
	if err != nil || len(key) != secretKeyBytes {
		return SecretKey{}, errors.New("a key is 64 hexadecimal digits, as `openssl rand -hex 32` prints")
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return SecretKey{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	sum := sha256.Sum256(key)
	return SecretKey{hex.EncodeToString(sum[:8]), aead}, err
}

// Ring returns the keys as they are now. Nil has none.
func (k *SecretKeys) Ring() Keyring {
	if k == nil {
		return nil
	}
	return k.ring.Get()
}

// Find returns the key with an id.
func (r Keyring) Find(id string) (key SecretKey, found bool) {
	i := slices.IndexFunc(r, func(key SecretKey) bool { return key.ID == id })
	if i < 0 {
		return key, false
	}
	return r[i], true
}

// CreateSecretKeyFile writes a new key, unless the file exists. The file appears whole and
// only once, so processes that race get the same key, and it is on disk before it is used.
func CreateSecretKeyFile(file string) error {
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	defer dir.Close()
	draft, err := os.CreateTemp(dir.Name(), ".secret-key-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	key := make([]byte, secretKeyBytes)
	rand.Read(key)
	_, err = fmt.Fprintf(draft, "%x\n", key)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), file); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return dir.Sync()
}

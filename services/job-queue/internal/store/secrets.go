package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/platform/trust"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// plainText is the key id of values that were stored before there was encryption.
const plainText = ""

// reencryptBatch is how many jobs' secrets are encrypted again in one transaction.
const reencryptBatch = 32

// KeyUse says which of a replica's keys some stored secrets are encrypted with.
type KeyUse string

// The uses, as metrics name them.
const (
	FirstKey   KeyUse = "first"
	OtherKey   KeyUse = "other"
	MissingKey KeyUse = "missing"
	NoKey      KeyUse = "none"
)

// KeyUseOf says which of keys a stored key id names.
func KeyUseOf(keys trust.Keyring, id string) KeyUse {
	switch _, found := keys.Find(id); {
	case id == plainText:
		return NoKey
	case !found:
		return MissingKey
	case id == keys[0].ID:
		return FirstKey
	default:
		return OtherKey
	}
}

// ReadableKeyIDs lists the key ids of the rows that keys can read.
func ReadableKeyIDs(keys trust.Keyring) []string {
	return append(Each(keys, func(key trust.SecretKey) string { return key.ID }), plainText)
}

// associatedData binds a ciphertext to its job and index, so that a copy in another row does not decrypt.
func associatedData(job int64, index int) []byte {
	return fmt.Appendf(nil, "job %d secret %d", job, index)
}

// ScheduleAsJob stands for a schedule where a job's id binds a ciphertext. No job has such an id.
func ScheduleAsJob(schedule int64) int64 { return -schedule }

// DecryptSchedule returns the values of a schedule's secrets, or says why it cannot.
func DecryptSchedule(keys trust.Keyring, row db.ScheduleSecret) ([][]byte, error) {
	if KeyUseOf(keys, row.KeyID) == MissingKey {
		return nil, ErrKeyMissing
	}
	values, err := decrypt(keys, db.JobSecret{JobID: ScheduleAsJob(row.ScheduleID), KeyID: row.KeyID, StoredValues: row.StoredValues})
	if err != nil {
		return nil, errors.New("a schedule's secrets are damaged in Postgres: set it again")
	}
	return values, nil
}

// Encrypt seals a job's secret values.
func Encrypt(key trust.SecretKey, job int64, values [][]byte) [][]byte {
	stored := make([][]byte, len(values))
	for i, value := range values {
		stored[i] = key.Seal(nil, nil, value, associatedData(job, i))
	}
	return stored
}

// decrypt needs keys to hold the row's key, if it has one.
func decrypt(keys trust.Keyring, row db.JobSecret) (values [][]byte, err error) {
	if row.KeyID == plainText {
		return row.StoredValues, nil
	}
	key, _ := keys.Find(row.KeyID)
	values = make([][]byte, len(row.StoredValues))
	for i, stored := range row.StoredValues {
		if values[i], err = key.Open(nil, nil, stored, associatedData(row.JobID, i)); err != nil {
			return nil, fmt.Errorf("a secret of job %d was altered in Postgres: %w", row.JobID, err)
		}
	}
	return values, nil
}

// KeysInUse tells which kinds of key the stored secrets need.
func (s *Store) KeysInUse(ctx context.Context, q *db.Queries) (map[KeyUse]bool, error) {
	ids, err := q.SecretListKeys(ctx)
	keys, uses := s.Keys(), map[KeyUse]bool{}
	for _, id := range ids {
		uses[KeyUseOf(keys, id)] = true
	}
	return uses, err
}

// Reencrypt moves a batch of secrets from plain text and from the other keys to the first
// key, of which there must be one. It does the rest of the batch even if a row is damaged.
func (s *Store) Reencrypt(ctx context.Context) error {
	var damaged []error
	err := s.WriteWithSubmitLock(ctx, func(w *Writer) error {
		first := w.Keys[0]
		others := slices.DeleteFunc(ReadableKeyIDs(w.Keys), func(id string) bool { return id == first.ID })
		rows, err := w.SecretListByKey(ctx, others, reencryptBatch)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if values, err := decrypt(w.Keys, row); err != nil {
				damaged = append(damaged, err)
			} else if err := w.SecretUpdate(ctx, first.ID, Encrypt(first, row.JobID, values), row.JobID); err != nil {
				return err
			}
		}
		scheduled, err := w.ScheduleSecretListByKey(ctx, others, reencryptBatch)
		for _, row := range scheduled {
			if values, err := DecryptSchedule(w.Keys, row); err != nil {
				damaged = append(damaged, err)
			} else if err := w.ScheduleSecretPut(ctx, row.ScheduleID, first.ID, Encrypt(first, ScheduleAsJob(row.ScheduleID), values)); err != nil {
				return err
			}
		}
		return err
	})
	return errors.Join(append(damaged, err)...)
}

// ErrKeyMissing says that a job's secrets are encrypted with a key that this replica lacks.
var ErrKeyMissing = errors.New("the key of its secrets is missing")

// JoinSecrets puts the values back into stored specs, given by job. These must then reach
// no user. It returns why it left some jobs' specs as they were.
func JoinSecrets(ctx context.Context, q *db.Queries, keys trust.Keyring, specs map[int64]*tenderv1.JobSpec) (unreadable map[int64]error, err error) {
	unreadable = map[int64]error{}
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(specs)), func(id int64) bool { return len(specs[id].GetSecrets()) == 0 })
	if len(ids) == 0 {
		return unreadable, nil
	}
	rows, err := q.SecretListByJob(ctx, ids)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if KeyUseOf(keys, row.KeyID) == MissingKey {
			unreadable[row.JobID] = ErrKeyMissing
			continue
		}
		values, err := decrypt(keys, row)
		if err != nil || len(values) != len(specs[row.JobID].GetSecrets()) {
			unreadable[row.JobID] = errors.New("its secrets are damaged in Postgres: submit it again")
			continue
		}
		for i, value := range values {
			specs[row.JobID].Secrets[i].Value = string(value)
		}
	}
	return unreadable, nil
}

// SpecForFetch returns an open attempt's spec with its secrets' values, to the first call only.
// Any other gets NOT_FOUND.
func (s *Store) SpecForFetch(ctx context.Context, id lifecycle.AttemptID) (spec *tenderv1.JobSpec, err error) {
	job := int64(id.Job)
	err = s.WriteUnlocked(ctx, func(q *db.Queries) error {
		first, err := q.SecretFetchInsert(ctx, db.SecretFetchInsertParams{JobID: job, Index: id.Index, Attempt: id.Number, Nonce: int64(id.Nonce)})
		if err != nil {
			return err
		} else if first == 0 {
			return status.Error(codes.NotFound, "the attempt has ended, or its secrets were fetched before")
		}
		stored, err := ReadSpecs(ctx, q, []int64{job})
		if err != nil {
			return err
		}
		spec = stored[job].Spec
		unreadable, err := JoinSecrets(ctx, q, s.Keys(), map[int64]*tenderv1.JobSpec{job: spec})
		return cmp.Or(err, unreadable[job])
	})
	return spec, err
}

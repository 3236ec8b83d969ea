package offerbroker

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// AddCredentialFlags defines the flags that set Principal and Secret. The secret comes
// from a file, since any user of a machine can read a command line.
func (c *Config) AddCredentialFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Principal, "mesos-principal", "", "the `name` that Tender authenticates to Mesos with")
	flags.Func("mesos-secret-file", "a `file` that holds the principal's secret", func(name string) (err error) {
		c.Secret, err = readSecret(name)
		return err
	})
}

func readSecret(name string) (string, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if text = strings.TrimSpace(text); err != nil || text == "" || strings.ContainsAny(text, "\r\n") {
		return "", errors.New("the file must hold the secret alone, on one line")
	}
	return text, nil
}

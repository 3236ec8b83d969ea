package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/reflect/protoreflect"
)

type enum interface {
	~int32
	protoreflect.Enum
}

// word is an enum's value as people say it: JOB_STATE_QUEUED is queued.
func word(value protoreflect.Enum) string {
	values := value.Descriptor().Values()
	known := values.ByNumber(value.Number())
	if known == nil {
		return fmt.Sprint(value.Number())
	}
	prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(known.Name()), prefix), "_", " "))
}

// enumFlag sets an enum by its word.
type enumFlag[E enum] struct{ value *E }

func addEnumFlag[E enum](cmd *cobra.Command, value *E, name, usage string) {
	flag := enumFlag[E]{value}
	cmd.Flags().Var(flag, name, usage+": "+strings.Join(flag.words(), ", "))
	completeFlag(cmd, name, cobra.FixedCompletions(flag.words(), cobra.ShellCompDirectiveNoFileComp))
}

// words leaves out the unspecified value. The others are numbered from 1.
func (f enumFlag[E]) words() []string {
	words := make([]string, (*f.value).Descriptor().Values().Len()-1)
	for i := range words {
		words[i] = word(E(i + 1))
	}
	return words
}

func (f enumFlag[E]) Set(text string) error {
	i := slices.Index(f.words(), strings.ToLower(text))
	if i < 0 {
		return fmt.Errorf("must be one of %s", strings.Join(f.words(), ", "))
	}
	*f.value = E(i + 1)
	return nil
}

func (f enumFlag[E]) String() string {
	if *f.value == 0 {
		return ""
	}
	return word(*f.value)
}

func (enumFlag[E]) Type() string { return "state" }

// Runner makes the calls of the shared suite, as ctest/README.md describes, through the public API.
package main

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"strings"

	neap "github.com/neap-db/neap/bindings/go"
)

// A command takes its arguments from c, and gives it the results. Each file adds its own.
type command func(c *call) error

var commands = map[string]command{}

func define(group map[string]command) {
	maps.Copy(commands, group)
}

var statuses = map[error]string{
	neap.ErrNotFound:         "NOT_FOUND",
	neap.ErrConflict:         "CONFLICT",
	neap.ErrInvalid:          "INVALID_ARGUMENT",
	neap.ErrClosed:           "CLOSED",
	neap.ErrLocked:           "LOCKED",
	neap.ErrReadOnly:         "READ_ONLY",
	neap.ErrNoSpace:          "NO_SPACE",
	neap.ErrIO:               "IO",
	neap.ErrCorrupt:          "CORRUPT",
	neap.ErrUnsupported:      "UNSUPPORTED",
	neap.ErrInternal:         "INTERNAL",
	neap.ErrSpaceDropped:     "SPACE_DROPPED",
	neap.ErrFellBehind:       "FELL_BEHIND",
	neap.ErrCancelled:        "CANCELLED",
	neap.ErrOutcomeUnknown:   "OUTCOME_UNKNOWN",
	neap.ErrSuperseded:       "SUPERSEDED",
	neap.ErrDiverged:         "DIVERGED",
	context.DeadlineExceeded: "TIMEOUT",
}

func main() {
	in := bufio.NewReader(os.Stdin)
	for {
		line, err := in.ReadString('\n')
		if err == io.EOF {
			return
		}
		must(err)
		status, words := answer(strings.Fields(line))
		out := []byte(status)
		for _, word := range words {
			if word == nil {
				out = append(out, " -"...)
			} else {
				out = hex.AppendEncode(append(out, " x"...), word)
			}
		}
		_, err = os.Stdout.Write(append(out, '\n'))
		must(err)
	}
}

func answer(words []string) (status string, results [][]byte) {
	c := new(call)
	for _, word := range words[1:] {
		var arg []byte
		if word != "-" {
			var err error
			arg, err = hex.AppendDecode([]byte{}, []byte(word[1:]))
			must(err)
		}
		c.args = append(c.args, arg)
	}
	err := choose(commands, words[0])(c)
	if err == nil {
		return "OK", c.results
	}
	for kind, status := range statuses {
		if errors.Is(err, kind) {
			return status, [][]byte{fmt.Append(nil, err)}
		}
	}
	panic(err)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func choose[T any](choices map[string]T, word string) T {
	choice, ok := choices[word]
	if !ok {
		log.Fatalf("unknown word %q", word)
	}
	return choice
}

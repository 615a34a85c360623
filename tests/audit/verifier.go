// An independent check of a checkpoint or a proof, by Go's sumdb packages.
//
//	verifier KEY CHECKPOINT
//	verifier KEY PROOF_OF_AN_ENTRY
//	verifier KEY PROOF_OF_GROWTH EARLIER_CHECKPOINT
package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		fmt.Println("rejected:", err)
		os.Exit(3)
	}
}

// tlog.ParseTree accepts only Go's own origin.
func checkpoint(text string) (int64, tlog.Hash) {
	key := must(note.NewVerifier(os.Args[1]))
	lines := strings.Split(must(note.Open([]byte(text), note.VerifierList(key))).Text, "\n")
	return must(strconv.ParseInt(lines[1], 10, 64)), must(tlog.ParseHash(lines[2]))
}

func hashes(lines []string) (path []tlog.Hash) {
	for _, line := range lines {
		path = append(path, must(tlog.ParseHash(line)))
	}
	return path
}

func number(line, name string) int64 {
	return must(strconv.ParseInt(strings.TrimPrefix(line, name+" "), 10, 64))
}

func main() {
	text := string(must(os.ReadFile(os.Args[2])))
	head, signed, _ := strings.Cut(text, "\n\n")
	lines := strings.Split(head, "\n")
	switch {
	case lines[0] == "c2sp.org/tlog-proof@v1":
		size, root := checkpoint(signed)
		leaf := sha256.Sum256(must(base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[1], "extra "))))
		check(tlog.CheckRecord(hashes(lines[3:]), size, root, number(lines[2], "index"), tlog.RecordHash(leaf[:])))
	case len(os.Args) == 4:
		size, root := checkpoint(signed)
		_, oldRoot := checkpoint(string(must(os.ReadFile(os.Args[3]))))
		check(tlog.CheckTree(hashes(lines[1:]), size, root, number(lines[0], "old"), oldRoot))
	default:
		checkpoint(text)
	}
	fmt.Println("accepted")
}

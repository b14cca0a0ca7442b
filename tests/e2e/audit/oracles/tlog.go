// Checks a checkpoint, an export, a receipt and a consistency proof with Go's own log packages.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type evidence struct {
	Key      string
	Records  string
	Exported string
	Receipts []struct {
		Checkpoint string
		Records    []struct {
			Index int64
			Leaf  string
			Proof []tlog.Hash
		}
	}
	Extensions []struct {
		Old        string
		Checkpoint string
		Proof      []tlog.Hash
	}
}

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// tlog.ParseTree knows only the origin of Go's checksum database.
func open(signed string, verifier note.Verifier) tlog.Tree {
	opened, err := note.Open([]byte(signed), note.VerifierList(verifier))
	must(err)
	lines := strings.Split(opened.Text, "\n")
	if lines[0] != verifier.Name() {
		must(fmt.Errorf("foreign origin %q", lines[0]))
	}
	size, err := strconv.ParseInt(lines[1], 10, 64)
	must(err)
	root, err := tlog.ParseHash(lines[2])
	must(err)
	return tlog.Tree{N: size, Hash: root}
}

func treeOf(records string) tlog.Tree {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return
	})
	leaves := bytes.Split([]byte(strings.TrimSuffix(records, "\n")), []byte("\n"))
	for index, leaf := range leaves {
		hashes, err := tlog.StoredHashes(int64(index), leaf, reader)
		must(err)
		stored = append(stored, hashes...)
	}
	root, err := tlog.TreeHash(int64(len(leaves)), reader)
	must(err)
	return tlog.Tree{N: int64(len(leaves)), Hash: root}
}

func main() {
	var given evidence
	must(json.NewDecoder(os.Stdin).Decode(&given))
	verifier, err := note.NewVerifier(given.Key)
	must(err)
	if treeOf(given.Records) != open(given.Exported, verifier) {
		must(fmt.Errorf("the records do not lead to the checkpoint"))
	}
	proofs := 0
	for _, receipt := range given.Receipts {
		tree := open(receipt.Checkpoint, verifier)
		for _, record := range receipt.Records {
			must(tlog.CheckRecord(record.Proof, tree.N, tree.Hash, record.Index,
				tlog.RecordHash([]byte(record.Leaf))))
			proofs++
		}
	}
	for _, extension := range given.Extensions {
		old, tree := open(extension.Old, verifier), open(extension.Checkpoint, verifier)
		must(tlog.CheckTree(extension.Proof, tree.N, tree.Hash, old.N, old.Hash))
		proofs++
	}
	fmt.Println(proofs)
}

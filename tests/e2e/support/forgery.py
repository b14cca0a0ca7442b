"""What somebody who holds the signing key can do: rewrite an export, and sign it again."""

import base64
import copy
import datetime
import hashlib
import json

from cryptography.hazmat.primitives import serialization

from harness import assent, read_lines

POINTERS = ("previous", "policy", "people", "life")


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def root_of(hashes):
    if len(hashes) == 1:
        return hashes[0]
    split = 1 << (len(hashes) - 1).bit_length() - 1
    return hashlib.sha256(b"\1" + root_of(hashes[:split]) + root_of(hashes[split:])).digest()


def later(time, **span):
    moved = datetime.datetime.fromisoformat(time[:-1]) + datetime.timedelta(**span)
    return moved.isoformat(timespec="milliseconds") + "Z"


def secret_key(gateway):
    return serialization.load_pem_private_key((gateway.folder / "signing.key").read_bytes(), None)


def failure(path, key, *flags):
    done = assent("audit", "verify", path, "--key", key, "--json", *flags, expect=1)
    assert json.loads(done.stdout)["ok"] is False
    return done.stderr


class Forgery:
    """`records` may be changed, dropped and added to. Each has its `content` beside it."""

    def __init__(self, export, key, secret, folder):
        self.key, self.secret, self.folder = key, secret, folder
        self.records = [{**record, "content": {}}
                        for record in read_lines(export / "records.jsonl")]
        for payload in read_lines(export / "payloads.jsonl"):
            self.records[payload["record"]]["content"][payload["name"]] = payload

    def chain(self, action):
        return [record for record in self.records
                if record.get("action") == action["id"] and record["type"].startswith("action.")]

    def find(self, kind, **fields):
        return [record for record in self.records
                if record["type"] == kind and fields.items() <= record.items()]

    def drop(self, *unwanted):
        """Those that follow go on from what the dropped one went on from."""
        for gone in unwanted:
            self.records.remove(gone)
            for record in self.records:
                if record.get("previous") == gone["index"]:
                    record["previous"] = gone["previous"]

    def add(self, after, model, **fields):
        added = {**copy.deepcopy(model), "index": object(), **fields}
        self.records.insert(self.records.index(after) + 1, added)
        return added

    def rewrite(self, record, name, change):
        payload = record["content"][name]
        payload["data"] = canonical(change(json.loads(payload["data"])))
        salted = bytes.fromhex(payload["salt"]) + payload["data"].encode()
        record["payloads"][name] = "sha256:" + hashlib.sha256(salted).hexdigest()

    def sign(self):
        places = {record["index"]: place for place, record in enumerate(self.records)}
        leaves, hashes, payloads = [], [], []
        for place, record in enumerate(self.records):
            record = {**record, "index": place,
                      **{name: places[record[name]] for name in POINTERS if name in record}}
            payloads += [canonical({**payload, "record": place})
                         for _, payload in sorted(record.pop("content").items())]
            if hashes:
                record["follows"] = "sha256:" + hashes[-1].hex()
            leaves.append(canonical(record))
            hashes.append(hashlib.sha256(b"\0" + leaves[-1].encode()).digest())
        origin, key_id, _ = self.key.split("+", 2)
        text = f"{origin}\n{len(leaves)}\n{base64.b64encode(root_of(hashes)).decode()}\n"
        keyed = base64.b64encode(bytes.fromhex(key_id) + self.secret.sign(text.encode())).decode()
        self.folder.mkdir(exist_ok=True)
        for name, lines in (("records.jsonl", leaves), ("payloads.jsonl", payloads),
                            ("checkpoint", [text, f"\u2014 {origin} {keyed}"])):
            (self.folder / name).write_text("".join(line + "\n" for line in lines), "utf-8")
        return self.folder

    def verdict(self):
        return json.loads(assent("audit", "verify", self.sign(), "--key", self.key, "--json",
                                 expect=None).stdout)


def forge(gateway, folder, export=None):
    return Forgery(export or gateway.export(), gateway.key(), secret_key(gateway), folder)

"""Loopback stand-ins for a webhook's receiver and the four chat tools.

Each refuses what its tool's documentation says that the tool refuses, and notes it in `breaches`.
"""

import base64
import contextlib
import dataclasses
import hashlib
import hmac
import html
import http.server
import itertools
import json
import re
import secrets
import threading
import time
import urllib.parse

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from harness import Client, eventually

QUICK = {"retries": ["20ms"] * 30}


@dataclasses.dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: bytes
    at: float
    status: int = 0

    @property
    def json(self):
        return json.loads(self.body)


class Breach(Exception):
    pass


def require(condition, what):
    if not condition:
        raise Breach(what)


def within(text, longest, what):
    # The tools count UTF-16 units or characters; the former are never fewer.
    require(isinstance(text, str) and 0 < len(text.encode("utf-16-le")) // 2 <= longest, what)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.receiver.take(
            Call(self.command, self.path, headers, body, time.monotonic()))
        if answer is None:
            self.close_connection = True
            return
        status, reply, headers = answer
        reply = json.dumps(reply).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(reply), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply)

    do_PUT = do_PATCH = do_POST

    def log_message(self, *arguments):
        pass


class Receiver:
    """`fault`, given a call, may return an answer in place of the tool's own, or "hang up"."""

    rate = None  # (calls, seconds), enforced once `is_limited` is set

    def __init__(self, name):
        self.name, self.calls, self.breaches = name, [], []
        self.fault, self.is_limited = lambda call: None, False
        self.lock, self.numbers = threading.Lock(), itertools.count(1000)
        self.is_closing = threading.Event()
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.receiver, self.server.handle_error = self, lambda *arguments: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.is_closing.set()
        self.server.shutdown()
        self.server.server_close()

    def fail_next(self, *answers):
        left = list(answers)
        self.fault = lambda call: left.pop(0) if left else None

    def hang(self, call):
        self.is_closing.wait()
        return "hang up"

    def take(self, call):
        self.calls.append(call)
        answer = self.fault(call)
        if answer == "hang up":
            return None
        with self.lock:
            try:
                answer = answer or self.refuse(call) or (200, self.serve(call), {})
            except (Breach, KeyError, TypeError, ValueError) as breach:
                self.breaches.append((repr(breach), call.body[:2000]))
                answer = 400, {}, {}
            call.status = answer[0]
            return answer

    def refuse(self, call):
        """The answer to a call that the tool turns away, or None."""
        if self.is_limited:
            most, seconds = self.rate
            if sum(other.at > call.at - seconds for other in self.calls) > most:
                self.breaches.append(("too many calls", call.path))
                return 429, {}, {"Retry-After": "1"}


class Webhook(Receiver):
    def __init__(self, name="siem"):
        super().__init__(name)
        self.secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        self.env = {f"{name}_SECRET": self.secret}
        self.config = {"name": name, "type": "webhook", "url": self.url + "/hook/in-the-url",
                       "secret": {"env": f"{name}_SECRET"}, **QUICK}

    def serve(self, call):
        require(call.method == "POST" and "." not in call.headers["webhook-id"], "id")
        return {}

    def arrived(self, action=None):
        return [call for call in self.calls if call.status == 200
                and (action is None or call.json["data"].get("id") == action["id"])]

    def await_events(self, action, count):
        eventually(lambda: len(self.arrived(action)) >= count)
        return [call.json for call in self.arrived(action)]


class Chat(Receiver):
    """`messages` holds each message as it now stands; `told` what only one person was shown."""

    def __init__(self, name):
        super().__init__(name)
        self.messages, self.told, self.forms, self.triggers = {}, [], [], set()
        self.token, self.secret = "xoxb-" + secrets.token_hex(16), secrets.token_hex(16)
        self.env = {f"{name}_TOKEN": self.token, f"{name}_SECRET": self.secret}
        self.config = {"name": name, "type": type(self).__name__.lower(), "pace": "1ms", **QUICK}
        self.gateway = None

    def cards(self, action):
        """By their link, since the card of an action that was edited names the edit too."""
        return [message for message in list(self.messages.values())
                if f"/actions/{action['id']}" in json.dumps(message)]

    def await_card(self, action, words="", index=-1):
        return eventually(lambda: (cards := self.cards(action)) and len(cards) > index
                          and words in self.text(cards[index]) and cards[index])

    def trigger(self):
        self.triggers.add(trigger := secrets.token_hex(8))
        return trigger

    def send(self, callback, name=None):
        body, headers = callback
        return Client(self.gateway, "chat", None).request(
            "POST", f"/v1/chat/{name or self.name}", body, headers)

    def press(self, card, label, account):
        reply = self.send(self.click(card, label, account))
        assert reply.status == 200, reply
        self.note(reply)

    def submit(self, account, reason=None):
        reply = self.send(self.submission(self.forms.pop(), account, reason))
        assert reply.status == 200, reply
        self.note(reply)

    def approve(self, card, account):
        self.press(card, "Approve", account)

    def approval(self, card, account):
        """The callback that casts the vote, not yet sent."""
        return self.click(card, "Approve", account)

    def reject(self, card, account, reason):
        """Gives the reason if it is asked for."""
        open_forms = len(self.forms)
        self.press(card, "Reject", account)
        if len(self.forms) > open_forms:
            self.submit(account, reason)


class Slack(Chat):
    rate = (1, 1)
    account = "U0BO"

    def __init__(self, name="ops", room="C0OPS"):
        super().__init__(name)
        self.rooms = {room}
        self.config |= {"api_url": self.url + "/api", "team": "T0OURS", "channel": room,
                        "token": {"env": f"{name}_TOKEN"},
                        "signing_secret": {"env": f"{name}_SECRET"}}

    def check_blocks(self, blocks):
        require(len(blocks) <= 50, "blocks")
        for block in blocks:
            if block["type"] in ("section", "header"):
                within(block["text"]["text"], 150 if block["type"] == "header" else 3000, "text")
                require(block["text"]["type"] == "plain_text", "marked-up text")
                require(not re.search(r"[<>]|&(?!amp;|lt;|gt;)", block["text"]["text"]), "escapes")
            for element in block.get("elements", []):
                if block["type"] == "actions":
                    within(element["text"]["text"], 75, "label")
                    within(element.get("value", "-"), 2000, "value")
                else:
                    within(element["text"], 3000, "context")

    def serve(self, call):
        body, method = call.json, call.path.removeprefix("/api/")
        if call.headers["authorization"] != f"Bearer {self.token}":
            return {"ok": False, "error": "invalid_auth"}
        if method == "views.open":
            self.triggers.remove(body["trigger_id"])
            within(body["view"]["title"]["text"], 24, "title")
            within(body["view"]["private_metadata"], 3000, "metadata")
            self.forms.append(body["view"])
            return {"ok": True}
        if body["channel"] not in self.rooms:
            return {"ok": False, "error": "channel_not_found"}
        within(body["text"], 4000, "fallback")
        if method == "chat.postEphemeral":
            self.told.append(body["text"])
            return {"ok": True}
        self.check_blocks(body["blocks"])
        if method == "chat.update":
            require(self.messages[body["ts"]]["channel"] == body["channel"], "channel")
        else:
            require(method == "chat.postMessage" and body["unfurl_links"] is False, "post")
            body["ts"] = f"1700000000.00{next(self.numbers)}"
        self.messages[body["ts"]] = body
        return {"ok": True, "channel": body["channel"], "ts": body["ts"]}

    def live(self, card):
        """The text in which Slack would act on markup."""
        return "\n".join([card["text"]] + [element["text"] for block in card["blocks"]
                                           if block["type"] == "context"
                                           for element in block["elements"]])

    def text(self, card):
        return self.live(card) + "\n" + "\n".join(
            html.unescape(block["text"]["text"]) for block in card["blocks"] if "text" in block)

    def buttons(self, card):
        return {button["text"]["text"]: button for button in card["blocks"][-1]["elements"]
                if "url" not in button}

    def sign(self, body, age=0, secret=None):
        stamp = str(int(time.time()) - age)
        code = hmac.new((secret or self.secret).encode(), f"v0:{stamp}:".encode() + body,
                        hashlib.sha256).hexdigest()
        return body, {"Content-Type": "application/x-www-form-urlencoded",
                      "X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": "v0=" + code}

    def interaction(self, account, changes=None, **options):
        payload = {"team": {"id": "T0OURS"}, "user": {"id": account, "team_id": "T0OURS"},
                   "api_app_id": "A0APP", "trigger_id": self.trigger(), **changes}
        return self.sign(urllib.parse.urlencode({"payload": json.dumps(payload)}).encode(),
                         **options)

    def click(self, card, label, account, changes=None, **options):
        return self.interaction(account, {
            "type": "block_actions", "channel": {"id": card["channel"]}, "message": card,
            "actions": [self.buttons(card)[label]], **(changes or {})}, **options)

    def submission(self, form, account, reason):
        block = form["blocks"][0]
        values = {block["block_id"]: {block["element"]["action_id"]: {"value": reason}}}
        return self.interaction(
            account, {"type": "view_submission", "view": {**form, "state": {"values": values}}})

    def note(self, reply):
        if reply.body:
            self.told.extend(reply.json["errors"].values())


def outside_fences(markdown):
    return "".join(markdown.split("```")[::2])


class Mattermost(Chat):
    """It signs no callback, but does sign triggers. Each form's `user` is the one who gets it."""

    rate = (10, 1)
    account = "b" * 26
    room = "c" * 26

    def __init__(self, name="ops"):
        super().__init__(name)
        self.config |= {"api_url": self.url, "channel": self.room,
                        "token": {"env": f"{name}_TOKEN"}, "secret": {"env": f"{name}_SECRET"}}
        self.key = ec.generate_private_key(ec.SECP256R1())

    def trigger(self, account, age=0, key=None):
        """As any button or slash command gets it. It can be used again until it expires."""
        terms = f"{secrets.token_hex(13)}:{account}:{int((time.time() - age) * 1000)}:".encode()
        signature = (key or self.key).sign(terms, ec.ECDSA(hashes.SHA256()))
        return base64.b64encode(terms + base64.b64encode(signature)).decode()

    def user_of(self, trigger):
        """None unless the trigger is genuine, and at most 30 seconds old."""
        with contextlib.suppress(ValueError, InvalidSignature):
            client, user, stamp, signature = base64.b64decode(trigger).decode().split(":")
            self.key.public_key().verify(base64.b64decode(signature),
                                         f"{client}:{user}:{stamp}:".encode(),
                                         ec.ECDSA(hashes.SHA256()))
            return user if time.time() - int(stamp) / 1000 <= 30 else None

    def refuse(self, call):
        if call.path.endswith("/dialogs/open") and not self.user_of(call.json["trigger_id"]):
            return 400, {"id": "interactive_message.decode_trigger_id.verify_signature_failed"}, {}
        return super().refuse(call)

    def serve(self, call):
        body = call.json
        require(call.headers["authorization"] == f"Bearer {self.token}", "token")
        if call.path == "/api/v4/actions/dialogs/open":
            require(body["url"].endswith(f"/v1/chat/{self.name}"), "url")
            within(body["dialog"]["title"], 24, "title")
            for element in body["dialog"]["elements"]:
                within(element["display_name"], 24, "label")
                require(element["max_length"] <= 3000, "textarea")
            self.forms.append(body["dialog"] | {"user": self.user_of(body["trigger_id"])})
            return {"status": "OK"}
        within(body["message"], 16383, "message")
        for button in self.buttons(body).values():
            require(button["id"].isalnum(), "button id")
            require(button["integration"]["url"].endswith(f"/v1/chat/{self.name}"), "url")
        if edit := re.fullmatch(r"/api/v4/posts/(\w+)/patch", call.path):
            require(call.method == "PUT", "method")
            body = self.messages[edit[1]] | body
        else:
            require(call.path == "/api/v4/posts" and body["channel_id"] == self.room, "post")
            body["id"] = f"post{next(self.numbers)}"
        self.messages[body["id"]] = body
        return body

    def text(self, card):
        return card["message"]

    def live(self, card):
        return outside_fences(card["message"])

    def buttons(self, card):
        return {button["name"]: button for attachment in card["props"]["attachments"]
                for button in attachment["actions"]}

    def click(self, card, label, account, changes=None):
        return json.dumps({
            "user_id": account, "post_id": card["id"], "channel_id": self.room, "team_id": "t",
            "trigger_id": self.trigger(account),
            "context": self.buttons(card)[label]["integration"]["context"], **(changes or {}),
        }).encode(), {}

    def make_pass(self, terms, account="", kind="pass"):
        signed = f"assent mattermost {kind} v1\n{self.name}\n{len(account)}:{account}\n{terms}"
        code = hmac.digest(self.secret.encode(), signed.encode(), "sha256")
        return f"{terms} {base64.b64encode(code).decode()}"

    def submission(self, form, account, reason=None):
        """Its channel is whichever the person has in the centre pane."""
        return json.dumps({
            "type": "dialog_submission", "user_id": account, "channel_id": "centre" + "p" * 20,
            "state": form["state"], "cancelled": False,
            "submission": {element["name"]: reason for element in form["elements"]}}).encode(), {}

    def approve(self, card, account):
        self.press(card, "Approve", account)
        assert self.forms[-1]["user"] == account
        self.submit(account)

    def approval(self, card, account):
        self.press(card, "Approve", account)
        return self.submission(self.forms.pop(), account)

    def note(self, reply):
        self.told.extend(reply.json.values())


class Discord(Chat):
    rate = (5, 5)
    account = "80351110224678912"
    room = "41771983423143937"
    guild = "197038439483310086"

    def __init__(self, name="ops"):
        super().__init__(name)
        self.key = ed25519.Ed25519PrivateKey.generate()
        public = self.key.public_key().public_bytes(serialization.Encoding.Raw,
                                                    serialization.PublicFormat.Raw)
        self.config |= {"api_url": self.url + "/api/v10", "guild": self.guild, "channel": self.room,
                        "token": {"env": f"{name}_TOKEN"}, "public_key": public.hex()}

    def serve(self, call):
        body = call.json
        require(call.headers["authorization"] == f"Bot {self.token}", "token")
        within(body["content"], 2000, "content")
        within(body["embeds"][0]["description"], 4096, "description")
        require(body["allowed_mentions"]["parse"] == [], "mentions")
        for button in body["components"][0]["components"]:
            within(button["label"], 80, "label")
            within(button["url"] if button["style"] == 5 else button["custom_id"],
                   512 if button["style"] == 5 else 100, "custom_id")
        edited = re.fullmatch(rf"/api/v10/channels/{self.room}/messages(?:/(\d+))?", call.path)[1]
        require(call.method == ("PATCH" if edited else "POST"), "method")
        if edited:
            body = self.messages[edited] | body
        else:
            within(body["nonce"], 25, "nonce")
            body["id"] = str(next(self.numbers))
        self.messages[body["id"]] = body
        return body

    def text(self, card):
        return card["content"] + "\n" + card["embeds"][0]["description"]

    def live(self, card):
        return outside_fences(self.text(card))

    def buttons(self, card):
        return {button["label"]: button for button in card["components"][0]["components"]
                if "url" not in button}

    def sign(self, body, age=0, key=None):
        stamp = str(int(time.time()) - age)
        return body, {"X-Signature-Timestamp": stamp,
                      "X-Signature-Ed25519": (key or self.key).sign(stamp.encode() + body).hex()}

    def interaction(self, account, changes, **options):
        return self.sign(json.dumps({
            "id": str(next(self.numbers)), "guild_id": self.guild, "channel_id": self.room,
            "member": {"user": {"id": account}}, **changes}).encode(), **options)

    def click(self, card, label, account, changes=None, **options):
        data = {"custom_id": self.buttons(card)[label]["custom_id"], "component_type": 2}
        return self.interaction(account, {"type": 3, "data": data, **(changes or {})}, **options)

    def submission(self, form, account, reason):
        field = form["components"][0]["components"][0]
        within(form["title"], 45, "title")
        within(form["custom_id"], 100, "custom_id")
        within(field["label"], 45, "label")
        rows = [{"type": 1, "components": [
            {"type": 4, "custom_id": field["custom_id"], "value": reason}]}]
        return self.interaction(
            account, {"type": 5, "data": {"custom_id": form["custom_id"], "components": rows}})

    def note(self, reply):
        answer = reply.json
        assert answer["type"] in (4, 6, 9)
        if answer["type"] == 9:
            self.forms.append(answer["data"])
        elif answer["type"] == 4:
            assert answer["data"]["flags"] == 64
            self.told.append(answer["data"]["content"])


class Teams(Chat):
    rate = (4, 1)

    def __init__(self, name="ops"):
        super().__init__(name)
        self.env = {f"{name}_URL": f"{self.url}/workflows/run?sp=%2Fmanual&sig=in-the-url"}
        self.config |= {"url": {"env": f"{name}_URL"}}

    def serve(self, call):
        require(call.path == "/workflows/run?sp=%2Fmanual&sig=in-the-url", "url")
        require(len(call.body) <= 28000 and call.json["type"] == "message", "size")
        attachment, = call.json["attachments"]
        require(attachment["contentType"] == "application/vnd.microsoft.card.adaptive", "type")
        require({block["type"] for block in attachment["content"]["body"]} == {"RichTextBlock"},
                "Markdown")
        self.messages[next(self.numbers)] = attachment["content"]
        return {}

    def text(self, card):
        return "\n".join(run["text"] for block in card["body"] for run in block["inlines"])

    def live(self, card):
        return "".join(re.findall(r"\{\{.*?\}\}", self.text(card)))

    def buttons(self, card):
        return {action["title"]: action for action in card["actions"]
                if action["type"] != "Action.OpenUrl"}


@pytest.fixture
def connect(serve):
    """Starts a gateway that notifies these receivers, none of which may see a limit broken."""
    used = []

    def start(policy, *receivers, also=(), env=None, **config):
        used.extend(receivers)
        config["notify"] = [receiver.config for receiver in receivers] + list(also)
        env = {name: value for each in receivers for name, value in each.env.items()} | (env or {})
        gateway = serve(policy, json.dumps(config), env=env)
        for receiver in receivers:
            receiver.gateway = gateway
        return gateway
    yield start
    for receiver in used:
        receiver.close()
    assert [breach for receiver in used for breach in receiver.breaches] == []


def member(chat, name="bo", account=None, groups=()):
    """An approver with an account in the chat."""
    person = chat.gateway.user(name, groups=groups)
    chat.gateway.command("user", "set", name, "--chat", f"{chat.name}={account or chat.account}")
    return person


def await_empty_outbox(admin):
    eventually(lambda: not admin.get("/v1/deliveries?status=waiting").expect(200)["deliveries"])

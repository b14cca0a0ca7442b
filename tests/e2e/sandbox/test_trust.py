"""Whom code trusts in a sandbox with inspected hosts, and whom its proxy trusts."""

import os
import pathlib
import re

import pytest

from hosts import ONE_HOST, ROOT_AND_USER, output
from internet import Internet, host, internet  # noqa: F401

BUNDLE = pathlib.Path("/etc/ssl/certs/ca-certificates.crt")
INSPECTED = {"network": ["api.test"],
             "rules": [{"effect": "deny", "method": "DELETE", "host": "api.test"}]}
STRICTLY = """
import os, ssl, urllib.request
for place in [{"cafile": os.environ["NODE_EXTRA_CA_CERTS"]}, {"capath": "/etc/ssl/certs"}]:
    context = ssl.create_default_context(**place)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    print(urllib.request.build_opener(urllib.request.HTTPSHandler(context=context)).open(
        "https://api.test").read().decode(), end="")
print(open(os.environ["NODE_EXTRA_CA_CERTS"]).read())
"""


@pytest.fixture(scope="module")
def gateway(internet):  # noqa: F811
    internet.site("api.test", {"/": "hello\n"})
    return internet.serve({"version": 1, "profiles": {
        name: {"approval_required": False, **profile} for name, profile in {
            "inspected": INSPECTED, "drafting": {**INSPECTED, "file_write": "draft"},
            "plain": {"network": ["api.test"]}}.items()}})


@ROOT_AND_USER
def test_each_kind_of_sandbox_trusts_an_authority_of_its_own(gateway):
    agent, drafter = gateway.agent("one", "inspected"), gateway.agent("two", "drafting")
    runs = [agent.python(STRICTLY), agent.python(STRICTLY),  # the second may be in a spare
            agent.submit("execute_python", {"code": STRICTLY, "interpreter": "kept"}),
            drafter.python(STRICTLY, draft="task")]
    authorities = {re.fullmatch(r"hello\nhello\n(-----BEGIN CERT[^-]*-----[^-]*[-A-Z ]*)\s*",
                                output(run))[1] for run in runs}
    assert len(authorities) == len(runs)
    bundle = output(drafter.shell(f"cat {BUNDLE}", draft="task"))
    assert sum(authority in bundle for authority in authorities) == 1


@ONE_HOST
def test_the_systems_authorities_stay_and_a_sandbox_that_inspects_nothing_has_no_other(gateway):
    look = f"cat {BUNDLE}; ls /etc/ssl/certs | wc -l; env | grep -c -e _CA_ -e _CERT="
    count = len(os.listdir(BUNDLE.parent))
    plain = gateway.agent("three", "plain").shell(look)["result"]["stdout"]
    assert plain == f"{BUNDLE.read_text()}{count}\n0\n"
    inspected = output(gateway.agent("four", "inspected").shell(look))
    assert re.fullmatch(rf"\n-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----\n{count + 1}"
                        r"\n4\n", inspected.removeprefix(BUNDLE.read_text()))


@ROOT_AND_USER
@pytest.mark.slow
def test_a_mounted_bundle_and_a_private_file_of_authorities_serve_too(host):  # noqa: F811
    """As in a container. The gateway's file stands in place of the system's, not beside it."""
    container, other = Internet(host), Internet(host)
    container.site("api.test", {"/": "hello\n"})
    container.site("api.test", {"/": "forged\n"}, 8443, certificate=other.certificate("api.test"))
    container.mount(other.authority, BUNDLE)
    os.chown(container.authority, host.gateway_uid, -1)
    container.authority.chmod(0o600)
    bot = container.bot(**{**INSPECTED, "network": ["api.test", "api.test:8443"]},
                        env_of_gateway={"SSL_CERT_FILE": str(container.authority)[1:]})
    hello, refusal = output(bot.shell(
        "curl -sS https://api.test https://api.test:8443")).split("\n", 1)
    assert hello == "hello" and "certificate" in refusal

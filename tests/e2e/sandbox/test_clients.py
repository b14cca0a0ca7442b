"""Other people's programs reach a listed host with no proxy setting, inspected or not."""

import json
import pathlib
import shutil
import subprocess
import types

import pytest

import postgres
from harness import BUILD, PATIENCE, eventually
from hosts import ONE_HOST, ROOT_AND_USER, output
from internet import host, internet  # noqa: F401
from servers import Forge, package_routes, serve_database

pytestmark = [pytest.mark.slow, pytest.mark.sqlite, ROOT_AND_USER]

WAYS = ("plain", "inspected")
NO_PROXY = "unset {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY NODE_USE_ENV_PROXY; set -e; cd /tmp\n"
QUICK_JAVA = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
KEYTOOL = ["keytool", *(f"-J{flag}" for flag in QUICK_JAVA), "-storepass", "changeit"]
NPM_PREFIX = pathlib.Path(shutil.which("npm")).parents[1]

# Each prints "hello" so many times.
CLIENTS = {
    "curl": ("curl -sS $WEB http://web.$WAY.test", 2),
    "pip": ("python3 -m pip install -q --disable-pip-version-check --no-compile --target lib"
            " --index-url $WEB/simple greeting; python3 lib/greeting.py", 1),
    "npm": ("npm install --silent --no-audit --no-update-notifier --registry $WEB/npm greeting;"
            " node node_modules/greeting", 1),
    "python": ("python3 /clients/fetch.py $WEB", 4),
    "node": ("node -e 'fetch(process.env.WEB).then((r) => r.text()).then((text) =>"
             " process.stdout.write(text))'", 1),
    "go": ("/clients/fetch $WEB", 1),
    "java": (f"java {' '.join(QUICK_JAVA)} -cp /clients Fetch $WEB", 2),
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    shutil.copytree(pathlib.Path(__file__).with_name("clients"), folder, dirs_exist_ok=True)
    subprocess.run(f"go build fetch.go && javac -J{' -J'.join(QUICK_JAVA)} Fetch.java", shell=True,
                   env={"PATH": "/usr/bin:/bin", "GOCACHE": BUILD / "go-cache", "GOPROXY": "off",
                        "HOME": folder}, cwd=folder, check=True, timeout=PATIENCE)
    return folder


@pytest.fixture(scope="module")
def database():
    with postgres.Server() as server:
        yield server


def trust_as_system(internet, known_hosts):  # noqa: F811
    """The machine trusts the test's authority and knows its ssh servers, as it would real ones."""
    folder = internet.host.folder({"certs/ca-certificates.crt": internet.authority.read_text(),
                                   "certs/java/empty": "", "ssh/ssh_known_hosts": known_hosts})
    subprocess.run([*KEYTOOL, "-importcert", "-noprompt", "-file", internet.authority,
                    "-storetype", "JKS", "-keystore", folder / "certs/java/cacerts"],
                   check=True, capture_output=True)
    internet.mount(folder / "certs", "/etc/ssl/certs")
    internet.mount(folder / "ssh", "/etc/ssh")


@pytest.fixture(scope="module")
def office(host, internet, programs, database):  # noqa: F811
    forge, profiles = Forge(internet), {}
    key, known_hosts = forge.serve_ssh(*(f"git.{way}.test" for way in WAYS))
    trust_as_system(internet, known_hosts)
    clients = shutil.copytree(programs, host.folder(), dirs_exist_ok=True)
    clients.chmod(0o755)
    jdks = [host.folder({"lib/security/cacerts": "PKCS #12"}), host.folder({"lib/security/x": ""})]
    shutil.copy("/etc/ssl/certs/java/cacerts", jdks[1] / "lib/security")
    for way in WAYS:
        web = internet.site(f"web.{way}.test")
        web.routes.update({"/": "hello\n", **package_routes(web.url)})
        internet.site(web.name, web.routes, tls=False)
        forge.serve_https(f"git.{way}.test")
        profiles[way] = {
            "approval_required": False, "mounts": {"/clients": str(clients)},
            "network": ["*.test", f"git.{way}.test:22", f"db.{way}.test:5432"],
            "toolchains": [*map(str, jdks)] + [str(NPM_PREFIX)] * (
                not NPM_PREFIX.is_relative_to("/usr") and NPM_PREFIX != NPM_PREFIX.parent),
            "limits": {"timeout": f"{PATIENCE - 20}s", "memory": "2GB", "processes": 256},
            "env": {"WAY": way, "WEB": web.url, "SSH_KEY": {"secret": "ssh"},
                    "PGPASSWORD": {"secret": "database"}}}
    # Node alone does not trust what the system does.
    profiles["plain"]["env"]["NODE_EXTRA_CA_CERTS"] = "/etc/ssl/certs/ca-certificates.crt"
    profiles["inspected"]["rules"] = [
        {"id": "deletes", "effect": "ask", "method": "DELETE", "host": "*.inspected.test"}]
    secrets = [{"name": name, "profiles": WAYS, "value": {"env": name.upper()}}
               for name in ("ssh", "database")]
    gateway = internet.serve({"version": 1, "profiles": profiles}, json.dumps({"secrets": secrets}),
                             env={"SSL_CERT_FILE": "", "SSH": key, "DATABASE": database.password})
    return types.SimpleNamespace(forge=forge, jdks=jdks, approver=gateway.user(),
                                 agents={way: gateway.agent(way, way) for way in WAYS})


def run_approving(office, way, script):
    """Returns the run, and the URLs that were asked about meanwhile."""
    agent, asked = office.agents[way], []
    run = agent.post("/v1/actions?wait=0", {
        "tool": "shell", "args": {"command": NO_PROXY + script}}).expect(200, 202)

    def has_ended():
        for action in office.approver.get("/v1/actions?status=pending").json["actions"]:
            office.approver.approve(action).expect(200)
            asked.append(agent.fetch(action)["args"]["url"])
        return agent.fetch(run)["status"] not in ("approved", "running")
    eventually(has_ended)
    return agent.fetch(run), asked


def requests_of(office, way, run):
    """Only those to an inspected host are listed, so this tells which way the client went."""
    hosts = office.agents[way].fetch(run)["hosts"]
    assert hosts["contacted"] and hosts["refused"] == [], hosts
    return hosts.get("requests", [])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("client", CLIENTS)
def test_an_http_client_needs_no_setting(office, client, way):
    command, times = CLIENTS[client]
    run = office.agents[way].shell(NO_PROXY + command)
    assert (output(run), run["result"]["stderr"]) == ("hello\n" * times, "")
    assert {request["status"] for request in requests_of(office, way, run)} == (
        {200} if way == "inspected" else set())


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("scheme", ["https", "ssh"])
def test_git_clones_and_pushes(office, scheme, way):
    remote = {"https": f"https://git.{way}.test/", "ssh": f"git@git.{way}.test:"}[scheme]
    run, asked = run_approving(office, way, f"""
        eval "$(ssh-agent)" > /dev/null; ssh-add -q - <<< "$SSH_KEY"
        git clone -q {remote}acme/shop.git; cd shop; cat readme
        git commit -q --allow-empty -m "by {scheme}"; git push -q origin HEAD:{scheme}-{way}""")
    assert output(run) == "cloned\n"
    assert office.forge.git(f"log -1 --format=%s {scheme}-{way}") == f"by {scheme}"
    assert asked == [f"tcp://git.{way}.test:22"] * (way == "inspected" and scheme == "ssh")
    assert scheme == "ssh" or bool(requests_of(office, way, run)) == (way == "inspected")


@pytest.mark.parametrize("way", WAYS)
def test_psql_connects_with_and_without_tls(office, internet, database, way):  # noqa: F811
    serve_database(internet, database, f"db.{way}.test")
    run, asked = run_approving(office, way, """
        for mode in disable verify-full; do
            psql "host=db.$WAY.test user=assent dbname=postgres sslmode=$mode
                  sslrootcert=$SSL_CERT_FILE" \\
                -Atc 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'
        done""")
    assert output(run) == "f\nt\n"
    assert asked == [f"tcp://db.{way}.test:5432"] * (way == "inspected")


@ONE_HOST
def test_java_keeps_its_authorities_and_a_toolchains_jdk_gains_ours(office):
    other_format, own = (
        output(office.agents["inspected"].shell(
            f"{' '.join(KEYTOOL)} -list -keystore {jdk}/lib/security/cacerts"))
        for jdk in office.jdks)
    assert "contains 2 entries" in other_format  # the system's one, and ours
    assert "assent-sandbox," in own and "debian:" in own
    assert output(office.agents["inspected"].shell(
        f"curl -sS https://web.plain.test; java {' '.join(QUICK_JAVA)} -cp /clients Fetch"
        " https://web.plain.test")) == "hello\n" * 3

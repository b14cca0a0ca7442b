"""What a submission lands, and what an update takes in, while people go on working."""

import pytest

from drafting import GIT, Office, host  # noqa: F401
from hosts import ONE_HOST, ROOT_AND_USER
from workbench import assert_ends, kinds

pytestmark = ONE_HOST
TEXT = "".join(f"{number}\n" for number in range(1, 10))


@pytest.fixture(scope="module")
def office(host):
    return Office(host, hide=["lib/.env"], scratch=["tmp/**"], limits={"disk": "8MB"})


def edited(**words):
    """TEXT, with the lines that are named, such as `at2`, replaced."""
    return "".join(f"{words.get(f'at{number}', number)}\n" for number in range(1, 10))


def left_out(action):
    return {each["path"]: (each["reason"], each["count"]) for each in action["left_out"]["paths"]}


@ROOT_AND_USER
def test_every_kind_of_change_lands_once(office):
    project = office.project({"edit": "1", "go": "2", "run": "3", "old/a": "4", "flat/b": "5",
                              "grow": "6", "same": "7"}, "ln -s edit link")
    draft = project.draft("""echo new > edit; rm go; chmod +x run; mv old new; rm -r flat grow
        echo 8 > flat; mkdir grow empty; echo 9 > grow/c; ln -sf run link; printf 7 > same""")
    before = project.tree()
    action = draft.submit()
    assert kinds(action) == draft.changed() == {
        "edit": "modified", "go": "deleted", "run": "modified", "old": "deleted",
        "old/a": "deleted", "new/a": "added", "flat": "modified", "flat/b": "deleted",
        "grow": "modified", "grow/c": "added", "empty": "added", "link": "modified"}
    assert project.tree() == before
    assert draft.accept(action)["status"] == "succeeded"
    assert project.tree() == draft.tree() and draft.changed() == {}
    assert_ends(draft.submit(), "succeeded", "nothing to submit")
    assert draft.update() == {"updated": 0, "conflicts": []}


@ROOT_AND_USER
def test_a_persons_edits_are_merged_before_anybody_is_asked(office):
    project = office.project({"a": TEXT, "src/b": TEXT + "b\n", "c": TEXT})
    draft = project.draft("sed -i s/^2/agent/ a c; mv src pkg")
    project.person("sed -i s/^8/person/ a src/b; chmod +x c")
    action = draft.submit()
    assert action["result"]["merged"] == ["a", "pkg/b"]
    diff = action["changes"][0]["diff"]
    assert "+agent" in diff and "+person" not in diff
    draft.accept(action)
    assert project.tree() == {
        "a": edited(at2="agent", at8="person"), "c": "*" + edited(at2="agent"),
        "pkg": None, "pkg/b": edited(at8="person") + "b\n"}

    # The draft never had the person's line, and must not pass that off as removing it.
    draft.run("sed -i s/^5/again/ a")
    draft.land()
    assert project.tree()["a"] == edited(at2="agent", at5="again", at8="person")
    assert draft.update() == {"updated": 3, "conflicts": []} and draft.tree() == project.tree()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_conflict_goes_back_to_the_agent_until_its_markers_are_gone(office, ending):
    project = office.project({"a": TEXT.replace("\n", ending), "b": ""})
    draft = project.draft("sed -i s/^5/agent/ a; echo 1 > b")
    project.person("sed -i s/^5/person/ a")
    refused = draft.submit()
    assert_ends(refused, "failed", "update_draft")
    assert refused["conflicts"] == ["a"] == draft.update()["conflicts"]
    assert ending.join(["<<<<<<< the draft", "agent", "=======", "person",
                        ">>>>>>> the workspace"]) in draft.tree()["a"]
    assert_ends(draft.submit(), "failed", "markers")
    draft.run("sed -i '/^[<=>]/d' a")
    draft.land()
    assert project.tree() == {"a": edited(at5="agent\nperson").replace("\n", ending), "b": "1\n"}


@pytest.mark.parametrize("agent, person, after", [
    (r"printf 'a\0' > x", r"printf 'p\0' > x", {"x": "p\0", "x.draft": "a\0"}),
    ("echo a > x", "rm x", {"x": "a\n"}),
    ("rm x", "echo p > x", {"x": "p\n"}),
    ("ln -sf a x", "ln -sf p x", {"x": "-> p", "x.draft": "-> a"}),
    ("rm x; mkdir x; echo a > x/a", "echo p > x", {"x": None, "x/a": "a\n", "x.workspace": "p\n"}),
    ("echo a > x", "rm x; mkdir x; echo p > x/p", {"x": None, "x/p": "p\n", "x.draft": "a\n"}),
])
def test_a_conflict_that_no_marker_can_show_keeps_both_sides(office, agent, person, after):
    project = office.project({"x": "old\n"})
    draft = project.draft(agent)
    project.person(person)
    assert "x" in draft.submit()["conflicts"]
    result = draft.update()
    assert result["conflicts"] == ["x"] and result["notice"].startswith("x ")
    assert draft.tree() == after


def test_an_update_takes_the_agents_edits_to_where_a_person_has_moved_the_files(office):
    project = office.project({"src/a": TEXT, "src/b": TEXT + "b\n", "c": TEXT + "c\n"})
    draft = project.draft("sed -i s/^2/agent/ src/a src/b c")
    project.person("mv src pkg; mv c d; sed -i s/^8/person/ pkg/a; sed -i s/^2/person/ pkg/b")
    assert draft.submit()["conflicts"] == ["c", "src/a", "src/b"]
    result = draft.update()
    assert result["conflicts"] == ["pkg/b"]
    assert "c has been moved, with your changes, to d." in result["notice"]
    draft.run("sed -i '/^[<=>]/d' pkg/b")
    draft.land()
    assert project.tree() == draft.tree() == {
        "pkg": None, "pkg/a": edited(at2="agent", at8="person"),
        "pkg/b": edited(at2="agent\nperson") + "b\n", "d": edited(at2="agent") + "c\n"}


def test_a_removed_folder_keeps_what_the_agent_never_saw(office):
    project = office.project({"lib/a": "", "lib/.env": "key", "doc/a": "", "py/a": "",
                              "py/__pycache__/a.pyc": ""})
    draft = project.draft("rm -r lib doc py")
    project.person("echo new > doc/b")
    assert "doc, lib" in draft.land()["result"]["notice"]
    assert project.tree() == {"lib": None, "lib/.env": "key", "doc": None, "doc/b": "new\n"}
    assert draft.changed() == {}
    draft.update()
    assert draft.tree() == {"lib": None, "doc": None, "doc/b": "new\n"}


def test_a_hidden_path_is_refused_whatever_it_holds(office):
    project = office.project({"lib/.env": "key"})
    for guess in ("key", "other"):
        draft = project.draft(f"printf {guess} > lib/$(echo .e)nv")
        assert_ends(draft.submit(), "failed", "lib/.env is hidden")


def test_only_rules_that_have_landed_leave_files_out(office):
    project = office.project({".gitignore": "out/\n*.log\n", "kept.log": ""},
                             f"git init -q; git add -f .; {GIT} commit -qm Start")
    draft = project.draft("""mkdir -p out/x tmp only/__pycache__; touch out/x/1 out/2 tmp/3 a.log
        touch only/__pycache__/4 conftest.py; echo conftest.py >> .gitignore; echo 1 > kept.log
        mkfifo pipe""")
    action = draft.submit()
    assert set(kinds(action)) == {".gitignore", "conftest.py", "kept.log"}
    assert left_out(action) == {
        "out/": ("ignored", 2), "a.log": ("ignored", 1), "pipe": ("scratch", 1),
        "only/__pycache__/": ("scratch", 1), **{path: ("scratch", 1) for path in left_out(action)
                                                if path.startswith("tmp/")}}
    assert action["left_out"]["count"] == 6
    draft.land(paths=[".gitignore"])
    assert set(kinds(draft.submit())) == {"kept.log"}


def test_a_new_projects_installs_are_left_out_unless_they_are_committed_or_named(office):
    project = office.project({"old/node_modules/a": ""})
    draft = project.draft(f"""mkdir -p web/node_modules .venv venv kept/node_modules; git init -q
        for top in */node_modules .venv venv; do echo 1 > $top/a; done
        git add kept; {GIT} commit -qm Keep""")
    action = draft.submit()
    assert set(kinds(action)) == {"old/node_modules/a", "kept/node_modules/a"}
    assert {"web/node_modules/", ".venv/", "venv/"} <= set(left_out(action))
    assert set(kinds(draft.submit(paths=["venv"]))) == {"venv/a"}


def test_paths_choose_a_part_and_the_rest_stays(office):
    project = office.project({"a": "", "src/b": ""})
    draft = project.draft("echo 1 | tee a src/b; mkdir -p new/deep; touch new/deep/c new/d")
    assert draft.changed(path="src") == {"src/b": "modified"}
    assert_ends(draft.submit(paths=["src", "scr/b"]), "failed", "no scr/b")
    draft.land(paths=["./src/", "/workspace/new/deep/c"])
    assert project.tree() == {"a": "", "src": None, "src/b": "1\n", "new": None, "new/deep": None,
                              "new/deep/c": ""}
    assert draft.changed() == {"a": "modified", "new/d": "added"}


def test_work_goes_on_while_a_submission_waits(office):
    project = office.project({"a": TEXT, "b": TEXT})
    draft = project.draft("sed -i s/^2/agent/ a b")
    project.person("sed -i s/^8/person/ a")
    action = draft.submit()
    draft.run("sed -i s/^agent/2/ b; sed -i s/^5/later/ a")
    draft.update()
    draft.accept(action)
    assert project.tree() == {"a": edited(at2="agent", at8="person"), "b": edited(at2="agent")}
    draft.land()
    assert project.tree() == {"a": edited(at2="agent", at5="later", at8="person"), "b": TEXT}

    draft.run("echo agent >> b")
    action = draft.submit()
    project.person("sed -i s/^1/person/ b")
    assert draft.accept(action)["status"] == "stale"
    draft.land()
    assert project.tree()["b"] == edited(at1="person") + "agent\n"


def test_a_persons_build_neither_blocks_an_update_nor_passes_for_the_drafts(office):
    project = office.project({".gitignore": "*.o\n", "a.c": "", "b.c": ""})
    draft = project.draft("echo agent > a.c")
    project.person("echo built > a.o")
    assert draft.update() == {"updated": 1, "conflicts": []}
    assert draft.run("test a.c -nt a.o; cat a.o") == "built\n"

    project.person("echo out/ >> .gitignore; mkdir out; truncate -s 9M out/big; echo person > b.c")
    assert "ignored files were not taken in" in draft.update()["notice"]
    assert draft.run("cat b.c; test ! -e out") == "person\n"
    project.person("truncate -s 9M data")
    assert_ends(draft.call("update_draft"), "failed", "with data")


def test_an_ignored_file_is_still_merged_on_the_day_that_it_lands(office):
    project = office.project({".gitignore": "local\n", "local": TEXT})
    draft = project.draft("sed -i s/^2/agent/ local")
    project.person("sed -i s/^8/person/ local")
    assert draft.update() == {"updated": 0, "conflicts": []}
    draft.run("rm .gitignore")
    draft.land()
    draft.land()
    assert project.tree() == {"local": edited(at2="agent", at8="person")}


def test_names_and_modes_that_are_hard_to_handle(office):
    project = office.project({"sp ace/ü\n,:": TEXT, "-rf": "", "shut/a": ""},
                             r"touch $(printf 'latin\351'); chmod 555 shut")
    draft = project.draft("sed -i s/^2/agent/ sp*/*; echo 1 > ./-rf; chmod 400 ./-rf")
    project.person(r"""sed -i s/^8/person/ sp*/*; echo 2 > $(printf 'latin\351'); echo 3 > shut/a
                       mkfifo pipe""")
    assert draft.update() == {"updated": 3, "conflicts": []}
    draft.land()
    assert project.tree() == {**draft.tree(), "pipe": ""}
    assert project.person("stat -c %a ./-rf shut") == "400\n555\n"
    draft.run(r"touch $(printf 'new\351')")
    assert_ends(draft.submit(), "failed", "not UTF-8")


def test_processes_that_go_on_writing_do_not_spoil_a_look(office):
    project = office.project({"a": ""})
    draft = project.draft("""echo 1 > a
        while :; do seq 9999 > log; : > log; rm log; done > /dev/null 2>&1 &""")
    for _ in range(20):
        assert draft.changed()["a"] == "modified"
    draft.discard()

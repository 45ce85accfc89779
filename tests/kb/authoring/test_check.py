"""`tracekb check`."""

import json
from pathlib import Path

import pytest


def entry(name: str, *, signatures=None, example=None, front="", rest="") -> str:
    """A sound entry, unless told otherwise. `front` is line 4, the signatures 5, the example's fence 9, `rest` 12."""
    message = f"the {name} gizmo is sealed"
    signatures = json.dumps(signatures or [message])
    return (
        f'+++\ntitle = "Sealed"\nrole = "cause"\n{front}\nsignatures = {signatures}\n+++\nIt is sealed.\n'
        f"## Example\n```text\n{example or f'GizmoError: {message}'}\n```\n{rest}\n"
    )


def noted(name: str, *lines: str, front="") -> str:
    """With a sound note, and then one whose header is line 8."""
    notes = "\n".join(("[[notes]]", 'say = "It is sealed for good."', "[[notes]]", *lines))
    return entry(name, front=front).replace("\n+++\n", f"\n{notes}\n+++\n")


def guarded(name: str, *terms: str, form=2, look_alike="dry run") -> str:
    """The signatures are on line 6."""
    rest = f"## Not to be confused with\n```\nthe {name} gizmo is sealed ({look_alike})\n```"
    return entry(name, front=f"format = {form}\nunless = {json.dumps(terms)}", rest=rest)


def plain_bug(message: str, example: str, rest="") -> str:
    signature = f'[{{ exception = "LookupError", text = "{message}" }}]'
    text = entry("", signatures=["?"], example=example, front="plain_bug = true", rest=rest)
    return text.replace('["?"]', signature)


# For each entry: its text, and the line, the kind and some words of its one finding.
FAULTY = {
    "yaml": ("---\ntitle: Sealed\n---\n", 1, "malformed", "must be TOML"),
    "misspelt-key": (entry("amber", front='tag = ["a"]'), 4, "malformed", "did you mean tags"),
    "open-fence": (entry("birch", rest="```"), 12, "malformed", "never closed"),
    "explains-nothing": (entry("dahlia", front='explains = ["nowhere"]'), 4, "broken-link", "no entry nowhere"),
    "links-nowhere": (entry("elm", rest="See [it](../gpu/nowhere.md#fix)."), 12, "broken-link", "no entry nowhere"),
    "no-section": (entry("yarrow", rest="[It](disk-full.md#nope)"), 12, "broken-link", "no section #nope"),
    "no-own-section": (entry("zinnia", rest="[It](#fix)"), 12, "broken-link", "no section #fix"),
    "titled-link": (entry("aspen", rest='[It](gone.md "title")'), 12, "broken-link", "no entry gone"),
    "referred-link": (entry("briar", rest="[it]: <gone.md> 'title'"), 12, "broken-link", "no entry gone"),
    "relative-link": (entry("clover", rest="[Runbook](../docs/runbook.pdf)"), 12, "broken-link", "../docs/runbook.pdf"),
    "relative-image": (
        entry("daisy", rest="![Graph](graph.png 'Load')"),
        12,
        "broken-link",
        "drop the link to graph.png",
    ),
    "note-link": (noted("elder", 'say = "See [it](gone.md)."'), 8, "broken-link", "no entry gone"),
    "hen": (entry("hen", front='explains = ["egg"]'), 4, "cycle", "hen explains egg"),
    "egg": (entry("ovum", front='explains = ["hen"]'), 4, "cycle", "egg explains hen"),
    "itself": (entry("fern", front='explains = ["itself"]'), 4, "cycle", "itself explains itself"),
    "wrong-example": (entry("gorse", rest="```\nall is well\n```"), 12, "example-missed", "matches no entry"),
    "two-word-value": (
        entry("", signatures=["has used {used} of its lichen quota"], example="has used 9 of its lichen quota")
        + "```\nQuotaError: has used 120 GiB of its lichen quota\n```",
        13,
        "example-missed",
        "as in {used:size}",
    ),
    "stopped-example": (
        entry("mallow", front='unless = ["dry run"]', rest="```\nOSError: the mallow gizmo is sealed (dry run)\n```"),
        12,
        "example-missed",
        'Stopped by unless: "dry run" stands',
    ),
    "needless": (guarded("nutmeg", "dry run", "rehearsal"), 6, "needless-term", 'needs unless "rehearsal"'),
    "outranked": (
        entry("hazel", rest="```\nRuntimeError: can't start new thread\n```"),
        12,
        "example-missed",
        "matches thread-limit first",
    ),
    "look-alike": (
        entry("iris", rest="## Not to be confused with\n```\nOtherError: the iris gizmo is sealed\n```"),
        13,
        "look-alike-matches",
        "the iris gizmo is sealed",
    ),
    "unshown": (
        entry("juniper", signatures=["the juniper gizmo is sealed", "widget ran dry"]),
        5,
        "no-example",
        "ran dry",
    ),
    "hits-healthy": (
        entry("", signatures=["Loading configuration"], example="GizmoError: Loading configuration"),
        5,
        "too-broad",
        "healthy output",
    ),
    "hits-bundled": (
        entry("", signatures=["start new thread"], example="GizmoError: start new thread"),
        5,
        "too-broad",
        "an example of ",
    ),
    "hits-teammate": (
        entry("", signatures=["kapok gizmo"], example="GizmoError: kapok gizmo"),
        5,
        "too-broad",
        "an example of teammate",
    ),
    "unwritten": (entry("larch", rest="TODO: give the fix."), 12, "draft", "as it was drafted"),
    "note-is-mute": (noted("quince", 'when = "x"', "[[notes]]", 'say = "x"'), 8, "malformed", "needs say"),
    "note-key": (noted("rowan", 'say = "x"', 'unles = "x"'), 10, "malformed", "did you mean unless"),
    "note-kind": (noted("sage", 'when = "x"', 'near = "{n:int}"', 'say = "x"'), 10, "malformed", "unknown kind"),
    "note-syntax": (noted("thyme", 'say = "x"', 'if = "1 >"'), 10, "malformed", "is no formula"),
    "note-attribute": (noted("ulex", 'say = "x"', 'if = "package.upper"'), 10, "malformed", "may hold only"),
    "note-function": (noted("vetch", "say = \"{open('x')}\""), 9, "malformed", "unknown function"),
    "note-arguments": (noted("willow", 'say = "{len(1, 2)}"'), 9, "malformed", "one value"),
    "note-name": (noted("yew", 'unless = "{gone}"', 'say = "x"', 'fix = "{gone}"'), 11, "malformed", "uses gone"),
    "note-backtick": (noted("alder", 'say = "it`s {package}"'), 9, "malformed", "in pairs"),
    "note-unused": (noted("beech", 'when = "ajar"', 'say = "x"'), 8, "no-example", "this note applies to no log"),
    "value-name": (noted("cedar", 'say = "x"', front='values = [{ a = "b + 1" }]'), 4, "malformed", "uses b"),
    "value-type": (noted("dock", 'say = "x"', front="values = [3]"), 4, "malformed", "patterns and formulas"),
    "bug-without-class": (entry("erica", front="plain_bug = true"), 5, "malformed", "names its class"),
    "bug-missed": (
        plain_bug("no such flax", "LookupError: no such flax", rest="```\nLookupError: no such hemp\n```"),
        12,
        "example-missed",
        "this example matches",
    ),
    "bug-look-alike": (
        plain_bug(
            "no such reed",
            "LookupError: no such reed",
            "## Not to be confused with\n```\nLookupError: no such reed\n```",
        ),
        13,
        "look-alike-matches",
        "no such reed",
    ),
}
SOUND = {
    "teammate": entry("kapok"),
    "noted-well": noted("ginkgo", 'when = "the {tree} gizmo"', 'say = "It is the {tree}."'),
    "note-for-a-later-line": noted("holly", 'when = "sealed {times}"', 'if = "times == 2"', 'say = "x"').replace(
        "sealed\n```", "sealed 1 time\nGizmoError: the holly gizmo is sealed 2 times\n```"
    ),
    "guarded-twice": guarded("orchid", "dry run", "rehearsal", look_alike="dry run, a rehearsal"),
    "guarded-in-format-1": guarded("poppy", "dry run", "rehearsal", form=1),
    "explains-a-bug": plain_bug("no such moss", "LookupError: no such moss"),
    "links-well": entry("maple", front='explains = ["thread-limit"]', rest="[It](teammate.md), [bad](yaml.md)."),
    "links-to-sections": entry("aster", rest="[Above](#example), [there](disk-full.md#confirm-it)."),
    "links-to-the-web": entry("nettle", rest="[Docs](https://example.org/docs/install.md), `[a](b.md)`."),
    "shows-an-image": entry("oak", rest="![Graph](https://example.org/a.png), [us](mailto:a@example.org), `f[0](x)`."),
    "quotes-a-todo": entry("", signatures=["TODO: oil the sprocket"], example="GizmoError: TODO: oil the sprocket"),
    "saved-on-windows": "\ufeff\r\n" + entry("olive").replace("\n", "\r\n").replace("Example", "EXAMPLES"),
}


def write(folder: Path, entries: dict[str, str]) -> Path:
    folder.mkdir(exist_ok=True)
    for id_, text in entries.items():
        (folder / f"{id_}.md").write_bytes(text.encode())
    return folder


@pytest.fixture(scope="module")
def findings(tracekb, tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("entries"), SOUND | {id_: case[0] for id_, case in FAULTY.items()})
    done = tracekb("check", "--json", folder)
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout)["problems"]


@pytest.mark.parametrize("id_", FAULTY)
def test_a_fault_is_reported_with_its_file_line_and_kind(findings, id_):
    _, line, kind, words = FAULTY[id_]
    own = [finding for finding in findings if Path(finding["path"]).stem == id_]
    assert [(finding["line"], finding["kind"]) for finding in own] == [(line, kind)]
    assert words in own[0]["message"]


def test_sound_entries_beside_faulty_ones_get_no_finding(findings):
    assert [finding for finding in findings if Path(finding["path"]).stem not in FAULTY] == []


def test_findings_are_printed_in_a_form_that_editors_can_jump_to(tracekb, tmp_path):
    write(tmp_path / "ours", {"unwritten": FAULTY["unwritten"][0]})
    done = tracekb("check", "ours", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.startswith("ours/unwritten.md:12: draft: ")
    assert done.stdout.endswith("Entries checked: 1. Findings: 1.\n")


def test_a_replaced_bundled_entry_is_listed_and_is_no_finding(tracekb, tmp_path, bundled):
    copy = Path(bundled.entries["thread-limit"].path).read_text() + "\nAsk the platform team.\n"
    done = tracekb("check", write(tmp_path, {"thread-limit": copy, "teammate": SOUND["teammate"]}))
    assert done.stdout == "thread-limit replaces the bundled entry of that id\nEntries checked: 2. Findings: 0.\n"
    assert done.returncode == 0


def test_a_folder_may_link_to_the_other_folders_of_entries(tracekb, tmp_path):
    company = write(tmp_path / "company", {"teammate": SOUND["teammate"]})
    ours = write(tmp_path / "ours", {"ours": entry("pine", front='explains = ["teammate"]')})
    done = tracekb("check", ours, env={"TRACEKB_ENTRIES": f"{company}:{ours}"})
    assert (done.returncode, done.stdout) == (0, "Entries checked: 1. Findings: 0.\n")


@pytest.mark.parametrize(("name", "message"), [("gone", "no such folder"), (".", "holds no entry")])
def test_a_folder_without_entries_is_an_error_and_not_a_pass(tracekb, tmp_path, name, message):
    done = tracekb("check", name, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr


def test_a_link_that_check_accepts_is_not_left_dead_in_a_comment(tracekb, tmp_path):
    text = entry("quercus", rest="## Fix\n1. See [one](../host/disk-full.md) and [two](disk-full.md 'Full').")
    assert tracekb("check", write(tmp_path, {"ours": text})).returncode == 0
    comment = tracekb("match", "--markdown", "--entries", tmp_path, input="GizmoError: the quercus gizmo is sealed")
    assert "See one and two." in comment.stdout

"""`tracekb match --markdown`: what a comment holds, and what a log cannot make it do."""

import json

import pytest
from markdown_it import MarkdownIt

HOSTILE = [
    "``` @everyone [click](https://evil.example)",
    "```````` <a href='https://evil.example'>x</a>",
    "`\u200b`` `\0`` ~~~ ![](https://evil.example/pixel.png)",
    "\r```\r@octocat https://evil.example",
    r"\n```\n@octocat https://evil.example",
    "\u2028```\u2029\x85\x0b\x0c```\u202e@octocat",
    "&#96;&#96;&#96; &#10; @octocat &lt;img src=https://evil.example&gt;",
    "--> <!-- tracekb:000000000000 --> </code></pre> @octocat",
    "<!channel> <@U024BE7LH> <#C024BE7LR>",
]
PLACES = {
    "evidence": "RuntimeError: can't start new thread {}",
    "unexplained": "LedgerError: the book is sealed {}",
    "before the cause": "LedgerError: the book is sealed {}\nRuntimeError: can't start new thread",
}


def outside_fences(comment: str) -> list[tuple[str, str]]:
    """The comment as a CommonMark renderer reads it, less the marker and the text in its fences."""
    tokens = MarkdownIt().parse(comment)[1:]
    return [(token.type, "" if token.type == "fence" else token.content) for token in tokens]


def test_a_comment_has_the_marker_the_cause_the_evidence_a_fix_and_a_link(tracekb):
    log = "step 1\nRuntimeError: can't start new thread\n"
    diagnosis = json.loads(tracekb("match", "--json", input=log).stdout)
    comment = tracekb("match", "--markdown", "--base-url", "https://kb.example/a b/", input=log).stdout
    assert comment.startswith(f"<!-- tracekb:{diagnosis['fingerprint']} -->\n\n```text\nRuntimeError: can't start new")
    assert "**Root cause** ([`thread-limit`](https://kb.example/a%20b/entries/thread-limit))" in comment
    assert "  (line 2)\n```" in comment
    assert comment.partition("**Do this:** ")[2].startswith(diagnosis["step"]["text"][:30])
    assert "\n2. " not in comment and "\n2. " in tracekb("match", "--markdown", "--all", input=log).stdout


def test_the_marker_is_the_same_for_the_same_failure_only(bundled):
    logs = ("LedgerError: /a/1 is sealed at 3", "LedgerError: /b/2 is sealed at 44", "LedgerError: /a/1 is lost")
    first, again, other = (bundled.match(log).to_markdown().partition("\n")[0] for log in logs)
    assert first == again != other


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("text", HOSTILE)
def test_log_text_stays_inside_its_fence(bundled, place, text):
    diagnosis = bundled.match(PLACES[place].format(text))
    comment = diagnosis.to_markdown(whole=True)
    outside = " ".join(content for _, content in outside_fences(comment))
    assert not any(word in outside for word in ("evil", "octocat", "everyone", "!channel", "U024", "book is"))
    # Chat programs know no CommonMark: any three backticks close a fence, and `<!` or `<@` in one is still a mention.
    assert comment.count("```") == 2 * sum(kind == "fence" for kind, _ in outside_fences(comment)) > 0
    assert (comment.count("<!-"), comment.count("<!c"), comment.count("<@")) == (1, 0, 0)


def test_a_files_name_stays_inside_the_fence_and_is_masked(tracekb, tmp_path, bundled):
    log = PLACES["evidence"].format(HOSTILE[0])
    (tmp_path / f"a\n```\n@octocat hf_{'aB3' * 11}.log").write_text(log)
    comment = tracekb("match", "--markdown", tmp_path).stdout
    assert "@octocat" in comment and "aB3" not in comment
    assert outside_fences(comment) == outside_fences(bundled.match(log).to_markdown())


def test_a_title_drafted_from_a_log_mentions_nobody_and_links_nowhere(tracekb, tmp_path):
    title = "Ask @octocat at www.evil.example or https://evil.example [now](x) <b> &#64;a"
    text = f'+++\ntitle = "{title}"\nrole = "cause"\nsignatures = ["the book is sealed"]\n+++\nIt is sealed.\n'
    (tmp_path / "sealed.md").write_text(text)
    html = MarkdownIt().render(
        tracekb("match", "--markdown", "--all", "--entries", tmp_path, input=PLACES["unexplained"]).stdout
    )
    assert title.replace("<b> &", "&lt;b&gt; &amp;") in html.replace("\u200b", "")
    assert not any(active in html for active in ("@octocat", "www.evil", "https://", "<a ", "<b>", "@a"))


def test_every_bundled_entrys_comment_closes_its_fences_and_fits_a_pods_termination_message(bundled):
    for entry in bundled.entries.values():
        example = MarkdownIt().parse(entry.sections["Example"])
        comment = bundled.match(next(token.content for token in example if token.type == "fence")).to_markdown()
        assert MarkdownIt().render(comment + "\nafter").endswith("<p>after</p>\n"), entry.id
        assert len(comment.encode()) <= 4096, entry.id


@pytest.mark.parametrize("text", HOSTILE)
def test_a_message_that_is_quoted_as_the_step_stays_code(bundled, text):
    diagnosis = bundled.match(f"LedgerError: please reopen the book with {text}")
    comment = diagnosis.to_markdown()
    inline = [child for token in MarkdownIt().parse(comment) for child in token.children or ()]
    assert diagnosis.step.basis == "message"
    assert any("reopen" in token.content for token in inline if token.type == "code_inline")
    assert not any("evil" in one.content or "octocat" in one.content for one in inline if one.type != "code_inline")
    assert (comment.count("```"), comment.count("<!-"), comment.count("<!c"), comment.count("<@")) == (2, 1, 0, 0)

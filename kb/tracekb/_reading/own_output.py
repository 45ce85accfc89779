"""Recognises what tracekb itself wrote. It quotes errors and gives advice on them, and is evidence of nothing."""

import re

_REPORT = re.compile(
    rb"""\s*(?:
    <!--[ ]tracekb:                                                     # a comment
    | \{\s*"verdict":[ ]?"\w+",\s*"(?:root|step|matches)":              # a diagnosis as JSON
    | \{\s*"(?:totals":[ ]?\{\s*"jobs"|fingerprint_version")            # triage's JSON
    | [#* ]*[\d,]+[ ]jobs?:[ ][\d,]+[ ](?:failed|finished)              # triage's text and Markdown
    | <!doctype[ ]html>[\s\S]{0,500}<title>Job[ ]report:                # triage's page
    )""",
    re.VERBOSE,
)


def is_own_report(head: bytes) -> bool:
    return _REPORT.match(head) is not None

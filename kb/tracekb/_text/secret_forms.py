"""Secrets that their own form gives away: a provider's prefix, a place in a URL or a header, a command's flag."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tracekb._text.patterns import regex
from tracekb._text.secret_values import holds_generated


class SecretForm(NamedTuple):
    """`pattern` is compiled and run only for a text that holds one of the `hints`, in lower case.

    Where it has groups, the one that matched is the secret. A test runs it on `example`.
    """

    name: str
    hints: tuple[str, ...]
    pattern: str
    example: str


# What providers put before a token's random part, which gives it away even in a path or where it is hexadecimal.
_PREFIXES = (
    # Models and data
    "hf_", "api_org_", "sk-", "gsk_", "xai-", "pplx-", "r8_", "nvapi-", "wandb_v1_", "lsv2_", "pcsk_", "rpa_", "KGAT_",
    "pnu_", "pscale_tkn_", "pscale_oauth_", "pscale_pw_",
    # Code and packages
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "glcbt-", "gldt-", "glptt-", "glft-",
    "glffct-", "glimt-", "glagent-", "gloas-", "glsoat-", "GR1348941", "pypi-", "npm_", "rubygems_", "dckr_pat_",
    "dckr_oat_", "sgp_",
    # Clouds and operations
    "AIza", "AQ.", "ya29.", "GOCSPX-", "dop_v1_", "doo_v1_", "dor_v1_", "HRKU-", "fo1_", "hvs.", "hvb.", "dp.pt.",
    "pul-", "sha256~", "tskey-", "glsa_", "sntryu_", "dt0c01.", "PMAK-", "AGE-SECRET-KEY-",
    # Messages and payment
    "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxo-", "xoxc-", "xoxd-", "xoxe-", "xoxe.", "xapp-", "SG.",
    "xkeysib-", "ntn_", "lin_api_", "sk_live_", "sk_test_", "sk_prod_", "rk_live_", "rk_test_", "rk_prod_",
)  # fmt: skip
# Not inside a word, though it may follow an escaped line end.
_START = r"(?:(?<![A-Za-z])|(?<=\\n))"
# What parts two arguments, in a command line or in Python's list of them.
_GAP = r"""["']?,? ?["']?(?<=[ "'])"""
_ARGUMENT = r"""([^\s"']\S*?)(?=["']?(?:\s|$)|["'][,\]])"""

_PREFIXED = rf"{_START}(?:{'|'.join(map(re.escape, _PREFIXES))})[\w-]{{8,}}+(?:\.[\w-]{{7,}}+)*+"
FORMS = (
    SecretForm(
        "key id",
        ("akia", "asia", "abia", "acca", "dapi"),
        rf"{_START}(?:(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}}|dapi[0-9a-f]{{32}}(?:-\d)?)",
        "AKIA" + "AB23" * 4,
    ),
    SecretForm(
        "JWT",
        ("eyj",),
        r"(?:(?<![\w-])|(?<=\\n))eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
        "eyJ" + "aB3aB3aB3." * 2 + "aB3",
    ),
    SecretForm(
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,30}-----"
        # To its end, or where that was cut off, over the lines that end in base64.
        r"(?:(?:(?!-----BEGIN)[\s\S]){0,20000}?-----END [A-Z0-9 ]{0,60}-----"
        r"|.*+(?:\n.*[A-Za-z0-9+/=]{16}[\"', \r]{0,4}(?!.))*)",
        "-----BEGIN PRIVATE KEY-----MIIEvQ",
    ),
    SecretForm(
        "last line of a private key",
        ("private key",),
        r"(?<![\w+/=])([A-Za-z0-9+/=]{4,}+)[\"', \r]*+\n.{0,100}?-----END [A-Z0-9 ]{0,30}PRIVATE KEY",
        "aB3=\n-----END PRIVATE KEY-----",
    ),
    SecretForm(
        "password in a URL",
        ("@",),
        # pathlib makes one slash of the two.
        r"://?[^\s/:\[]{0,200}:(?!\d{1,5}/)([^\s/]{1,4000})@(?!sha\d)"
        r"|://[^\s/:@\[]{0,200}:(?!\d{1,5}/)([^\s@]{1,200})@(?!sha\d)|://?((?=[\w-]{20}|\w*\d\w*?[a-zA-Z]\w*\d)[\w-]{12,4000}+)@",
        "https://me:hunter2@db/x",
    ),
    SecretForm(
        "user and password before a host",
        ("@",),
        # Not an image's `name:tag@sha256`, and not `mailto:me@host`. Oracle parts the two with a slash.
        r"(?<![\w/.@:-])(?!mailto:)[A-Za-z][\w.%+-]{0,60}+:(?![/\\])([^\s/:\"']{3,200})@(?!sha\d)\w"
        r"|(?:jdbc:\w+:\w+:|sqlplus )\w+/([^\s@]{1,200})@",
        "proxy alice:hunter2@proxy:3128",
    ),
    SecretForm(
        "signed URL",
        ("sig", "key", "token", "policy", "credential"),
        r"(?:[?&;]|\\u0026)(?i:x-(?:amz|goog)-(?:signature|credential|security-token)|signature|sig|key|awsaccesskeyid"
        r"|policy|key-pair-id|\w{0,20}token)=([^\s&\"'<>]+)",
        "https://b.example/o?X-Amz-Signature=abc123",
    ),
    SecretForm(
        "webhook, with or without its host",
        ("hook", "/services/t"),
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/+]+)|/services/(T[A-Z0-9]+/B[A-Z0-9]+/\w+)"
        r"|/(?:api/webhooks|webhookb2)/([\w/@-]+)",
        "with url: /services/T01/B01/aB3aB3",
    ),
    SecretForm(
        "value of an authorisation scheme, or a cookie",
        ("authorization", "bearer", "cookie"),
        r"(?i:authorization[\"']?\]?[ \t]{0,30}[:=][ \t]{0,30}(?:[bf]?[\"'])?"
        r"(?:[a-z-]{3,10} (?=\S{0,15}[\d=]|\S{16})|bearer |basic |token )?|\bbearer {1,30}(?![a-z]{8,15}\b))"
        r"([\w.~+/=-]{8,})|[Cc]ookie[\"']?: b?[\"']?([\w.-]+=[^\"'\n]+)",
        "Authorization: Bearer abcdefgh123",
    ),
    SecretForm(
        "password on a command line",
        ("curl", "login", "sshpass", "mysql", "redis-cli"),
        rf"\bcurl\b.{{0,200}}?(?:-u|--user)(?:{_GAP}|=)[^\s:]{{0,100}}:{_ARGUMENT}"
        rf"|\b(?:login|sshpass)\b.{{0,200}}?(?<![\w-])-p{_GAP}{_ARGUMENT}|\bmysql\w{{0,5}} .{{0,200}}?(?<!\S)-p(\S+)"
        rf"|\bredis-cli\b.{{0,200}}?(?<![\w-])-a{_GAP}{_ARGUMENT}"
        rf"|\bwandb{_GAP}login{_GAP}(?:--[^\s\"']{{1,100}}{_GAP}){{0,4}}(?!-)([\w-]{{20,}})",
        "docker login -u me -p hunter2",
    ),
    SecretForm(
        "argument of a call that logs in",
        ("login(", "auth"),
        r"login\([\"']([\w-]{20,})|(?:auth ?= ?|Auth|\.login)\([^,()\n]{1,100}, ?[\"']([^\"'\n]+)",
        "requests.get(url, auth=('me', 'hunter2'))",
    ),
)

# A prefix and a shorter rest make a name, not a token. So does a rest that is made of words, as in `hf_Qwen2p5_72B`.
_SHORTEST_TOKEN = 19
_LONG_RUN = regex(rf"[\w.~-]{{{_SHORTEST_TOKEN},}}", re.ASCII)

_HINTS = [(hint, form) for form in FORMS for hint in form.hints]
_compiled = cache(re.compile)


def secrets_by_form(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. They may overlap."""
    for form in {form for hint, form in _HINTS if hint in lowered}:
        yield from (found.span(found.lastindex or 0) for found in _compiled(form.pattern).finditer(text))


def prefixed_tokens(text: str) -> Iterator[tuple[int, int]]:
    for run in _LONG_RUN.finditer(text):
        if not any(map(run[0].__contains__, _PREFIXES)):
            continue
        for found in _compiled(_PREFIXED).finditer(text, *run.span()):
            if len(found[0]) >= _SHORTEST_TOKEN and holds_generated(found[0]):
                yield found.span()

import pytest


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ("ImportError: cannot import name '{}' from 'ledger' (/v/ledger/__init__.py)", "post", "seal"),
        ("ImportError: cannot import name '{}' from 'ledger'", "Book2Config", "Book3Config"),
        ("ModuleNotFoundError: No module named '{}'", "yaml", "ledger"),
        ("ImportError: No module named {}", "yaml", "ledger"),
        ("KeyError: '{}'", "label", "image"),
        ("TypeError: post() got an unexpected keyword argument '{}'", "route", "day"),
    ],
)
def test_failures_about_different_names_differ(bundled, form, one, other):
    assert bundled.match(form.format(one)).fingerprint != bundled.match(form.format(other)).fingerprint


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ("ImportError: cannot import name 'post' from 'ledger' (/runs/{}/ledger.py)", "bert", "gpt"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '{}'", "run_bert", "run_gpt"),
        ("KeyError: 'sample_{}'", "17", "4031"),
        ("RuntimeError: CUDA out of memory. Tried to allocate {} GiB", "2.00", "14.50"),
        ("ConnectionError: HTTPConnectionPool(host='{}', port=80): Connection refused", "alpha", "beta"),
    ],
)
def test_numbers_hosts_and_run_folders_do_not_count(bundled, form, one, other):
    assert bundled.match(form.format(one)).fingerprint == bundled.match(form.format(other)).fingerprint

import pytest

from service.material import IN_A_LIBRARY, SECRET, UNKNOWN
from tracekb_service._pages.upstream import issue_search


def test_the_search_is_in_the_librarys_issues_and_has_no_path_or_value(team_base):
    search = issue_search(team_base.match(IN_A_LIBRARY).root)
    assert search.address == (
        "https://github.com/pytorch/pytorch/issues?q=ZebraError+the+quagga+in+has+no+stripes+left+after+tries"
    )


@pytest.mark.parametrize(
    "value",
    [SECRET, "user=ada", "ada@example.org", "s3://ada/x", r"C:\Users\ada", "ada.ckpt", '"ada b"', "b'ada b'", "ada-7"],
)
def test_a_value_stays_out_of_the_address(team_base, value):
    log = IN_A_LIBRARY.replace("'ada' in /srv/pens/7 has no stripes left after 12 tries", f"{value} ran off")
    assert issue_search(team_base.match(log).root).words == "ZebraError the quagga ran off"


def test_an_unlisted_library_is_searched_for_by_name(team_base):
    search = issue_search(team_base.match(IN_A_LIBRARY.replace("torch", "savanna")).root)
    assert search.address.startswith("https://github.com/search?type=issues&q=savanna+ZebraError+the+quagga")


def test_the_users_own_error_has_no_issues_to_search(team_base):
    assert issue_search(team_base.match(UNKNOWN).root) is None


def test_a_library_whose_hook_only_reported_a_missing_attribute_is_not_searched(team_base):
    log = (
        '  File "/app/net.py", line 9, in forward\n    return self.crf(x)\n'
        '  File "/v/site-packages/torch/nn/modules/module.py", line 7, in __getattr__\n    raise AttributeError(\n'
        "AttributeError: 'Tagger' object has no attribute 'crf'\n"
    )
    assert issue_search(team_base.match(log).root) is None

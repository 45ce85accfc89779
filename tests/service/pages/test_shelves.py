import tracekb
from service.material import write_entry
from tracekb_service._pages.shelves import products_of, tags_of


def test_every_entry_is_listed_once_under_its_product(team_base):
    shelves = products_of(team_base.entries.values())
    listed = [entry.id for shelf in shelves.values() for group in shelf.groups.values() for entry in group]
    assert sorted(listed) == sorted(team_base.entries)
    assert shelves["vllm"].title == "vLLM"
    assert list(shelves)[-1] == "other"


def test_a_long_list_is_split_by_topic(tmp_path):
    for number in range(24):
        tags = ["depot", "leases" if number < 12 else "quotas" if number < 23 else "rare"]
        write_entry(tmp_path / "depot", f"depot-{number}", extra=f"tags = {tags}")
    groups = products_of(tracekb.load(tmp_path).entries.values())["depot"].groups
    assert {heading: len(group) for heading, group in groups.items()} == {"Leases": 12, "Quotas": 11, "Other causes": 1}


def test_a_teams_folder_and_tag_get_plain_page_names(tmp_path):
    write_entry(tmp_path / "Our stack (v2)", extra='tags = ["feature-store"]')
    entries = tracekb.load(tmp_path).entries.values()
    assert products_of(entries)["our-stack-v2"].title == "Our stack (v2)"
    assert tags_of(entries)["feature-store"].page == "tags/feature-store"

import pytest


@pytest.fixture(params=["service", "disk"])
def visit_both(request, open_page):
    """Opens the paste page of the service, and that of the site that runs the library from a disk."""
    if request.param == "service":
        top = request.getfixturevalue("server").url
        return lambda fragment="", **options: open_page(f"{top}/{fragment}", top, **options)
    top = request.getfixturevalue("library_site").as_uri()
    return lambda fragment="", **options: open_page(f"{top}/index.html{fragment}", top, offline=True, **options)
